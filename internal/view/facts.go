package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/base/units"
	"github.com/ridge/ridge/roofline"
)

// analysisFacts are the lines under an analysis's table.
func analysisFacts(a *roofline.Analysis, ranked []*roofline.Result) []string {
	facts := slices.Concat([]string{
		totalFact(a), throughputFact(a), gapFact(a.Total), mixFact(a), activeFact(&a.Workload), trainingFact(a),
	}, memoryFacts(a), []string{
		neverFact(a, ranked), bubbleFact(a),
		scalingFact(a.Scaling, a.Machine.Host != nil), uncountedFact(a), floorFact(a), idleFact(a.Total), levelFact(a),
	}, marginalFacts(ranked), a.Workload.Notes)
	return slices.DeleteFunc(facts, func(fact string) bool { return fact == "" })
}

func totalFact(a *roofline.Analysis) string {
	t := a.Total
	if len(a.Ops) < 2 || t.Seconds == 0 || t.Intensity == 0 {
		return ""
	}
	scope := "In all"
	if a.Workload.Devices > 1 && a.Workload.HostFootprint.Bytes() > 0 {
		scope = "On one device and the host"
	} else if a.Workload.Devices > 1 {
		scope = "On each device"
	}
	return fmt.Sprintf("%s: %s and %s, %s FLOP/byte. %s of the time is memory-bound.", scope,
		units.Format(t.FLOPs, units.FLOPs), units.Format(t.Bytes, units.Bytes), units.Number(t.Intensity),
		units.Percent(t.SecondsByBound[roofline.MemoryBound]/t.Seconds))
}

// throughputFact says "at most" only of a limit that no engine and no faster instruction can pass.
func throughputFact(a *roofline.Analysis) string {
	t, items := a.Total, ItemsName(&a.Workload)
	rate := t.TokensPerSecond + t.SamplesPerSecond
	if rate == 0 || t.LaunchFreeSeconds == 0 {
		return ""
	}
	limit := fmt.Sprintf("%s %s a second", itemRate(rate*t.Seconds/t.LaunchFreeSeconds), items)
	switch {
	case slices.ContainsFunc(a.Ops, func(r roofline.Result) bool { return underLowerBound(a.Machine.Running(&r.Op), r) }):
		limit += " at the measured peak, which the hardware may pass"
	case slices.ContainsFunc(a.Ops, lacksIntegerRoof):
		limit += " at the fp32 peak, which int8 instructions may pass"
	case t.FitsCache != "":
		limit = "at most " + limit + " from main memory" + unlessRearranged(a)
	default:
		limit = "at most " + limit + unlessRearranged(a)
	}
	if launchesMatter(t.Seconds, t.LaunchFreeSeconds) {
		limit += fmt.Sprintf(", and %s with %s of %s for each op",
			itemRate(rate), floorName(a.Machine.LaunchBasis), duration(a.Machine.LaunchSeconds))
	}
	return "Throughput: " + limit + "."
}

// unlessRearranged names the changes that beat the sum of the ops' bounds without changing their results.
func unlessRearranged(a *roofline.Analysis) string {
	helps := func(change string) bool {
		return slices.ContainsFunc(a.Advice, func(item roofline.Advice) bool { return item.Change == change && item.Speedup >= leastGain })
	}
	var changes []string
	if helps("fuse") {
		changes = append(changes, "fused")
	}
	if helps("overlap") || (a.Scaling != nil && a.Scaling.OverlappedSeconds < a.Scaling.SerialSeconds) {
		changes = append(changes, "overlapped")
	}
	if changes == nil {
		return ""
	}
	return " unless ops are " + strings.Join(changes, " or ")
}

func lacksIntegerRoof(r roofline.Result) bool {
	return r.ComputeSeconds > r.MemorySeconds && r.DType == roofline.Int8 && r.RoofDType == roofline.FP32
}

func underLowerBound(m *roofline.Machine, r roofline.Result) bool {
	return r.ComputeSeconds > r.MemorySeconds && cmp.Or(m.ComputeRoof(r.RoofDType, r.RoofUnit), &roofline.ComputeRoof{}).LowerBound
}

// mixFact says when the read or the write roof, and not the bandwidth, sets memory-bound ops' time.
func mixFact(a *roofline.Analysis) string {
	roof, seconds := a.Machine.MemoryRoof(a.Level), map[string]float64{}
	for _, r := range a.Ops {
		if r.Bound == roofline.MemoryBound && !r.OnHost {
			seconds[r.Bandwidth.LimitedBy] += r.Seconds
		}
	}
	var parts []string
	for _, side := range []struct {
		name string
		rate float64
	}{{"read", roof.ReadBytesPerSecond}, {"write", roof.WriteBytesPerSecond}} {
		if seconds[side.name] > 0 && Lags(side.rate, roof) {
			parts = append(parts, fmt.Sprintf("the %s roof of %s sets %s of the time",
				side.name, units.Format(side.rate, units.BytesPerSecond), units.Percent(seconds[side.name]/a.Total.Seconds)))
		}
	}
	if parts == nil {
		return ""
	}
	return fmt.Sprintf("%s. Only a mix of reads and writes gets the full %s.",
		capitalized(strings.Join(parts, ", and ")), units.Format(roof.BytesPerSecond, units.BytesPerSecond))
}

func activeFact(w *roofline.Workload) string {
	if w.ActiveParameters == 0 || w.ActiveParameters == w.Parameters {
		return ""
	}
	return fmt.Sprintf("Parameters: %s, of which %s are active for a token.", units.Parameters(w.Parameters),
		units.Parameters(w.ActiveParameters))
}

// neverFact names the matrix ops that no batch helps. That none helps an elementwise op is no news.
func neverFact(a *roofline.Analysis, ranked []*roofline.Result) string {
	var names []string
	for _, r := range ranked {
		if r.NeverComputeBound && r.MatmulFLOPs > 0 {
			names = append(names, r.Name)
		}
	}
	if len(names) == 0 || len(a.Ops) == 1 {
		return ""
	}
	return "No batch size makes these compute-bound, since their bytes grow with it too: " + someNames(names) + "."
}

func scalingFact(s *roofline.Scaling, hasHost bool) string {
	if s == nil {
		return ""
	}
	link := string(s.Link) + " link"
	if s.Link == roofline.NetworkLink {
		link = "network"
	}
	fact := fmt.Sprintf("Scaling efficiency on %d devices over the %s: %s with the transfers in series (%s), "+
		"%s with them overlapped (%s).",
		s.Devices, link, units.Percent(s.SerialEfficiency), duration(s.SerialSeconds), units.Percent(s.OverlappedEfficiency),
		duration(s.OverlappedSeconds))
	if hasHost && s.OverlappedEfficiency > 1 {
		fact += " It passes 100% because a lone device keeps more in the host's memory."
	}
	return fact
}

func uncountedFact(a *roofline.Analysis) string {
	switch t := a.Total; {
	case t.UncountedOps == 0:
		return ""
	case t.UncountedSeconds == 0:
		return fmt.Sprintf("Uncounted: %d of %s, which add nothing to the totals.", t.UncountedOps, text.Count(len(a.Ops), "op"))
	default:
		return fmt.Sprintf("Uncounted: %s of the %s measured (%s), in %s%s.", duration(t.UncountedSeconds), duration(t.MeasuredSeconds),
			units.Percent(t.UncountedSeconds/t.MeasuredSeconds), text.Count(t.UncountedOps, "row"), largestUncounted(a))
	}
}

// largestUncounted names rows that the table ranks last, since they have no time left to win.
func largestUncounted(a *roofline.Analysis) string {
	const most = 3
	rows := pointTo(a.Ops, inOrder(len(a.Ops)))
	rows = slices.DeleteFunc(rows, func(r *roofline.Result) bool { return !r.Uncounted || r.MeasuredSeconds == 0 })
	if len(a.Ops) == a.Total.UncountedOps {
		return ""
	}
	slices.SortStableFunc(rows, func(x, y *roofline.Result) int { return cmp.Compare(y.MeasuredSeconds, x.MeasuredSeconds) })
	names := make([]string, min(len(rows), most))
	for i := range names {
		names[i] = fmt.Sprintf("%s (%s)", text.Shorten(rows[i].Name, nameWidth), units.Percent(rows[i].MeasuredSeconds/a.Total.MeasuredSeconds))
	}
	return "; the most in " + strings.Join(names, ", ")
}

// floorFact explains a measured time that is under its best time, though not above a roof.
func floorFact(a *roofline.Analysis) string {
	faster := 0
	for _, r := range a.Ops {
		if r.Bound == roofline.LatencyBound && r.Efficiency > 0 && r.MeasuredSeconds < r.Seconds && !r.AboveRoof {
			faster++
		}
	}
	if faster == 0 {
		return ""
	}
	return fmt.Sprintf("%s beat %s of %s, which counts as 100%% of the roof; launch= sets a lower floor.",
		text.Count(faster, "row"), floorName(a.Machine.LaunchBasis), duration(a.Machine.LaunchSeconds))
}

func idleFact(t roofline.Total) string {
	if t.IdleSeconds == nil || t.HostBound || t.MeasuredSeconds == 0 {
		return ""
	}
	return fmt.Sprintf("The GPU sat idle between kernels for %s, %s of the run.", duration(*t.IdleSeconds), units.Percent(idleShare(t)))
}

func levelFact(a *roofline.Analysis) string {
	switch {
	case a.Level != roofline.Main:
		return fmt.Sprintf("Bytes are timed at the %s bandwidth.", a.Level)
	case a.Total.CacheSeconds > 0:
		return fmt.Sprintf("From %s, the best time is %s.", a.Total.FitsCache, duration(a.Total.CacheSeconds))
	case a.Total.FitsCache != "" && a.Total.SecondsByBound[roofline.MemoryBound] > 0:
		return fmt.Sprintf("Repeated runs may be faster, since the data stays in %s. To see by how much, give that cache's bandwidth "+
			"after the machine's name, with %s=.",
			a.Total.FitsCache, strings.ToLower(string(a.Total.FitsCache)))
	}
	return ""
}

func marginalFacts(ops []*roofline.Result) []string {
	var reasons []string
	names := map[string][]string{}
	for _, r := range ops {
		if !r.Marginal {
			continue
		}
		if names[r.MarginalReason] == nil {
			reasons = append(reasons, r.MarginalReason)
		}
		names[r.MarginalReason] = append(names[r.MarginalReason], r.Name)
	}
	facts := make([]string, len(reasons))
	for i, reason := range reasons {
		facts[i] = fmt.Sprintf("Marginal, because %s: %s.", reason, someNames(names[reason]))
		if len(ops) == 1 {
			facts[i] = fmt.Sprintf("The verdict is marginal, because %s.", reason)
		}
	}
	return facts
}
