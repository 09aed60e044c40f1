package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/view/table"
	"github.com/ridge/ridge/roofline"
)

// smallShare is the part of the time under which a terminal sums rows into one.
const smallShare = 0.01

// mixedBound is the verdict of a sum of rows that have different ones.
const mixedBound roofline.Bound = "mixed"

// splitSmall takes out the smallest rows that together stay under smallShare. It takes none when all rows are asked
// for, or when some of the others must be left out anyway. A row whose share is 0 is unknown, and not small.
func splitSmall[T any](rows []T, top int, share func(T) float64) (large, small []T) {
	order := inOrder(len(rows))
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(cmp.Compare(share(rows[i]), share(rows[j])), j-i) })
	isSmall, sum := make([]bool, len(rows)), 0.0
	for _, i := range order {
		sum += share(rows[i])
		isSmall[i] = share(rows[i]) > 0 && sum < smallShare
	}
	for i, row := range rows {
		if isSmall[i] {
			small = append(small, row)
		} else {
			large = append(large, row)
		}
	}
	if len(small) < 2 || len(large) >= top {
		return nil, nil
	}
	return large, small
}

func smallName(rows int, noun string) string { return text.Count(rows, "small "+noun) }

func smallLegend(rows int, noun, where string) string {
	return fmt.Sprintf("The %s together take under %g%% of the time%s; --top 0 lists them.", smallName(rows, noun), 100*smallShare, where)
}

// briefOps is the table of ops with the small ones in one row. It is empty when there are none.
func briefOps(a *roofline.Analysis, ranked []*roofline.Result, top int) (d table.Document) {
	large, small := splitSmall(ranked, top, func(r *roofline.Result) float64 {
		switch {
		case r.AboveRoof || r.RateOnly:
			return 0
		case r.MeasuredSeconds > 0: // an op that was run may be small only by its bound
			return max(r.Share, r.MeasuredSeconds/a.Total.MeasuredSeconds)
		}
		return r.Share
	})
	if small == nil {
		return d
	}
	shown := make([]roofline.Result, len(large))
	for i, r := range large {
		shown[i] = *r
	}
	sum := sumOfSmall(small)
	sum.Name = smallName(len(small), RowNoun(a))
	d.AddFilled(topTable(a, append(shown, sum)))
	d.AddParagraph(text.Join(" ", smallLegend(len(small), RowNoun(a), ""), groupLegend(a), opLegend(shown)))
	return d
}

// sumOfSmall has only what adds up over unlike ops, and no time that only some of them have.
func sumOfSmall(ops []*roofline.Result) roofline.Result {
	all := roofline.Result{Bound: ops[0].Bound}
	for _, r := range ops {
		all = all.Plus(*r)
		all.BytesUnknown = all.BytesUnknown || r.Link != ops[0].Link // bytes over a link are not bytes of memory
		if r.Bound != all.Bound {
			all.Bound = mixedBound
		}
	}
	if all.Uncounted {
		all.Seconds, all.Forecast.Seconds = 0, 0
	}
	all.Uncounted, all.Efficiency, all.MeasuredFLOPsPerSecond, all.MeasuredBytesPerSecond = false, 0, 0, 0
	if slices.ContainsFunc(ops, func(r *roofline.Result) bool { return r.MeasuredSeconds == 0 }) {
		all.MeasuredSeconds = 0
	}
	return all
}

// briefLayers is briefOps for a comparison, where an op must be small on every machine.
func briefLayers(c *roofline.Comparison, ranked []roofline.ComparedOp, top int) (d table.Document) {
	large, small := splitSmall(ranked, top, func(op roofline.ComparedOp) (share float64) {
		for i, m := range c.Machines {
			if op.RateOnly || op.Machines[i].Seconds == 0 {
				return 0
			}
			share = max(share, op.Machines[i].Seconds/m.Seconds)
		}
		return share
	})
	if small == nil {
		return d
	}
	sum := small[0]
	for _, op := range small[1:] {
		sum = sum.Plus(op)
	}
	sum.Name, sum.Intensity = smallName(len(small), "op"), 0
	for i := range sum.Machines {
		sum.Machines[i].Speedup = sum.Machines[0].Seconds / sum.Machines[i].Seconds
		if slices.ContainsFunc(small, func(op roofline.ComparedOp) bool { return op.Machines[i].Bound != small[0].Machines[i].Bound }) {
			sum.Machines[i].Bound = mixedBound
		}
	}
	d.AddSection(layersHeading, layerTable(c, append(large, sum), false))
	d.AddParagraph(smallLegend(len(small), "op", " on each machine"))
	return d
}
