package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/base/units"
	"github.com/ridge/ridge/internal/view/table"
	"github.com/ridge/ridge/roofline"
)

// Expectation is a forecast with what a reader needs beside it.
type Expectation struct {
	*roofline.Forecast
	Bound float64
	// Rate is the Items a second at the forecast, or 0.
	Rate  float64
	Items string
	// Partial is set when some ops are uncounted, and TooLarge when the workload does not fit in memory.
	Partial, TooLarge bool
}

func expectationOf(a *roofline.Analysis) *Expectation {
	t := a.Total
	if t.Forecast == nil {
		return nil
	}
	return &Expectation{
		Forecast: t.Forecast, Bound: t.Seconds, Rate: forecastRate(t.Forecast, t.Seconds, t.TokensPerSecond+t.SamplesPerSecond),
		Items: ItemsName(&a.Workload), Partial: t.UncountedOps > 0, TooLarge: isTooLarge(t.Fits),
	}
}

// forecastRate turns a throughput at the bound into one at the forecast. It is 0 without a forecast.
func forecastRate(f *roofline.Forecast, bound, rate float64) float64 {
	if forecastSeconds(f) <= 0 {
		return 0
	}
	return rate * bound / f.Seconds
}

func forecastSeconds(f *roofline.Forecast) float64 { return cmp.Or(f, &roofline.Forecast{}).Seconds }

func (e *Expectation) paragraph() string {
	subject := "Forecast"
	if e.Partial {
		subject = "Forecast of the counted work"
	}
	sentence := fmt.Sprintf("%s with %s: %s, likely %s", subject, engineName(e.Engine), duration(e.Seconds), rangeOf(e.Forecast))
	if e.Rate > 0 {
		sentence += fmt.Sprintf(", or %s %s a second", itemRate(e.Rate), e.Items)
	}
	if e.TooLarge {
		sentence += ", if it fitted in memory"
	}
	sentences := []string{sentence + "."}
	if e.Seconds < e.Bound {
		sentences = append(sentences, "That is under the bound, thanks to "+largestSaving(e.Forecast)+".")
	}
	if e.Calibrated {
		sentences = append(sentences, "It uses the machine's calibration.")
	}
	if len(e.Extrapolated) > 0 {
		sentences = append(sentences, "It is extrapolated: too few timings cover "+text.Some(e.Extrapolated, 4)+".")
	}
	return text.Join(" ", sentences...)
}

func largestSaving(f *roofline.Forecast) string {
	if len(f.Gap) == 0 {
		return "the engine"
	}
	return wordsOf(f.Gap[len(f.Gap)-1])
}

func engineName(engine string) string {
	if engine == "library" {
		return "library calls"
	}
	return engine
}

func rangeOf(f *roofline.Forecast) string {
	return duration(f.LowSeconds) + " to " + duration(f.HighSeconds)
}

var causeWords = map[string]string{
	"sustained": "rates under the roofs", "tiles": "tiles and waves", "arithmetic": "uncounted arithmetic",
	"passes": "extra passes over memory", "fusion": "the engine's fusion", "cache": "data in the cache",
	"overlap": "imperfect overlap", "launches": "launches", "host": "the host", "collectives": "transfers' start-up and hops",
	"bubble": "a longer bubble",
}

// savingWords are for the causes that mean something else when they save time.
var savingWords = map[string]string{
	"sustained": "measured rates above the stated roofs", "arithmetic": "fewer multiplications", "launches": "merged launches",
	"overlap": "transfers beside other ops",
}

func wordsOf(cause roofline.Cause) string {
	if words := savingWords[cause.Name]; words != "" && cause.Seconds < 0 {
		return words
	}
	return cmp.Or(causeWords[cause.Name], cause.Name)
}

// gapFact says where the time between the bound and the forecast goes.
func gapFact(t roofline.Total) string {
	const least = 0.005
	if t.Forecast == nil {
		return ""
	}
	var parts []string
	for _, cause := range t.Forecast.Gap {
		sign := "+"
		if cause.Seconds < 0 {
			sign = "−"
		}
		if math.Abs(cause.Seconds) >= least*t.Forecast.Seconds {
			parts = append(parts, fmt.Sprintf("%s%s for %s", sign, duration(math.Abs(cause.Seconds)), wordsOf(cause)))
		}
	}
	if parts == nil {
		return ""
	}
	return fmt.Sprintf("From the bound of %s to the forecast: %s.", duration(t.Seconds), strings.Join(parts, ", "))
}

// forecastTable has a row for each machine of a comparison.
func forecastTable(c *roofline.Comparison) *table.Table {
	t := table.Titled("Machine", "Engine", "Forecast", "Likely from", "To", "Speed-up", ItemsName(c.Workload)+"/s", "Note")
	for _, m := range c.Machines {
		f := m.Forecast
		if f == nil {
			continue
		}
		var notes []string
		if len(f.Extrapolated) > 0 {
			notes = append(notes, "extrapolated")
		}
		if f.Calibrated {
			notes = append(notes, "calibrated")
		}
		if isTooLarge(m.Fits) { // the others then matter little, and would crowd it out
			notes = []string{"does not fit"}
		}
		t.Add(table.Text(m.ID), table.Text(f.Engine), timeCell(f.Seconds), timeCell(f.LowSeconds), timeCell(f.HighSeconds),
			speedupCell(c, m, m.ForecastSpeedup), table.Known(forecastRate(f, m.Seconds, m.TokensPerSecond+m.SamplesPerSecond), itemRate),
			table.Text(strings.Join(notes, ", ")))
	}
	t.Attach("To")
	if t.Spare = []string{ItemsName(c.Workload) + "/s", "Likely from"}; mixedEnginesFact(c.Machines) == nil {
		t.Spare = slices.Insert(t.Spare, 0, "Engine")
	}
	return t
}

func mixedEnginesFact(machines []roofline.ComparedMachine) []string {
	engineOf := func(m roofline.ComparedMachine) string { return cmp.Or(m.Forecast, &roofline.Forecast{}).Engine }
	if !slices.ContainsFunc(machines, func(m roofline.ComparedMachine) bool { return engineOf(m) != engineOf(machines[0]) }) {
		return nil
	}
	return []string{"The engines differ, so the forecast's speed-ups compare software as well as machines; --engine sets one for all."}
}

// forecastParagraph gives the forecasts of a few machines, of which the first is the comparison's first.
func forecastParagraph(machines []roofline.ComparedMachine) string {
	if slices.ContainsFunc(machines, func(m roofline.ComparedMachine) bool { return m.Forecast == nil }) {
		return ""
	}
	parts := make([]string, len(machines))
	for i, m := range machines {
		parts[i] = fmt.Sprintf("%s on %s", duration(m.Forecast.Seconds), m.ID)
		if i == 0 || m.Forecast.Engine != machines[i-1].Forecast.Engine {
			parts[i] += " with " + engineName(m.Forecast.Engine)
		}
		if i > 0 {
			parts[i] += ", " + units.Speedup(m.ForecastSpeedup, "")
		}
	}
	return text.Join(" ", "Forecast: "+strings.Join(parts, "; ")+".", forecastReasons(machines))
}

// forecastReasons explains the forecasts that a reader would not expect from the best times.
func forecastReasons(machines []roofline.ComparedMachine) string {
	var sentences, hostBound []string
	for _, m := range machines {
		f := m.Forecast
		if f.Seconds < m.Seconds {
			sentences = append(sentences, fmt.Sprintf("On %s that is under the best time, thanks to %s.", m.ID, largestSaving(f)))
		}
		if len(f.Gap) > 0 && f.Gap[0].Name == "host" && f.Gap[0].Seconds > f.Seconds/2 {
			hostBound = append(hostBound, m.ID)
		}
	}
	if hostBound != nil {
		sentences = append(sentences, fmt.Sprintf("On %s most of that is the engine's own work on the host.", strings.Join(hostBound, " and ")))
	}
	return strings.Join(sentences, " ")
}
