package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/base/units"
	"github.com/ridge/ridge/roofline"
)

// answer is what comes before any table: the verdict, the fit, the time, and then the lead.
func (v *View) answer() (paragraphs []string) {
	if v.Verdict != nil {
		paragraphs = v.Verdict.Paragraphs()
	}
	return slices.Concat(slices.Insert(paragraphs, min(len(paragraphs), 1), v.Fit), v.Lead)
}

// fitSentence is empty for a workload that does not fit, since the verdict opens with that.
func fitSentence(a *roofline.Analysis) string {
	w := &a.Workload
	if isTooLarge(a.Total.Fits) || w.Footprint.Bytes()+w.HostFootprint.Bytes() == 0 {
		return ""
	}
	need := func(f roofline.Footprint, m *roofline.Machine, where string) string {
		if capacity := m.MemoryRoof(roofline.Main).CapacityBytes; capacity > 0 {
			return text.Join(" ", units.Capacity(f.Bytes()), "of", units.Capacity(capacity), where)
		}
		return text.Join(" ", units.Capacity(f.Bytes()), where, "(the capacity is unknown)")
	}
	where, host := "", ""
	if w.HostFootprint.Bytes() > 0 && a.Machine.Host != nil {
		where, host = "on the device", need(w.HostFootprint, a.Machine.Host, "on the host")
	}
	if w.Layout.Stages > 1 {
		where = "on the fullest device"
	} else if w.Devices > 1 {
		where = "on each device"
	}
	opening := "It fits in memory"
	if a.Total.Fits == nil {
		opening = "It may or may not fit in memory"
	}
	return fmt.Sprintf("%s: it needs %s.", opening, text.Join(", and ", need(w.Footprint, a.Machine, where), host))
}

// comparedFitSentence leaves it to the verdict to name the machines that are too small.
func comparedFitSentence(c *roofline.Comparison) string {
	var unknown []string
	for _, m := range c.Machines {
		if isTooLarge(m.Fits) || c.Workload.Footprint.Bytes() == 0 {
			return ""
		}
		if m.Fits == nil {
			unknown = append(unknown, m.ID)
		}
	}
	if unknown == nil {
		return "The workload fits in memory on each machine."
	}
	return fmt.Sprintf("The workload may or may not fit in memory on %s, whose capacity is unknown.", someNames(unknown))
}

// bestAdvice is empty when the verdict has its own: how to fit, or how to keep the device busy.
func bestAdvice(a *roofline.Analysis, ranked []*roofline.Result) string {
	if isTooLarge(a.Total.Fits) || a.Total.HostBound {
		return ""
	}
	var sentences []string
	if len(ranked) > 1 {
		byLeftToWin := func(x, y *roofline.Result) int { return cmp.Compare(x.SecondsToWin(), y.SecondsToWin()) }
		if r := slices.MaxFunc(ranked, byLeftToWin); r.SecondsToWin() > 0 {
			sentences = append(sentences, fmt.Sprintf("The most to win is %s, in %s, which ran at %s of its roof.",
				duration(r.SecondsToWin()), text.Shorten(r.Name, nameWidth), units.Percent(r.Efficiency)))
		}
	}
	if len(a.Advice) > 0 {
		best := a.Advice[0]
		gain, basis := best.ForecastSpeedup, "forecast"
		if gain == 0 {
			gain, basis = best.Speedup, "bound"
		}
		if gain >= leastGain {
			sentences = append(sentences, fmt.Sprintf("Best change: %s, for %s the throughput by the %s.", best.Description, times(gain), basis))
		}
	}
	return text.Join(" ", sentences...)
}

func baselineSentence(a *roofline.Analysis) string {
	if a.Baseline == nil || a.Baseline.Speedup == 0 {
		return ""
	}
	return fmt.Sprintf("The ops took %s, against %s in %s.",
		duration(a.Total.MeasuredSeconds), duration(a.Baseline.MeasuredSeconds), text.Shorten(a.Baseline.Name, nameWidth))
}
