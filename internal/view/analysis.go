package view

import (
	"cmp"
	"math"
	"slices"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/base/units"
	"github.com/ridge/ridge/internal/view/table"
	"github.com/ridge/ridge/roofline"
)

// Analysis is the view of a workload on a machine. Its tables have their top rows, or all for 0.
func Analysis(a *roofline.Analysis, top int) *View {
	folded := fold(nameTiers(a))
	order := rank(folded)
	rankedOps := pointTo(folded.Ops, order)
	topOrder, _ := splitTop(order, top)
	shownOps := pick(folded.Ops, topOrder)
	ranked, shown := rankedOps, shownOps
	if Grouped(a) {
		folded = groupRows(a)
		order = rank(folded)
		topOrder, _ = splitTop(order, top)
		ranked, shown = pointTo(folded.Ops, order), pick(folded.Ops, topOrder)
	}
	hidden := ranked[len(shown):]
	v := &View{
		Title: workloadTitle(&a.Workload) + " on " + machineTitle(a.Machine), Settings: SettingsOf(&a.Workload), Verdict: outcomeOf(a),
		Points: &Points{
			Name: capitalized(RowNoun(a)) + "s", Order: order,
			All: func() *table.Table { return opTable(pick(folded.Ops, order), groupColumns(a, allColumns), true) },
		},
		Advice: a.Advice, Hints: analysisHints(ranked, a.Advice), Caveats: a.Warnings,
		Data:     func() *table.Table { return opData(a.Ops) },
		Analysis: folded,
	}
	if Grouped(a) {
		v.Data = func() *table.Table { return opData(folded.Ops) }
	}
	v.Fit, v.Lead = fitSentence(a), []string{baselineSentence(a), bestAdvice(a, ranked)}
	v.Points.Brief = func() table.Document { return briefOps(a, ranked, top) }
	v.Points.Top.AddFilled(topTable(a, shown))
	v.Points.Top.AddParagraph(text.Join(" ", leftOut(hidden), groupLegend(a), opLegend(shown)))

	v.Overview.AddFilled(tierTable(a))
	v.Details.AddFilled(levelTable(shown))
	v.Details.AddItems(analysisFacts(a, rankedOps)...)
	addFormulas(&v.Details, shownOps)
	v.Details.AddSection("Copies, which are in no total", copyTable(a.Workload.Copies))
	if a.Baseline != nil {
		addBaseline(&v.Baseline, a, top)
	}
	if a.Sweep != nil {
		v.Sweep = SweepOf(a.Sweep, &a.Workload)
	}
	return v
}

// rank orders a profile by the time left to win, rows of rates from the furthest under its roof, and
// a model by share of time.
func rank(a *roofline.Analysis) []int {
	keys := make([][3]float64, len(a.Ops))
	for i := range a.Ops {
		r := &a.Ops[i]
		if keys[i] = [3]float64{-r.Seconds}; a.Workload.Profiled {
			keys[i] = [3]float64{-r.SecondsToWin(), -r.MeasuredSeconds, cmp.Or(r.Efficiency, math.Inf(1))}
		}
	}
	order := inOrder(len(a.Ops))
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(slices.Compare(keys[i][:], keys[j][:]), i-j) })
	return order
}

// pointTo is pick without the copies, which for a large table are most of the memory.
func pointTo(ops []roofline.Result, order []int) []*roofline.Result {
	pointers := make([]*roofline.Result, len(order))
	for i, index := range order {
		pointers[i] = &ops[index]
	}
	return pointers
}

// Subtitle is the settings and the verdict in one line, for under a figure's title.
func (v *View) Subtitle() string {
	parts := []string{v.Settings.String()}
	if outcome, ok := v.Verdict.(Outcome); ok {
		parts = append(parts, outcome.Brief())
	}
	if a := v.Analysis; a != nil && a.Baseline != nil && a.Baseline.Speedup > 0 {
		parts = append(parts, units.Speedup(a.Baseline.Speedup, text.Shorten(a.Baseline.Name, nameWidth)))
	}
	return text.Join(" · ", parts...)
}
