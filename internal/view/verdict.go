package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/base/units"
	"github.com/ridge/ridge/roofline"
)

const noVerdict = "There is no verdict, because no op has both its FLOPs and its bytes counted."

// Outcome is the verdict on a workload: what limits it, and how near a run came.
type Outcome struct {
	// Bound is empty when no op was counted. Shares split Seconds by verdict, the largest first.
	Bound                      roofline.Bound
	Shares                     []Share
	Seconds, LaunchFreeSeconds float64
	LaunchBasis                roofline.Basis
	// Partial is set when some ops are uncounted.
	Partial bool
	// Ops is the number of ops, and OpsAtBound of those that share the verdict.
	Ops, OpsAtBound int

	// Overflow says why the workload does not fit, and WholeRun what a run of many steps comes to. Each may be empty.
	Overflow, WholeRun string
	// Expected is nil in a document that has no forecast.
	Expected *Expectation

	Run Run
	// HostBound is set when the device of a profile mostly sat idle.
	HostBound *Idle
	// Layer is set for a workload of one op.
	Layer *Layer
	// Nearest is the op that came nearest a roof by one rate alone, when there is no verdict.
	Nearest *roofline.Result
}

// Share is the part of the time that one limit sets.
type Share struct {
	Bound roofline.Bound
	Share float64
}

// Run sets measured time beside the bound. The rated ops are those that have both.
type Run struct {
	Seconds, UncountedSeconds float64
	RatedSeconds, RatedBound  float64
	Efficiency, LeftToWin     float64
}

// Idle is the time between a profile's kernels.
type Idle struct{ Seconds, Share float64 }

func outcomeOf(a *roofline.Analysis) Outcome {
	t := a.Total
	o := Outcome{
		Bound: t.Bound, Shares: sharesOf(t), Seconds: t.Seconds, LaunchFreeSeconds: t.LaunchFreeSeconds, LaunchBasis: a.Machine.LaunchBasis,
		Partial: t.UncountedOps > 0, Ops: len(a.Ops), Expected: expectationOf(a),
		Run: Run{Seconds: t.MeasuredSeconds, UncountedSeconds: t.UncountedSeconds, Efficiency: t.Efficiency},
	}
	if o.WholeRun = runFact(a.Run, &a.Workload); isTooLarge(t.Fits) {
		o.Overflow = "The workload does not fit: " + overflowSentences(a.Machine, &a.Workload, t.Tiers, t.Remedies)
	}
	for i, r := range a.Ops {
		if r.Bound == t.Bound {
			o.OpsAtBound++
		}
		if r.Efficiency > 0 {
			o.Run.RatedSeconds += r.MeasuredSeconds
			o.Run.RatedBound += r.Seconds
			o.Run.LeftToWin += r.SecondsToWin()
		}
		if t.Bound == "" && shareOfOneRoof(r) > 0 && (o.Nearest == nil || shareOfOneRoof(r) > shareOfOneRoof(*o.Nearest)) {
			o.Nearest = &a.Ops[i]
		}
	}
	if t.HostBound && t.IdleSeconds != nil {
		o.HostBound = &Idle{*t.IdleSeconds, idleShare(t)}
	}
	if len(a.Ops) == 1 {
		o.Layer = layerOf(a)
	}
	return o
}

func sharesOf(t roofline.Total) []Share {
	var shares []Share
	for _, bound := range slices.Sorted(maps.Keys(t.SecondsByBound)) {
		shares = append(shares, Share{bound, t.SecondsByBound[bound] / t.Seconds})
	}
	slices.SortStableFunc(shares, func(a, b Share) int { return cmp.Compare(b.Share, a.Share) })
	return shares
}

// shareOfOneRoof is for an op that has FLOPs or bytes, but not both.
func shareOfOneRoof(r roofline.Result) float64 { return r.ShareOfComputeRoof + r.ShareOfMemoryRoof }

// Paragraphs says in plain words what limits the workload, and how long it will take.
func (o Outcome) Paragraphs() []string {
	paragraphs := []string{text.Join(" ", o.sentences()...)}
	if o.Expected != nil {
		paragraphs = append(paragraphs, text.Join(" ", o.Expected.paragraph(), o.WholeRun))
	}
	if o.Overflow != "" {
		return append([]string{o.Overflow}, paragraphs...)
	}
	return paragraphs
}

func (o Outcome) sentences() []string {
	switch {
	case o.HostBound != nil:
		return o.hostSentences()
	case o.Bound == "":
		return []string{noVerdict, o.nearestSentence()}
	case o.Layer != nil:
		return o.layerSentences()
	case o.Seconds == 0:
		return []string{fmt.Sprintf("%s-bound: %d of the %d ops.", capitalized(string(o.Bound)), o.OpsAtBound, o.Ops), ratesAlone}
	}
	subject := "The workload is"
	switch {
	case o.Partial:
		subject = "The counted work is"
	case o.Overflow != "":
		subject = "If it fitted, it would be"
	}
	lead := fmt.Sprintf("%s %s-bound. Its %s is %s, of which %s.", subject, o.Bound, o.timeName(), duration(o.Seconds), o.sharesPhrase())
	return []string{lead, o.runSentence(), o.uncountedSentence(), o.launchFreeSentence()}
}

// notableUncounted is the share of a run from which a verdict says that it leaves that out.
const notableUncounted = 0.1

// uncountedSentence keeps a verdict on a small part of a run from passing for one on all of it.
func (o Outcome) uncountedSentence() string {
	if run := o.Run; run.UncountedSeconds > notableUncounted*run.Seconds {
		return fmt.Sprintf("The verdict leaves out %s of the %s measured, which could not be counted.",
			units.Percent(run.UncountedSeconds/run.Seconds), duration(run.Seconds))
	}
	return ""
}

const ratesAlone = "They have rates but no times, so nothing is summed."

// Brief is the verdict in a few words, for under a figure's title.
func (o Outcome) Brief() string {
	var parts []string
	if o.Overflow != "" {
		parts = append(parts, "does not fit")
	}
	if o.HostBound != nil {
		parts = append(parts, "host-bound: the device is idle "+units.Percent(o.HostBound.Share)+" of the time")
	}
	run, limit := o.Run, ""
	if len(o.Shares) > 0 {
		limit = fmt.Sprintf("%s of it %s-bound", units.Percent(o.Shares[0].Share), o.Shares[0].Bound)
	}
	switch counted := run.Seconds - run.UncountedSeconds; {
	case run.Efficiency > 0 && counted < 0.99*run.Seconds:
		parts = append(parts, fmt.Sprintf("the counted %s of %s ran at %s of the roofline",
			units.Percent(counted/run.Seconds), duration(run.Seconds), units.Percent(run.Efficiency)))
	case run.Seconds > 0 && run.Efficiency > 0:
		parts = append(parts, fmt.Sprintf("measured %s, at %s of the roofline", duration(run.Seconds), units.Percent(run.Efficiency)))
	case run.Seconds > 0:
		parts = append(parts, "measured "+duration(run.Seconds))
	case o.LaunchFreeSeconds > 0 && launchesMatter(o.Seconds, o.LaunchFreeSeconds):
		parts = append(parts, fmt.Sprintf("%s with %s, %s", duration(o.Seconds), floorName(o.LaunchBasis), limit),
			"at best "+duration(o.LaunchFreeSeconds))
	case o.Seconds > 0:
		parts = append(parts, fmt.Sprintf("at best %s, %s", duration(o.Seconds), limit))
	}
	if e := o.Expected; e != nil && run.Seconds == 0 {
		parts = append(parts, fmt.Sprintf("forecast %s with %s", duration(e.Seconds), engineName(e.Engine)))
	}
	return text.Join(" · ", parts...)
}

// timeName calls a time the best possible only when merging launches cannot beat it.
func (o Outcome) timeName() string {
	if launchesMatter(o.Seconds, o.LaunchFreeSeconds) {
		return "best time with a launch for each op"
	}
	return "best possible time"
}

func (o Outcome) launchFreeSentence() string {
	if o.LaunchFreeSeconds == 0 || !launchesMatter(o.Seconds, o.LaunchFreeSeconds) {
		return ""
	}
	return fmt.Sprintf("Without launches, the best possible time for these ops is %s.", duration(o.LaunchFreeSeconds))
}

func (o Outcome) nearestSentence() string {
	r := o.Nearest
	if r == nil {
		return ""
	}
	rate, roof, d := r.MeasuredFLOPsPerSecond, fmt.Sprintf("%s %s roof", r.RoofDType, r.RoofUnit), units.FLOPsPerSecond
	limit := r.RoofFLOPsPerSecond
	if r.ShareOfMemoryRoof > 0 {
		rate, limit, roof, d = r.ShareOfMemoryRoof*r.Bandwidth.BytesPerSecond, r.Bandwidth.BytesPerSecond, "bandwidth", units.BytesPerSecond
	}
	subject := text.Shorten(r.Name, nameWidth)
	if o.Ops > 1 {
		subject = "The nearest to a roof, " + subject + ","
	}
	return fmt.Sprintf("%s reached %s: %s of the %s of %s.",
		subject, units.Format(rate, d), units.Percent(shareOfOneRoof(*r)), roof, units.Format(limit, d))
}

func (o Outcome) hostSentences() []string {
	sentences := []string{
		fmt.Sprintf("Host-bound: the GPU sat idle for %s of the run (%s idle, %s in kernels), so faster kernels would gain little.",
			units.Percent(o.HostBound.Share), duration(o.HostBound.Seconds), duration(o.Run.Seconds)),
		"Look at launch overhead, synchronisation and data loading first; graphs or a larger batch may help.",
	}
	if o.Seconds == 0 {
		return sentences
	}
	return append(sentences,
		fmt.Sprintf("The counted kernels are %s-bound, and ran at %s of their roofs.", o.Bound, units.Percent(o.Run.Efficiency)))
}

// sharesPhrase is such as "memory sets 90% and compute 10%".
func (o Outcome) sharesPhrase() string {
	names := map[roofline.Bound]string{
		roofline.LatencyBound: floorName(o.LaunchBasis), roofline.LinkBound: "the link", roofline.BubbleBound: "the pipeline's bubble",
	}
	parts, verb := make([]string, len(o.Shares)), " sets "
	for i, share := range o.Shares {
		parts[i], verb = cmp.Or(names[share.Bound], string(share.Bound))+verb+units.Percent(share.Share), " "
	}
	if last := len(parts) - 1; last > 0 {
		return strings.Join(parts[:last], ", ") + " and " + parts[last]
	}
	return strings.Join(parts, "")
}

func (o Outcome) runSentence() string {
	run := o.Run
	if run.RatedSeconds == 0 {
		return ""
	}
	subject := "It took"
	if run.RatedBound < o.Seconds*(1-1e-9) {
		subject = fmt.Sprintf("The ops that were timed, which are %s of that, took", units.Percent(run.RatedBound/o.Seconds))
	}
	return fmt.Sprintf("%s %s: %s of the roof, with %s left to win.",
		subject, duration(run.RatedSeconds), units.Percent(run.Efficiency), duration(run.LeftToWin))
}
