package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/base/units"
	"github.com/ridge/ridge/roofline"
)

// leastGain is the speed-up under which nothing is said to help.
const leastGain = 1.01

// lossesOf says what gains nothing on each machine after the first and why, and when a ratio rests on an assumed launch floor.
func lossesOf(c *roofline.Comparison) map[string]string {
	losses := map[string]string{}
	first := c.Machines[0]
	for i, m := range c.Machines {
		switch {
		case i == 0 || m.Speedup == 0:
		case m.Speedup >= leastGain:
			losses[m.ID] = text.Join(" ", floorGain(first, m), unhelpedLayers(c, i))
		case units.IsSlower(m.Speedup) && isFloorAlone(m, first.LaunchFreeSeconds, m.LaunchFreeSeconds):
			losses[m.ID] = fmt.Sprintf("That loss comes only from an assumed launch floor: without launches, %s is %s.",
				m.ID, units.Speedup(first.LaunchFreeSeconds/m.LaunchFreeSeconds, ""))
		}
	}
	return losses
}

// floorGain says when a gain over the first machine is mostly that machine's assumed launch floor.
func floorGain(first, m roofline.ComparedMachine) string {
	if first.Machine.LaunchBasis != roofline.Assumed || first.LaunchFreeSeconds == 0 || m.LaunchFreeSeconds == 0 {
		return ""
	}
	extent, without := "mostly", first.LaunchFreeSeconds/m.LaunchFreeSeconds
	switch {
	case without*without >= m.Speedup: // at least half of the gain, on a scale of ratios
		return ""
	case without < leastGain:
		extent = "only"
	}
	return fmt.Sprintf("That gain comes %s from the assumed launch floor of %s: without launches, %s is %s.",
		extent, first.ID, m.ID, units.Speedup(without, ""))
}

// floorLosers names those of many machines that are behind the best only by an assumed launch floor.
func floorLosers(best roofline.ComparedMachine, others []roofline.ComparedMachine) string {
	var names []string
	for _, m := range others {
		if canRun(m) && units.IsSlower(best.Seconds/m.Seconds) && isFloorAlone(m, best.LaunchFreeSeconds, m.LaunchFreeSeconds) {
			names = append(names, m.ID)
		}
	}
	if names == nil {
		return ""
	}
	return fmt.Sprintf("The lead of %s over %s comes only from an assumed launch floor.", best.ID, someNames(names))
}

// isFloorAlone reports that work would lose nothing on a machine but for a launch floor that nobody measured.
// The times are those without launches.
func isFloorAlone(m roofline.ComparedMachine, before, after float64) bool {
	return m.Machine.LaunchBasis == roofline.Assumed && before > 0 && after > 0 && !units.IsSlower(before/after)
}

// unhelpedLayers has a sentence for each reason, with the layers that take longest first.
func unhelpedLayers(c *roofline.Comparison, machine int) string {
	m := c.Machines[machine]
	ops := slices.DeleteFunc(slices.Clone(c.Ops), func(op roofline.ComparedOp) bool {
		return op.Machines[0].Bound == "" || op.Machines[machine].Bound == "" || op.Machines[machine].Speedup >= leastGain
	})
	slices.SortStableFunc(ops, func(a, b roofline.ComparedOp) int {
		return cmp.Compare(b.Machines[machine].Seconds, a.Machines[machine].Seconds)
	})
	var reasons, sentences []string
	byReason := map[string][]roofline.ComparedOp{}
	for _, op := range ops {
		reason := lossReason(m, op.Machines[0], op.Machines[machine])
		if byReason[reason] == nil {
			reasons = append(reasons, reason)
		}
		byReason[reason] = append(byReason[reason], op)
	}
	for _, reason := range reasons {
		var names []string
		seconds, worst := 0.0, 1.0
		for _, op := range byReason[reason] {
			names, seconds, worst = append(names, op.Name), seconds+op.Machines[machine].Seconds, min(worst, op.Machines[machine].Speedup)
		}
		verb, extent, loss := "gain", "up to ", ""
		if len(names) == 1 {
			verb, extent = "gains", ""
		}
		if units.IsSlower(worst) {
			loss = extent + units.Speedup(worst, "")
		}
		sentences = append(sentences, fmt.Sprintf("On %s, %s %s nothing (%s), %s.", m.ID, someNames(names), verb,
			text.Join("; ", loss, units.Percent(seconds/m.Seconds)+" of its time"), reason))
	}
	return text.Join(" ", sentences...)
}

// lossReason follows from the verdict on the later machine: the roof that sets a time which did not fall can be no higher than it was.
func lossReason(m roofline.ComparedMachine, before, after roofline.OpOutcome) string {
	switch {
	case after.Bound == roofline.LatencyBound && isFloorAlone(m, before.LaunchFreeSeconds, after.LaunchFreeSeconds*leastGain):
		return "only because of an assumed launch floor"
	case after.Bound == roofline.LatencyBound:
		return "because " + floorName(m.Machine.LaunchBasis) + " sets the time"
	case m.Tiers != nil && after.Bound != roofline.LinkBound:
		return "because the device or host that does the work is no faster at it"
	}
	return cmp.Or(map[roofline.Bound]string{
		roofline.MemoryBound:  "because that work is memory-bound and gets no more bandwidth",
		roofline.ComputeBound: "because that work is compute-bound and gets no more FLOP/s",
		roofline.LinkBound:    "because the link is no faster",
	}[after.Bound], "because that time is spent waiting")
}
