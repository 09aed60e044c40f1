package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/base/units"
	"github.com/ridge/ridge/internal/view/table"
	"github.com/ridge/ridge/roofline"
)

// opColumn is a column of the table of ops. A page has room for the long title, where there is one.
type opColumn struct {
	title, longTitle string
	cell             func(roofline.Result) table.Cell
}

func timeCell(seconds float64) table.Cell { return table.Quantity(seconds, units.Seconds) }

var (
	nameColumn  = opColumn{"Op", "", func(r roofline.Result) table.Cell { return table.Text(r.Name) }}
	countColumn = opColumn{"Count", "", func(r roofline.Result) table.Cell { return table.Whole(r.Count) }}
	flopsColumn = opColumn{"FLOPs", "", func(r roofline.Result) table.Cell {
		return countCell(r.FLOPs, !r.FLOPsUnknown && !r.RateOnly, units.Count)
	}}
	bytesColumn = opColumn{"Bytes", "", func(r roofline.Result) table.Cell {
		return countCell(r.Bytes, !r.BytesUnknown && !r.RateOnly, units.Bytes)
	}}
	intensityColumn = opColumn{"FLOP/B", "FLOP/byte", func(r roofline.Result) table.Cell { return table.Known(r.Intensity, units.Number) }}
	verdictColumn   = opColumn{"Verdict", "", verdictCell}
	spelledColumn   = opColumn{"Verdict", "", spelledVerdictCell}
	boundColumn     = opColumn{"Best time", "", func(r roofline.Result) table.Cell { return timeCell(r.Seconds) }}
	forecastColumn  = opColumn{"Forecast", "", func(r roofline.Result) table.Cell { return timeCell(r.Forecast.Seconds) }}
	shareColumn     = opColumn{"Share", "", func(r roofline.Result) table.Cell { return table.Known(r.Share, units.Percent) }}
	crossoverColumn = opColumn{"Turns at", "Compute-bound from batch", crossoverCell}
	measuredColumn  = opColumn{"Measured", "", func(r roofline.Result) table.Cell { return timeCell(r.MeasuredSeconds) }}
	roofColumn      = opColumn{"Of roof", "Of its roof", efficiencyCell}
	reachedColumn   = opColumn{"Reached", "", reachedCell}
	rateColumn      = opColumn{"Rate", "", rateCell}
	leftColumn      = opColumn{"To win", "", func(r roofline.Result) table.Cell { return timeCell(r.SecondsToWin()) }}
)

// allColumns start with the answer, since a narrow page shows only the first few.
var allColumns = []opColumn{
	nameColumn, leftColumn, spelledColumn, shareColumn, measuredColumn, roofColumn, boundColumn, forecastColumn,
	intensityColumn, rateColumn, countColumn, flopsColumn, bytesColumn, crossoverColumn,
}

// topTable has the columns that matter for this kind of workload.
func topTable(a *roofline.Analysis, ops []roofline.Result) *table.Table {
	columns := []opColumn{nameColumn, countColumn, flopsColumn, bytesColumn, intensityColumn, verdictColumn, boundColumn}
	spare := []opColumn{flopsColumn, bytesColumn, countColumn, crossoverColumn, intensityColumn}
	if len(a.Ops) == 1 {
		spare = slices.Insert(spare, 0, shareColumn)
	}
	run := []opColumn{measuredColumn, roofColumn}
	if slices.ContainsFunc(ops, func(r roofline.Result) bool { return r.RateOnly || hasOneRate(r) }) {
		run = []opColumn{measuredColumn, reachedColumn, roofColumn}
	}
	switch {
	case !a.Workload.Profiled && a.Total.MeasuredSeconds == 0:
		columns = append(columns, shareColumn, forecastColumn, crossoverColumn)
	case a.Workload.Profiled && slices.ContainsFunc(ops, func(r roofline.Result) bool { return r.Seconds > 0 }):
		columns, spare = slices.Concat(columns, run, []opColumn{leftColumn}), append(spare, boundColumn)
	default:
		columns = append(columns, run...)
	}
	t := opTable(ops, groupColumns(a, columns), false)
	for _, column := range spare {
		t.Spare = append(t.Spare, column.title)
	}
	return t
}

func opTable(ops []roofline.Result, columns []opColumn, longTitles bool) *table.Table {
	t := &table.Table{Rows: make([][]table.Cell, len(ops))}
	for _, column := range columns {
		if longTitles {
			column.title = cmp.Or(column.longTitle, column.title)
		}
		t.Columns = append(t.Columns, table.Column{Title: column.title})
		for i, r := range ops {
			t.Rows[i] = append(t.Rows[i], column.cell(r))
		}
	}
	return t
}

func spelledVerdictCell(r roofline.Result) table.Cell {
	verdict := cmp.Or(string(r.Bound), "uncounted")
	switch {
	case r.AboveRoof:
		verdict += ", above its roof"
	case r.Marginal:
		verdict += ", marginal"
	}
	return table.Text(verdict)
}

func rateCell(r roofline.Result) table.Cell {
	if r.FLOPsUnknown {
		return table.Quantity(r.MeasuredBytesPerSecond, units.BytesPerSecond)
	}
	return table.Quantity(r.MeasuredFLOPsPerSecond, units.FLOPsPerSecond)
}

func verdictCell(r roofline.Result) table.Cell {
	verdict := cmp.Or(string(r.Bound), "uncounted")
	if r.Marginal {
		verdict += "?"
	}
	return table.Text(verdict)
}

func crossoverCell(r roofline.Result) table.Cell {
	if r.NeverComputeBound {
		return table.Number("never", math.MaxFloat64) // so that it sorts last
	}
	return table.Known(float64(r.CrossoverBatch), units.Exact)
}

// hasOneRate reports a timed op with FLOPs or bytes, but not both.
func hasOneRate(r roofline.Result) bool {
	return r.Uncounted && r.MeasuredFLOPsPerSecond+r.MeasuredBytesPerSecond > 0
}

// reachedCell is the rate that is nearer its roof. A table of rates gave FLOP/s, and gets them back.
func reachedCell(r roofline.Result) table.Cell {
	if r.MeasuredFLOPsPerSecond > 0 && (r.RateOnly || r.ShareOfComputeRoof >= r.ShareOfMemoryRoof) {
		return table.Quantity(r.MeasuredFLOPsPerSecond, units.FLOPsPerSecond)
	}
	return table.Quantity(r.MeasuredBytesPerSecond, units.BytesPerSecond)
}

func efficiencyCell(r roofline.Result) table.Cell {
	cell := table.Known(r.Efficiency, units.Percent)
	if hasOneRate(r) {
		cell = table.Known(shareOfOneRoof(r), units.Percent)
	}
	if r.AboveRoof {
		cell.Shown = "!" + cell.Shown
	}
	return cell
}

func leftOut(hidden []*roofline.Result) string {
	if len(hidden) == 0 {
		return ""
	}
	share := 0.0
	for _, r := range hidden {
		share += r.Share
	}
	return leftOutRows(len(hidden), share, "")
}

// leftOutRows has no share to give for rows without times.
func leftOutRows(rows int, share float64, where string) string {
	if share == 0 {
		return fmt.Sprintf("Left out: %s; --top 0 shows all.", text.Count(rows, "row"))
	}
	return fmt.Sprintf("Left out: %s with %s of the time%s; --top 0 shows all.", text.Count(rows, "row"), units.Percent(share), where)
}

// opLegend explains only the marks that the table has.
func opLegend(ops []roofline.Result) string {
	var legend []string
	for _, mark := range []struct {
		meaning string
		on      func(roofline.Result) bool
	}{
		{
			"\"Turns at\" is the batch from which an op is compute-bound.", func(r roofline.Result) bool {
				return len(ops) > 1 && r.CrossoverBatch > 0 && r.MeasuredSeconds == 0
			},
		},
		{"\"?\" marks a marginal verdict.", func(r roofline.Result) bool { return len(ops) > 1 && r.Marginal }},
		{"An uncounted op's share is of the only roof that applies, since it lacks one count; it may be nearer the other.",
			func(r roofline.Result) bool {
				return r.Uncounted && shareOfOneRoof(r) > 0
			}},
		{"\"!\" marks an op above its roof.", func(r roofline.Result) bool { return r.AboveRoof }},
	} {
		if slices.ContainsFunc(ops, mark.on) {
			legend = append(legend, mark.meaning)
		}
	}
	return text.Join(" ", legend...)
}

// opData is every op, in input order, for CSV.
func opData(ops []roofline.Result) *table.Table {
	t := &table.Table{}
	for _, key := range []string{
		"name", "kind", "count", "dtype", "flops", "matmul_flops", "bytes", "intensity", "ridge", "bound", "marginal",
		"seconds", "share", "crossover_batch", "measured_seconds", "efficiency", "above_roof",
		"measured_flops_per_second", "measured_bytes_per_second", "share_of_compute_roof", "share_of_memory_roof",
		"bytes_read", "bytes_written", "forecast_seconds", "on_host",
	} {
		t.Columns = append(t.Columns, table.Column{Key: key})
	}
	// CSV prints a cell's full value, so none is worded for people.
	count := func(value float64, known bool) table.Cell {
		if !known {
			return table.Unknown
		}
		return table.Number("", value)
	}
	number := func(value float64) table.Cell { return count(value, value != 0) }
	for _, r := range ops {
		hasFLOPs, hasMix := !r.FLOPsUnknown && !r.RateOnly, r.Mix != roofline.Mix{} && !r.RateOnly
		t.Add(table.Text(r.Name), table.Text(r.Kind), table.Whole(r.Count), table.Text(string(r.DType)),
			count(r.FLOPs, hasFLOPs), count(r.MatmulFLOPs, hasFLOPs), count(r.Bytes, !r.BytesUnknown && !r.RateOnly),
			number(r.Intensity), number(r.Ridge), table.Text(string(r.Bound)), table.Text(fmt.Sprint(r.Marginal)),
			number(r.Seconds), number(r.Share), number(float64(r.CrossoverBatch)), number(r.MeasuredSeconds), number(r.Efficiency),
			table.Text(fmt.Sprint(r.AboveRoof)),
			number(r.MeasuredFLOPsPerSecond), number(r.MeasuredBytesPerSecond), number(r.ShareOfComputeRoof), number(r.ShareOfMemoryRoof),
			count(r.BytesRead, hasMix), count(r.BytesWritten, hasMix), number(r.Forecast.Seconds), table.Text(fmt.Sprint(r.OnHost)))
	}
	return t
}
