package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/base/units"
	"github.com/ridge/ridge/internal/view/table"
	"github.com/ridge/ridge/roofline"
)

const (
	// mostSideBySide is how many machines get a column each. More get a row each.
	mostSideBySide = 4
	// MostNamed is how many machines a page goes into. It is the number of colours in a figure.
	MostNamed = 8
)

// Comparison is the view of machines against the first. Its tables have their top rows, or all for 0.
func Comparison(c *roofline.Comparison, top int) *View {
	shown := foldCompared(c)
	shown.Level = levelOf(c)
	v := &View{
		Verdict: comparisonVerdict(shown), Hints: comparisonHints(c), Caveats: c.Warnings,
		Points:     &Points{Name: "Machines", Order: inOrder(len(c.Machines)), All: func() *table.Table { return ridgeTable(c) }},
		Data:       func() *table.Table { return comparisonData(c) },
		Comparison: shown,
	}
	switch {
	case c.Fleet != nil:
		v.Title = text.Count(len(c.Machines), "node")
		addFleet(&v.Overview, c.Fleet, top)
	case c.Workload == nil:
		if len(c.Machines) > mostSideBySide {
			v.Title = fmt.Sprintf("%s against %s", text.Count(len(c.Machines)-1, "machine"), c.Machines[0].ID)
		}
		addHardware(&v.Overview, shown)
	default:
		v.Title, v.Settings = workloadTitle(c.Workload), SettingsOf(c.Workload)
		v.Lead = []string{comparedFitSentence(c)}
		v.addOutcomes(shown, top)
	}
	return v
}

// levelOf falls back, for a document of the first release, on the farthest level at which every
// machine has the bandwidth that was compared.
func levelOf(c *roofline.Comparison) roofline.Level {
	if c.Level != "" {
		return c.Level
	}
	for _, level := range []roofline.Level{roofline.Main, roofline.L3, roofline.L2, roofline.L1} {
		if !slices.ContainsFunc(c.Machines, func(m roofline.ComparedMachine) bool {
			roof := m.Machine.MemoryRoof(level)
			return roof == nil || roof.BytesPerSecond != m.BytesPerSecond
		}) {
			return level
		}
	}
	return roofline.Main
}

func ridgeTable(c *roofline.Comparison) *table.Table {
	t := table.Titled("Machine", "Memory", "Bandwidth", string(c.DType)+" peak", "Ridge, FLOP/byte", "Capacity", "Roofs")
	for _, m := range c.Machines {
		t.Add(table.Text(m.ID), table.Text(m.Technology), table.Quantity(m.BytesPerSecond, units.BytesPerSecond),
			table.Quantity(m.FLOPsPerSecond, units.PeakOf(c.DType)), table.Known(m.Ridge, units.Number),
			table.Known(m.CapacityBytes, units.Capacity), table.Text(string(m.Machine.Basis)))
	}
	return t
}

func addHardware(document *table.Document, c *roofline.Comparison) {
	if len(c.Machines) > mostSideBySide {
		document.AddFilled(hardwareRows(c))
	} else {
		document.AddFilled(hardwareColumns(c))
		addPartNames(document, c)
	}
	document.AddItems(sustainedFacts(c)...)
}

func addPartNames(document *table.Document, c *roofline.Comparison) {
	for _, m := range c.Machines {
		document.AddItems(fmt.Sprintf("%s is %s.", m.ID, text.Join(", ", pairName(m.Machine), basisPhrase(m.Machine))))
	}
}

func basisPhrase(m *roofline.Machine) string {
	if m.Basis == "" {
		return ""
	}
	return "with " + string(m.Basis) + " roofs"
}

// hardwareColumns has a column for each machine, and after the first a column of ratios.
func hardwareColumns(c *roofline.Comparison) *table.Table {
	t := table.Titled(" ")
	for i, m := range c.Machines {
		t.Columns = append(t.Columns, table.Column{Title: m.ID})
		if i > 0 {
			t.Columns = append(t.Columns, table.Column{Title: "ratio"})
		}
	}
	t.Attach("ratio")
	add := func(label string, value func(roofline.ComparedMachine) float64, show func(float64) string) {
		row, first, known := []table.Cell{table.Text(label)}, value(c.Machines[0]), false
		for i, m := range c.Machines {
			row, known = append(row, table.Known(value(m), show)), known || value(m) > 0
			if i > 0 && first > 0 {
				row = append(row, table.Known(value(m)/first, times))
			} else if i > 0 {
				row = append(row, table.Unknown)
			}
		}
		if known {
			t.Add(row...)
		}
	}
	in := func(d units.Dimension) func(float64) string {
		return func(v float64) string { return units.Format(v, d) }
	}
	add(bandwidthTitle(c), func(m roofline.ComparedMachine) float64 { return m.BytesPerSecond }, in(units.BytesPerSecond))
	level := func(m roofline.ComparedMachine) *roofline.MemoryRoof { return m.Machine.MemoryRoof(c.Level) }
	if slices.ContainsFunc(c.Machines, func(m roofline.ComparedMachine) bool {
		return level(m).ReadBytesPerSecond+level(m).WriteBytesPerSecond > 0
	}) {
		add("Reading alone", func(m roofline.ComparedMachine) float64 { return ReadingRate(level(m)) }, in(units.BytesPerSecond))
		add("Writing alone", func(m roofline.ComparedMachine) float64 { return 1 / level(m).Seconds(1, 0, 1) }, in(units.BytesPerSecond))
	}
	for _, dtype := range roofedDTypes(c) {
		add(string(dtype)+" peak", func(m roofline.ComparedMachine) float64 { return OwnPeak(m.Machine, dtype) }, in(units.PeakOf(dtype)))
	}
	add(string(c.DType)+" ridge, FLOP/B", func(m roofline.ComparedMachine) float64 { return m.Ridge }, in(units.Count))
	add("Capacity", func(m roofline.ComparedMachine) float64 { return m.CapacityBytes }, units.Capacity)
	add("Power (TDP)", func(m roofline.ComparedMachine) float64 { return m.Watts }, in(units.Watts))
	add("Price (estimate)", func(m roofline.ComparedMachine) float64 { return m.PriceUSD }, in(units.Dollars))
	return t
}

func bandwidthTitle(c *roofline.Comparison) string {
	if c.Level == roofline.Main {
		return "Bandwidth"
	}
	return string(c.Level) + " bandwidth"
}

func roofedDTypes(c *roofline.Comparison) []roofline.DType {
	var dtypes []roofline.DType
	for _, m := range c.Machines {
		for _, roof := range m.Machine.Compute {
			if !slices.Contains(dtypes, roof.DType) {
				dtypes = append(dtypes, roof.DType)
			}
		}
	}
	slices.SortStableFunc(dtypes, func(a, b roofline.DType) int { return cmp.Compare(b.Bytes(), a.Bytes()) })
	return dtypes
}

func hardwareRows(c *roofline.Comparison) *table.Table {
	t := table.Titled("Machine", bandwidthTitle(c), "Ratio", string(c.DType)+" peak", "Ratio", "Ridge", "Capacity", "TDP", "Price")
	for _, m := range c.Machines {
		t.Add(table.Text(m.ID), table.Quantity(m.BytesPerSecond, units.BytesPerSecond), table.Known(m.BandwidthRatio, times),
			table.Quantity(m.FLOPsPerSecond, units.PeakOf(c.DType)), table.Known(m.ComputeRatio, times), table.Known(m.Ridge, units.Number),
			table.Known(m.CapacityBytes, units.Capacity), table.Quantity(m.Watts, units.Watts), table.Quantity(m.PriceUSD, units.Dollars))
	}
	t.Attach("Ratio")
	t.Spare = []string{"Price", "TDP", "Ridge", "Capacity"}
	return t
}

// sustainedFacts sets published measurements beside the datasheet, for a few machines.
func sustainedFacts(c *roofline.Comparison) []string {
	if len(c.Machines) > 2*mostSideBySide || c.Level != roofline.Main {
		return nil
	}
	var facts, untested []string
	first := c.Machines[0]
	onPaper := func(m roofline.ComparedMachine) bool {
		return m.Machine.Host == nil && m.Machine.MemoryRoof(roofline.Main).Basis == roofline.Datasheet
	}
	for _, m := range c.Machines[1:] {
		switch {
		case m.SustainedKind != "":
			facts = append(facts, fmt.Sprintf("%s has %s the bandwidth of %s on paper, and %s in published %s tests (%s against %s).",
				m.ID, units.Multiple(m.BandwidthRatio), first.ID, strings.TrimSuffix(units.Multiple(m.SustainedBandwidthRatio), " of"),
				m.SustainedKind, units.Format(m.SustainedBytesPerSecond, units.BytesPerSecond),
				units.Format(m.SustainedBytesPerSecond/m.SustainedBandwidthRatio, units.BytesPerSecond)))
		case onPaper(first) && onPaper(m):
			untested = append(untested, m.ID)
		}
	}
	if untested != nil {
		facts = append(facts, fmt.Sprintf("There is no sustained ratio for %s against %s. It needs the same kind of published test on each.",
			someNames(untested), first.ID))
	}
	return facts
}

func comparisonData(c *roofline.Comparison) *table.Table {
	t := &table.Table{}
	for _, key := range []string{
		"id", "name", "technology", "bytes_per_second", "flops_per_second", "ridge", "capacity_bytes", "watts", "price_usd",
		"bandwidth_ratio", "compute_ratio", "sustained_bandwidth_ratio", "seconds", "speedup", "sustained_speedup",
		"tokens_per_second", "samples_per_second", "estimated_joules", "estimated_usd", "bound", "fits",
		"forecast_engine", "forecast_seconds", "forecast_low_seconds", "forecast_high_seconds", "forecast_speedup",
	} {
		t.Columns = append(t.Columns, table.Column{Key: key})
	}
	for _, m := range c.Machines {
		row := []table.Cell{table.Text(m.ID), table.Text(m.Name), table.Text(m.Technology)}
		for _, value := range []float64{
			m.BytesPerSecond, m.FLOPsPerSecond, m.Ridge, m.CapacityBytes, m.Watts, m.PriceUSD, m.BandwidthRatio, m.ComputeRatio,
			m.SustainedBandwidthRatio, m.Seconds, m.Speedup, m.SustainedSpeedup, m.TokensPerSecond, m.SamplesPerSecond, m.EstimatedJoules,
			m.EstimatedUSD,
		} {
			row = append(row, table.Known(value, units.Exact))
		}
		f := cmp.Or(m.Forecast, &roofline.Forecast{})
		t.Add(append(row, table.Text(string(m.Bound)), fitsCell(m.Fits), table.Text(f.Engine),
			timeCell(f.Seconds), timeCell(f.LowSeconds), timeCell(f.HighSeconds), table.Known(m.ForecastSpeedup, units.Exact))...)
	}
	return t
}
