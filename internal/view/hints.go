package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/base/units"
	"github.com/ridge/ridge/roofline"
)

// analysisHints gives the ops of a run that have most time to win, and then the model's advice.
func analysisHints(ranked []*roofline.Result, advice []roofline.Advice) (hints []string) {
	const mostOps = 3
	var slow []roofline.Result
	for _, r := range ranked {
		if left := r.SecondsToWin(); left > 0 && (len(slow) < mostOps || left > slow[mostOps-1].SecondsToWin()) {
			slow = append(slow, *r)
			slices.SortStableFunc(slow, func(a, b roofline.Result) int { return cmp.Compare(b.SecondsToWin(), a.SecondsToWin()) })
			slow = slow[:min(mostOps, len(slow))]
		}
	}
	for _, r := range slow {
		hints = append(hints, fmt.Sprintf("%s ran at %s of its roof, and would save %s at the roof.",
			text.Shorten(r.Name, 2*nameWidth), units.Percent(r.Efficiency), duration(r.SecondsToWin())))
	}
	for _, item := range advice {
		gain := times(item.Speedup) + " the throughput"
		if item.ForecastSpeedup > 0 {
			gain = fmt.Sprintf("%s the throughput by the forecast, and %s by the bound", times(item.ForecastSpeedup), times(item.Speedup))
		}
		hints = append(hints, item.Description+": "+gain+".")
	}
	return hints
}

func comparisonHints(c *roofline.Comparison) (hints []string) {
	for _, m := range c.Machines[:min(len(c.Machines), MostNamed)] {
		hints = append(hints, comparedHints(m)...)
	}
	return hints
}

func comparedHints(m roofline.ComparedMachine) (hints []string) {
	remedy := map[roofline.Bound]string{
		roofline.MemoryBound:  "more bandwidth, or fewer bytes through narrower dtypes or a larger batch",
		roofline.ComputeBound: "more FLOP/s, as from a narrower dtype on matrix units",
		roofline.LatencyBound: "fewer and larger ops, through fusion or a larger batch",
		roofline.LinkBound:    "a faster link, or fewer devices",
		roofline.BubbleBound:  "more micro-batches, or fewer stages",
	}[m.Bound]
	switch {
	case remedy != "" && m.Seconds > 0:
		hints = append(hints, fmt.Sprintf("On %s, %s of the time is %s-bound, and gains from %s.",
			m.ID, units.Percent(m.SecondsByBound[m.Bound]/m.Seconds), m.Bound, remedy))
	case m.Ridge > 0:
		hints = append(hints, fmt.Sprintf("On %s, bandwidth helps work under %s FLOP/byte, and FLOP/s the work above it.",
			m.ID, units.Number(m.Ridge)))
	}
	if m.FewestDevices > 0 {
		hints = append(hints, fmt.Sprintf("In the right split, %d of %s would hold the workload.", m.FewestDevices, m.ID))
	}
	return hints
}

// machineHints reads off what lies between the roofs.
func machineHints(m *roofline.Machine, dtype roofline.DType) (hints []string) {
	main := m.MemoryRoof(roofline.Main)
	if main == nil || main.BytesPerSecond == 0 {
		return nil
	}
	for _, cache := range m.Memory {
		if gain := cache.BytesPerSecond / main.BytesPerSecond; gain > 1 && cache.CapacityBytes > 0 {
			hints = append(hints, fmt.Sprintf("Memory-bound work that stays in %s (%s) has %s× the bandwidth.",
				cache.Level, units.Capacity(cache.UsableBytes()), units.Number(gain)))
		}
	}
	leading := cmp.Or(m.ComputeRoof(dtype, ""), &roofline.ComputeRoof{})
	for _, roof := range m.Compute {
		related := roof.DType == leading.DType || roof.Unit == leading.Unit
		if gain := leading.FLOPsPerSecond / roof.FLOPsPerSecond; related && gain > 1.1 {
			hints = append(hints, fmt.Sprintf("Compute-bound work that moves from %s %s to %s %s has %s× the FLOP/s.",
				roof.DType, roof.Unit, leading.DType, leading.Unit, units.Number(gain)))
		}
	}
	return hints
}
