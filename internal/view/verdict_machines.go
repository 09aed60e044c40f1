package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/base/units"
	"github.com/ridge/ridge/roofline"
)

// Ridge is the verdict on one machine: where its work turns from memory-bound to compute-bound.
type Ridge struct {
	Memory *roofline.MemoryRoof
	// Compute is nil for a machine without that roof.
	Compute *roofline.ComputeRoof
}

// Paragraphs give both roofs and the ridge between them.
func (r Ridge) Paragraphs() []string {
	bandwidth, roof := r.Memory.BytesPerSecond, r.Compute
	opening := "Main memory delivers up to " + units.Format(bandwidth, units.BytesPerSecond)
	if roof == nil {
		return []string{opening + ". There is no compute roof, so only the memory bound of a workload can be given."}
	}
	verdict := fmt.Sprintf("%s and the %s %s units %s, so work under %s FLOP/byte is memory-bound here.", opening,
		roof.DType, roof.Unit, units.Format(roof.FLOPsPerSecond, units.PeakOf(roof.DType)), units.Number(roof.FLOPsPerSecond/bandwidth))
	if reading := r.Memory.ReadBytesPerSecond; Lags(reading, r.Memory) {
		verdict += fmt.Sprintf(" Work that only reads gets %s, and is memory-bound under %s.",
			units.Format(reading, units.BytesPerSecond), units.Number(roof.FLOPsPerSecond/reading))
	}
	return []string{verdict}
}

// Health is the verdict on a fleet.
type Health struct{ Nodes, Slow int }

// Paragraphs count the slow nodes.
func (h Health) Paragraphs() []string {
	if h.Slow == 0 {
		return []string{"No node has a roof under 90% of the median."}
	}
	return []string{fmt.Sprintf("There is a roof under 90%% of the median on %s of %d.", text.Count(h.Slow, "slow node"), h.Nodes)}
}

// Gain is the verdict on machines without a workload: the one with the most bandwidth, against the first.
type Gain struct {
	First, Best roofline.ComparedMachine
	DType       roofline.DType
	// Memory is the largest ratio of their bandwidths, read roofs and write roofs.
	Memory float64
}

// Paragraphs give the ratios of both roofs.
func (g Gain) Paragraphs() []string {
	verdict := fmt.Sprintf("Against %s, %s runs memory-bound work %s", g.First.ID, g.Best.ID, atBest(g.Memory))
	if g.Best.ComputeRatio > 0 {
		verdict += fmt.Sprintf(", and compute-bound %s work %s", g.DType, atBest(g.Best.ComputeRatio))
	}
	return []string{verdict + "."}
}

func atBest(ratio float64) string {
	if units.IsSlower(ratio) {
		return "at least " + units.Speedup(ratio, "")
	}
	return "up to " + units.Speedup(ratio, "")
}

// Race is the verdict on a workload over several machines.
type Race struct {
	Machines []roofline.ComparedMachine
	// Ops is the number of ops that have a bound.
	Ops      int
	Workload *roofline.Workload
	// losses says, for a machine's id, what gains nothing there and why.
	losses    map[string]string
	uncounted roofline.Uncounted
}

// Paragraphs explain each of a few machines, or the best of many.
func (r Race) Paragraphs() []string {
	paragraphs := r.outcomes()
	if share := r.uncounted.MeasuredShare; share > notableUncounted && r.Ops > 0 {
		paragraphs[0] += fmt.Sprintf(" These times leave out %s of the measured time, which could not be counted.", units.Percent(share))
	}
	return paragraphs
}

func (r Race) outcomes() []string {
	first, others := r.Machines[0], r.Machines[1:]
	switch {
	case r.Ops == 0:
		return []string{noVerdict}
	case first.Seconds == 0:
		return []string{"Each op has a speed-up of its own. " + ratesAlone}
	case !slices.ContainsFunc(r.Machines, canRun) && len(r.Machines) > mostSideBySide:
		return []string{fmt.Sprintf("The workload fits on none of the %d machines.", len(r.Machines)), r.overflow(first)}
	case slices.ContainsFunc(r.Machines, func(m roofline.ComparedMachine) bool { return !canRun(m) }) &&
		(len(r.Machines) <= mostSideBySide || !canRun(first)):
		return r.overflowParagraphs()
	case len(others) == 0:
		return withForecast(r.Machines, fmt.Sprintf("On %s %s", first.ID, leastTime(first)))
	case len(r.Machines) > mostSideBySide:
		best := slices.MinFunc(others, roofline.ComparedMachine.Rank)
		if first.Rank(best) <= 0 || !canRun(best) {
			verdict := fmt.Sprintf("%s is the best of the %d machines: on it %s", first.ID, len(r.Machines), leastTime(first))
			return withForecast(r.Machines[:1], text.Join(" ", verdict, floorLosers(first, others)))
		}
		verdict := text.Join(" ", best.Why, r.losses[best.ID], floorLosers(best, others))
		return withForecast([]roofline.ComparedMachine{first, best}, verdict)
	}
	paragraphs := make([]string, len(others))
	for i, m := range others {
		paragraphs[i] = text.Join(" ", m.Why, r.losses[m.ID])
	}
	return withForecast(append([]roofline.ComparedMachine{first}, others...), paragraphs...)
}

func canRun(m roofline.ComparedMachine) bool { return !isTooLarge(m.Fits) }

func (r Race) overflow(m roofline.ComparedMachine) string {
	return fmt.Sprintf("The workload does not fit on %s: %s", m.ID, overflowSentences(m.Machine, r.Workload, m.Tiers, m.Remedies))
}

// overflowParagraphs lead with the machines that cannot hold the workload, and give no speed-up that one of those is in.
func (r Race) overflowParagraphs() (paragraphs []string) {
	few := len(r.Machines) <= mostSideBySide
	for i, m := range r.Machines {
		if !canRun(m) && (few || i == 0) {
			paragraphs = append(paragraphs, r.overflow(m))
		}
	}
	running := slices.DeleteFunc(slices.Clone(r.Machines), func(m roofline.ComparedMachine) bool { return !canRun(m) })
	switch {
	case len(running) == 0:
		return paragraphs
	case canRun(r.Machines[0]):
		r.Machines = running
		return append(paragraphs, r.outcomes()...)
	}
	r.Machines = []roofline.ComparedMachine{slices.MinFunc(running, roofline.ComparedMachine.Rank)}
	return append(paragraphs, r.outcomes()...)
}

func withForecast(machines []roofline.ComparedMachine, paragraphs ...string) []string {
	if forecast := forecastParagraph(machines); forecast != "" {
		return append(paragraphs, forecast)
	}
	return paragraphs
}

func leastTime(m roofline.ComparedMachine) string {
	return fmt.Sprintf("the work is %s-bound, and takes at least %s.", m.Bound, duration(cmp.Or(m.LaunchFreeSeconds, m.Seconds)))
}

// Brief is one machine's outcome in a few words, for its bar in a figure.
func (r Race) Brief(machine int) string {
	m := r.Machines[machine]
	brief := duration(m.Seconds)
	compared := machine > 0 && m.Speedup > 0 && canRun(m) && canRun(r.Machines[0])
	if compared {
		brief += ", " + units.Speedup(m.Speedup, "")
	}
	if !canRun(m) {
		brief += ", does not fit"
	}
	if m.Forecast != nil {
		brief += "; forecast " + duration(m.Forecast.Seconds)
		// The bound's ratio alone would name the wrong winner.
		if compared && m.ForecastSpeedup > 0 && units.IsSlower(m.ForecastSpeedup) != units.IsSlower(m.Speedup) {
			brief += ", " + units.Speedup(m.ForecastSpeedup, "")
		}
	}
	return brief
}

func comparisonVerdict(c *roofline.Comparison) Verdict {
	first := c.Machines[0]
	switch {
	case c.Fleet != nil:
		return Health{len(c.Machines), len(slowNodes(c.Fleet.Slow).Rows)}
	case c.Workload != nil:
		return Race{c.Machines, len(c.Ops), c.Workload, lossesOf(c), c.Uncounted}
	case len(c.Machines) == 1:
		return Ridge{first.Machine.MemoryRoof(roofline.Main), first.Machine.ComputeRoof(c.DType, "")}
	}
	gain := func(m roofline.ComparedMachine) float64 {
		before, after := first.Machine.MemoryRoof(levelOf(c)), m.Machine.MemoryRoof(levelOf(c))
		return max(m.BandwidthRatio, before.Seconds(1, 1, 0)/after.Seconds(1, 1, 0), before.Seconds(1, 0, 1)/after.Seconds(1, 0, 1))
	}
	best := slices.MaxFunc(c.Machines[1:], func(a, b roofline.ComparedMachine) int { return cmp.Compare(gain(a), gain(b)) })
	return Gain{first, best, c.DType, gain(best)}
}
