package roofline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ridge/ridge/internal/base/schema"
	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/base/units"
)

// Compare sets machines side by side, each against the first. The workload may be nil.
func Compare(machines []*Machine, workload *Workload, options Options) (*Comparison, error) {
	return ComparePlaced(machines, workload, nil, options)
}

// ComparePlaced is Compare where some machines have the workload as it is divided between their two memories.
func ComparePlaced(machines []*Machine, workload *Workload, placed map[*Machine]*Workload, options Options) (*Comparison, error) {
	if len(machines) == 0 {
		return nil, errors.New("there are no machines to compare")
	}
	work := cmp.Or(workload, &Workload{})
	c := &Comparison{Schema: schema.Comparison, DType: cmp.Or(options.DType, work.leadingDType()), Workload: workload}
	analyses := make([]*Analysis, len(machines))
	for i, machine := range machines {
		a, err := predict(machine, cmp.Or(placed[machine], work), options)
		if err != nil {
			return nil, err
		}
		if placed[machine] != nil && len(a.WholeOps()) != len(work.Ops)+1 {
			return nil, fmt.Errorf("the workload that is placed on %s has other ops than the one to compare", machine.ID)
		}
		analyses[i] = a
		compared := c.roofsOf(a, analyses[0])
		if workload != nil {
			compared.addOutcome(a, analyses[0])
		}
		if err := compared.addSustained(a, analyses[0]); err != nil {
			return nil, err
		}
		c.Machines = append(c.Machines, compared)
	}
	t := analyses[0].Total
	c.Level, c.Uncounted = analyses[0].Level, Uncounted{t.UncountedOps, ratio(t.UncountedSeconds, t.MeasuredSeconds)}
	c.Ops, c.Warnings = compareOps(analyses), mergeWarnings(analyses)
	c.warnOfMixedBases()
	c.warnOfOverflow()
	if workload == nil && slices.ContainsFunc(machines, func(m *Machine) bool { return m.Host != nil }) {
		c.Warnings = append(c.Warnings, "without a workload (--workload), a machine with a host is compared by its device alone")
	}
	return c, nil
}

func (a *Analysis) bandwidth() float64 { return a.Machine.MemoryRoof(a.Level).BytesPerSecond }

func (c *Comparison) roofsOf(a, first *Analysis) ComparedMachine {
	peak := func(m *Machine) float64 {
		return cmp.Or(m.ComputeRoof(c.DType, ""), &ComputeRoof{}).FLOPsPerSecond
	}
	m, main := a.Machine, a.Machine.MemoryRoof(Main)
	technology := main.Technology
	if a.Level != Main {
		technology = string(a.Level)
	}
	return ComparedMachine{
		ID: m.ID, Name: m.Name, Technology: technology, CapacityBytes: main.CapacityBytes, Watts: m.Watts, PriceUSD: m.PriceUSD,
		BytesPerSecond: a.bandwidth(), FLOPsPerSecond: peak(m), Ridge: peak(m) / a.bandwidth(),
		BandwidthRatio: a.bandwidth() / first.bandwidth(), ComputeRatio: ratio(peak(m), peak(first.Machine)),
		Machine: m,
	}
}

func (cm *ComparedMachine) addOutcome(a, first *Analysis) {
	t, m := a.Total, a.Machine
	cm.Seconds, cm.Speedup, cm.Bound, cm.SecondsByBound = t.Seconds, ratio(first.Total.Seconds, t.Seconds), t.Bound, t.SecondsByBound
	cm.LaunchFreeSeconds = t.LaunchFreeSeconds
	cm.LacksComputeRoof = slices.ContainsFunc(a.Ops, func(r Result) bool { return r.FLOPs > 0 && r.Seconds > 0 && r.Ridge == 0 })
	cm.Fits, cm.TokensPerSecond, cm.SamplesPerSecond = t.Fits, t.TokensPerSecond, t.SamplesPerSecond
	itemSeconds := t.Seconds / cmp.Or(a.Workload.Tokens, a.Workload.Samples, 1)
	hourly, _ := m.HourlyCost(&a.Workload)
	cm.EstimatedJoules, cm.EstimatedUSD = m.power(&a.Workload)*itemSeconds, hourly/3600*itemSeconds
	cm.Tiers = t.Tiers
	if a != first && cm.Speedup > 0 {
		cm.Why = cm.explain(a, first)
	}
}

// addSustained repeats the comparison on published measurements, where both machines have one kind.
func (cm *ComparedMachine) addSustained(a, first *Analysis) error {
	pair := []*Machine{first.Machine, a.Machine}
	kind := commonKind(pair, mainMemory, bandwidthKinds)
	unpaired := func(m *Machine) bool {
		return m.Host != nil || m.MemoryRoof(Main).Basis != Datasheet || m.published(mainMemory, kind) == nil
	}
	if a == first || a.Level != Main || slices.ContainsFunc(pair, unpaired) {
		return nil
	}
	pair = Sustained(pair[0].sharedTests(pair[1]), pair[1].sharedTests(pair[0]))
	before, beforeErr := Analyze(pair[0], &a.Workload, Options{})
	after, afterErr := Analyze(pair[1], &a.Workload, Options{})
	if err := cmp.Or(beforeErr, afterErr); err != nil {
		return err
	}
	cm.SustainedKind, cm.SustainedBytesPerSecond = kind, after.bandwidth()
	cm.SustainedBandwidthRatio = after.bandwidth() / before.bandwidth()
	if !restsOnDatasheet(before, after) {
		cm.SustainedSpeedup = ratio(before.Total.Seconds, after.Total.Seconds)
	}
	return nil
}

// restsOnDatasheet reports whether a compute roof that nobody measured on both machines sets a
// fair part of the time on either.
func restsOnDatasheet(before, after *Analysis) bool {
	const fairPart = 0.1
	isPublished := func(a *Analysis, op int) bool {
		roof := a.Ops[op].computeRoof(a.Machine)
		return roof != nil && roof.Basis == Published
	}
	return slices.ContainsFunc([]*Analysis{before, after}, func(a *Analysis) bool {
		seconds := 0.0
		for i, r := range a.Ops {
			if r.Bound == ComputeBound && (!isPublished(before, i) || !isPublished(after, i)) {
				seconds += r.Seconds
			}
		}
		return seconds > fairPart*a.Total.Seconds
	})
}

// mixRatio returns how much faster a moves the workload's bytes than first, or 0 when it has none.
func mixRatio(a, first *Analysis) float64 {
	moving := func(a *Analysis) (seconds float64) {
		for i := range a.Ops {
			seconds += a.Ops[i].MemorySeconds
		}
		return seconds
	}
	return ratio(moving(first), moving(a))
}

// peakRatio compares the compute roofs of the op with the most FLOPs, where each machine may choose
// another dtype for it. It is 0 otherwise.
func peakRatio(a, first *Analysis) float64 {
	busiest := a.Workload.busiest()
	if len(a.Ops[busiest].OtherDTypes) == 0 {
		return 0
	}
	return ratio(a.Ops[busiest].RoofFLOPsPerSecond, first.Ops[busiest].RoofFLOPsPerSecond)
}

// busiest returns the index of the op with the most FLOPs.
func (w *Workload) busiest() (index int) {
	for i := range w.Ops {
		if w.Ops[i].FLOPs > w.Ops[index].FLOPs {
			index = i
		}
	}
	return index
}

// leadingDType is the workload's dtype, or the narrower one in which its quantised products multiply.
func (w *Workload) leadingDType() DType {
	dtype := cmp.Or(w.DType, FP32)
	if len(w.Ops) > 0 {
		if product := w.Ops[w.busiest()].DType; product != "" && product.Bytes() < dtype.Bytes() {
			return product
		}
	}
	return dtype
}

// explain says which roof the time follows on each machine.
func (cm *ComparedMachine) explain(a, first *Analysis) string {
	lead := cm.ID + " is " + units.Speedup(cm.Speedup, first.Machine.ID)
	if hosts := text.Join(", and ", a.hostPhrase("it"), first.hostPhrase(first.Machine.ID)); hosts != "" {
		return fmt.Sprintf("%s: %s.", lead, hosts)
	}
	bandwidth, compute := units.Multiple(cm.BandwidthRatio)+" the bandwidth", "an unknown FLOP/s ratio"
	if mixed := mixRatio(a, first); mixed > 0 && units.Multiple(mixed) != units.Multiple(cm.BandwidthRatio) {
		bandwidth = units.Multiple(mixed) + " the bandwidth for this mix of reads and writes"
	}
	if peaks := cmp.Or(peakRatio(a, first), cm.ComputeRatio); peaks > 0 {
		compute = units.Multiple(peaks) + " the peak FLOP/s"
	}
	before, shares := first.Total.Bound, timeShares{&first.Total, &a.Total}
	shareBefore, shareAfter := units.Percent(shares.first.share(before)), units.Percent(shares.own.share(cm.Bound))
	others := shares.otherLimits(first.Machine.ID)
	if cm.Bound != before {
		return fmt.Sprintf("%s: it has %s and %s, and the work turns from %s-bound (%s of the time) to %s-bound (%s).%s",
			lead, bandwidth, compute, before, shareBefore, cm.Bound, shareAfter, others)
	}
	cause := map[Bound]string{
		MemoryBound:  "it has " + bandwidth,
		ComputeBound: "it has " + compute + ", so " + bandwidth + " counts for little",
		LatencyBound: "neither bandwidth nor FLOP/s shortens a launch",
		LinkBound:    "the link between devices sets the pace",
		BubbleBound:  "the pipeline's stages mostly wait",
	}[before]
	switch {
	case before == ComputeBound && shares.matter(MemoryBound):
		cause = fmt.Sprintf("it has %s for that work and %s for the memory-bound part", compute, bandwidth)
	case before == MemoryBound && shares.matter(ComputeBound):
		cause = fmt.Sprintf("it has %s for that work and %s for the compute-bound part", bandwidth, compute)
	case before == LatencyBound && (a.Machine.LaunchBasis == Assumed || first.Machine.LaunchBasis == Assumed):
		cause += ", whose time is assumed"
	}
	return fmt.Sprintf("%s: the work is %s-bound on both (%s and %s of the time), and %s.%s",
		lead, before, shareBefore, shareAfter, cause, others)
}

// timeShares holds the totals of the first machine and of one that is compared with it.
type timeShares struct{ first, own *Total }

func (t *Total) share(b Bound) float64 { return t.SecondsByBound[b] / t.Seconds }

// matter reports whether a limit takes enough time to be all the reason for the ratio, although it is not the verdict.
func (s timeShares) matter(b Bound) bool {
	const fairPart = 0.1
	return max(s.first.share(b), s.own.share(b)) >= fairPart
}

// otherLimits has a sentence, after a space, for each limit that matters and is neither a roof nor a verdict.
func (s timeShares) otherLimits(firstID string) (sentences string) {
	subjects := map[Bound]string{LatencyBound: "Launches", LinkBound: "Transfers", BubbleBound: "The pipeline's waits"}
	for _, b := range []Bound{LatencyBound, LinkBound, BubbleBound} {
		if s.matter(b) && b != s.first.Bound && b != s.own.Bound {
			sentences += fmt.Sprintf(" %s take %s of its time, and %s of %s's.",
				subjects[b], units.Percent(s.own.share(b)), units.Percent(s.first.share(b)), firstID)
		}
	}
	return sentences
}

func compareOps(analyses []*Analysis) []ComparedOp {
	var ops []ComparedOp
	results := make([][]Result, len(analyses))
	for i, a := range analyses {
		results[i] = a.WholeOps()
	}
	for i, first := range results[0] {
		if !slices.ContainsFunc(results, func(r []Result) bool { return r[i].Kind == transferKind && r[i].Seconds > 0 }) &&
			first.Seconds == 0 && first.Efficiency == 0 {
			continue
		}
		op := ComparedOp{
			Name: first.Name, Kind: first.Kind, Count: first.Count, Intensity: first.Intensity, Link: first.Link,
			RateOnly: first.RateOnly, Formula: first.Formula,
		}
		if !op.RateOnly {
			op.FLOPs, op.Bytes = first.FLOPs, first.Bytes
		}
		for _, own := range results {
			r := own[i]
			outcome := OpOutcome{
				Seconds: r.Seconds, LaunchFreeSeconds: r.LaunchFreeSeconds, Speedup: ratio(first.Seconds, r.Seconds), Bound: r.Bound,
			}
			if op.RateOnly { // the same rates are a smaller share of a higher roof
				outcome.Speedup, outcome.FLOPsPerSecond = ratio(first.Efficiency, r.Efficiency), ratio(r.MeasuredFLOPsPerSecond, r.Efficiency)
			}
			op.Machines = append(op.Machines, outcome)
			op.Flips = op.Flips || r.Bound != first.Bound
		}
		ops = append(ops, op)
	}
	return ops
}

func (c *Comparison) warnOfOverflow() {
	const mostNamed = 3
	var ids []string
	for _, m := range c.Machines {
		if m.Fits != nil && !*m.Fits {
			ids = append(ids, m.ID)
		}
	}
	if ids != nil {
		c.Warnings = append(c.Warnings, fmt.Sprintf("the workload does not fit on %s, so no run there has these times or speed-ups",
			text.Some(ids, mostNamed)))
	}
}

func (c *Comparison) warnOfMixedBases() {
	var measured, datasheet string
	for _, m := range slices.Backward(c.Machines) {
		basis := m.Machine.MemoryRoof(Main).Basis
		if basis == "" || basis == Assumed {
			basis = m.Machine.Basis
		}
		switch basis {
		case Measured, Published:
			measured = m.ID
		case Datasheet:
			datasheet = m.ID
		}
	}
	if measured != "" && datasheet != "" {
		c.Warnings = append(c.Warnings, fmt.Sprintf(
			"%s has measured roofs and %s has datasheet roofs, which real kernels do not reach, so the comparison flatters %[2]s",
			measured, datasheet))
	}
}
