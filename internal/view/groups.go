package view

import (
	"cmp"
	"slices"

	"github.com/ridge/ridge/roofline"
)

// Grouped reports an analysis whose rows and points are its groups.
func Grouped(a *roofline.Analysis) bool { return len(a.Groups) > 0 }

// RowNoun says what a row of an analysis is.
func RowNoun(a *roofline.Analysis) string {
	if Grouped(a) {
		return "group"
	}
	return "op"
}

// groupRows returns the analysis with a row for each group in place of its ops, for showing.
func groupRows(a *roofline.Analysis) *roofline.Analysis {
	members := map[string][]roofline.Result{}
	for _, r := range a.Ops {
		members[r.Group] = append(members[r.Group], r)
	}
	grouped := *a
	grouped.Ops = make([]roofline.Result, len(a.Groups))
	for i, group := range a.Groups {
		grouped.Ops[i] = groupRow(group, members[group.Name])
	}
	return &grouped
}

// groupRow has the group's totals, and the roofs of the op that has the most FLOPs.
func groupRow(g roofline.Group, ops []roofline.Result) roofline.Result {
	var busiest roofline.Result
	if len(ops) > 0 {
		busiest = slices.MaxFunc(ops, func(a, b roofline.Result) int { return cmp.Compare(a.FLOPs, b.FLOPs) })
	}
	row := roofline.Result{
		Op:        roofline.Op{Name: g.Name, RateOnly: busiest.RateOnly},
		RoofDType: busiest.RoofDType, RoofUnit: busiest.RoofUnit, RoofFLOPsPerSecond: busiest.RoofFLOPsPerSecond, Bandwidth: busiest.Bandwidth,
	}
	for _, r := range ops {
		row = row.Plus(r)
	}
	switch {
	case len(ops) == 1:
		row = ops[0]
		row.Name, row.Formula, row.Forecast.Terms, row.CrossoverBatch, row.NeverComputeBound = g.Name, "", "", 0, false
		return row
	case row.RateOnly:
		row.MeasuredFLOPsPerSecond, row.MeasuredBytesPerSecond, row.Bound = row.FLOPs, row.Bytes, g.Bound
		if row.Bytes > 0 {
			row.Intensity = row.FLOPs / row.Bytes
		}
		return row
	case len(ops) > 0 && !slices.ContainsFunc(ops, func(r roofline.Result) bool { return r.Link == "" }):
		row.Link, row.Bound = busiest.Link, g.Bound
		return row
	}
	row.FLOPs, row.MatmulFLOPs, row.Bytes, row.Mix, row.CacheBytes = g.FLOPs, g.MatmulFLOPs, g.Bytes, g.Mix, nil
	row.FLOPsUnknown, row.BytesUnknown, row.Uncounted = g.FLOPsUnknown, g.BytesUnknown, g.FLOPsUnknown || g.BytesUnknown
	row.Intensity, row.Bound, row.Efficiency = g.Intensity, g.Bound, g.Efficiency
	row.AboveRoof = row.AboveRoof && g.Efficiency > 1
	row.Marginal = !slices.ContainsFunc(ops, func(r roofline.Result) bool { return !r.Marginal && r.Seconds > 0 }) && row.Seconds > 0
	return row
}

// groupLegend explains the rows of a grouped table.
func groupLegend(a *roofline.Analysis) string {
	if !Grouped(a) {
		return ""
	}
	legend := "A group's count is its op calls, and its verdict is the one that covers most of its best time."
	if slices.ContainsFunc(a.Groups, func(g roofline.Group) bool { return g.UncountedOps > 0 && g.Seconds > 0 }) {
		legend += " Uncounted ops are only in a group's count and its measured time."
	}
	return legend
}

// groupColumns heads the names with what the ops are grouped by, and leaves out what only an op has.
func groupColumns(a *roofline.Analysis, columns []opColumn) []opColumn {
	if !Grouped(a) {
		return columns
	}
	columns = slices.DeleteFunc(slices.Clone(columns), func(c opColumn) bool { return c.title == crossoverColumn.title })
	columns[0].title = capitalized(cmp.Or(a.Workload.GroupedBy, "group"))
	return columns
}
