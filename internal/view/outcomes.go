package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/base/units"
	"github.com/ridge/ridge/internal/view/table"
	"github.com/ridge/ridge/roofline"
)

const layersHeading = "Speed-up and verdict of each layer"

// addOutcomes shows a workload on each machine and, for a few machines, layer by layer.
func (v *View) addOutcomes(c *roofline.Comparison, top int) {
	if len(c.Ops) == 0 {
		addHardware(&v.Overview, c)
		return
	}
	few := len(c.Machines) <= mostSideBySide
	v.Overview.AddFilled(outcomeTable(c))
	if few {
		addPartNames(&v.Overview, c)
	}
	v.Overview.AddItems(sustainedFacts(c)...)
	explainOutcomes(&v.Overview, c, few)
	v.Overview.AddItems(slices.Concat(outcomeFacts(c, few), c.Workload.Notes)...)
	v.Overview.AddSection("Forecast", forecastTable(c))
	v.Overview.AddItems(mixedEnginesFact(c.Machines)...)

	order := inOrder(len(c.Ops))
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(c.Ops[j].Machines[0].Seconds, c.Ops[i].Machines[0].Seconds) })
	ranked := pick(c.Ops, order)
	shown, hidden := splitTop(ranked, top)
	v.Points = &Points{Name: "Ops", Order: order, All: func() *table.Table { return layerTable(c, ranked, true) }}
	if few && (len(c.Ops) > 1 || c.Ops[0].RateOnly) {
		v.Points.Top.AddSection(layersHeading, layerTable(c, shown, false))
		v.Points.Brief = func() table.Document { return briefLayers(c, ranked, top) }
		v.Points.Top.AddParagraph(leftOutLayers(c.Machines[0], hidden))
		v.Details.AddItems(layerFacts(c, ranked)...)
	}
	formulas := make([]roofline.Result, len(shown))
	for i, op := range shown {
		formulas[i].Op = roofline.Op{Name: op.Name, Count: op.Count, Formula: op.Formula}
		for j, m := range c.Machines[:min(len(c.Machines), mostSideBySide)] {
			if terms := op.Machines[j].Forecast.Terms; terms != "" {
				formulas[i].Forecast.Terms = text.Join(" ", formulas[i].Forecast.Terms, "On "+m.ID+", "+terms+".")
			}
		}
	}
	addFormulas(&v.Details, formulas)
	if sweep := c.Machines[0].Sweep; sweep != nil {
		v.Sweep = &Sweep{sweep.Parameter, comparedSweepTable(c)}
	}
}

func leftOutLayers(first roofline.ComparedMachine, hidden []roofline.ComparedOp) string {
	if len(hidden) == 0 {
		return ""
	}
	share := 0.0
	for _, op := range hidden {
		if !op.RateOnly {
			share += op.Machines[0].Seconds / first.Seconds
		}
	}
	return leftOutRows(len(hidden), share, " on "+first.ID)
}

// comparedSweepTable has a row for each machine at each value.
func comparedSweepTable(c *roofline.Comparison) *table.Table {
	first, items := c.Machines[0].Sweep, ItemsName(c.Workload)
	t := &table.Table{Columns: []table.Column{
		{Title: first.Parameter, Key: first.Parameter}, {Title: "Machine", Key: "id"}, {Title: "Best time", Key: "seconds"},
		{Title: "Speed-up", Key: "speedup"},
		{Title: "Verdict", Key: "bound"}, {Title: items + "/s", Key: items + "_per_second"}, {Title: "Fits", Key: "fits"},
		{Title: "Forecast", Key: "forecast_seconds"},
	}}
	for i, step := range first.Steps {
		for _, m := range c.Machines {
			total, gain := m.Sweep.Steps[i].Total, table.Unknown
			if total.Seconds > 0 {
				gain = table.Known(step.Total.Seconds/total.Seconds, speedup)
			}
			t.Add(table.Whole(step.Value), table.Text(m.ID), table.Quantity(total.Seconds, units.Seconds), gain, table.Text(string(total.Bound)),
				table.Known(total.TokensPerSecond+total.SamplesPerSecond, itemRate), fitsCell(total.Fits), timeCell(forecastSeconds(total.Forecast)))
		}
	}
	t.Labels, t.Spare = 2, []string{items + "/s"}
	return t
}

// uncomparedFact says how much of the workload is in none of the times.
func uncomparedFact(u roofline.Uncounted) []string {
	const lead = "Uncounted, and in none of these times: "
	switch {
	case u.Ops == 0:
		return nil
	case u.MeasuredShare == 0:
		return []string{lead + text.Count(u.Ops, "op") + "."}
	}
	return []string{fmt.Sprintf("%s%s with %s of the measured time.", lead, text.Count(u.Ops, "row"), units.Percent(u.MeasuredShare))}
}

func outcomeTable(c *roofline.Comparison) *table.Table {
	t := table.Titled("Machine", "Best time", "No launches", "Speed-up", "Sustained", "Verdict", "Fits", ItemsName(c.Workload)+"/s",
		"Energy*", "Cost*")
	for _, m := range c.Machines {
		fits := fitsCell(m.Fits)
		if needsMore(c, m) {
			fits.Shown = fmt.Sprintf("needs %d", m.FewestDevices)
		}
		verdict := string(m.Bound)
		if m.FLOPsPerSecond == 0 {
			verdict = "no peak"
		}
		launchFree := table.Unknown
		if len(c.Machines) > mostSideBySide && slices.ContainsFunc(c.Machines, paysForLaunches) {
			launchFree = table.Quantity(m.LaunchFreeSeconds, units.Seconds)
		}
		t.Add(table.Text(m.ID), table.Quantity(m.Seconds, units.Seconds), launchFree, speedupCell(c, m, m.Speedup),
			speedupCell(c, m, m.SustainedSpeedup),
			table.Text(verdict), fits, table.Known(m.TokensPerSecond+m.SamplesPerSecond, itemRate),
			table.Quantity(m.EstimatedJoules, units.Joules), table.Quantity(m.EstimatedUSD*1e6, units.Dollars))
	}
	t.Spare = []string{"Energy*", "Cost*", ItemsName(c.Workload) + "/s", "No launches"}
	return t
}

// needsMore is false where another split of the same devices would do.
func needsMore(c *roofline.Comparison, m roofline.ComparedMachine) bool {
	return m.FewestDevices > max(c.Workload.Devices, 1)
}

// speedupCell puts in parentheses a ratio that no run can show, since one of its two machines cannot hold the workload.
func speedupCell(c *roofline.Comparison, m roofline.ComparedMachine, ratio float64) table.Cell {
	cell := table.Known(ratio, speedup)
	if ratio > 0 && (!canRun(m) || !canRun(c.Machines[0])) {
		cell.Shown = "(" + cell.Shown + ")"
	}
	return cell
}

func paysForLaunches(m roofline.ComparedMachine) bool {
	return m.LaunchFreeSeconds > 0 && launchesMatter(m.Seconds, m.LaunchFreeSeconds)
}

func explainOutcomes(d *table.Document, c *roofline.Comparison, few bool) {
	if i := slices.IndexFunc(c.Machines, paysForLaunches); i >= 0 && !few {
		d.AddItems(fmt.Sprintf("\"Best time\" has %s for each op.", floorName(c.Machines[i].Machine.LaunchBasis)))
		d.ExplainColumn("No launches", "\"No launches\" is the best time without it.")
	}
	d.ExplainColumn("Sustained", "\"Sustained\" is the speed-up by rates that others measured, with the same kind of test on each machine.")
	d.ExplainColumn("Energy*", fmt.Sprintf("Energy* is an estimate for one %s, from the chip's TDP or watts=.", itemName(c.Workload)))
	d.ExplainColumn("Cost*", fmt.Sprintf("Cost* is an estimate for a million %s, from hourly=, or else the chip's price or price= "+
		"spread over three years of full use.", ItemsName(c.Workload)))
}

func outcomeFacts(c *roofline.Comparison, few bool) []string {
	facts := uncomparedFact(c.Uncounted)
	some := func(has func(roofline.ComparedMachine) bool) bool { return slices.ContainsFunc(c.Machines, has) }
	for _, m := range c.Machines {
		if few && paysForLaunches(m) {
			facts = append(facts, fmt.Sprintf("%s's time has %s for each op. Without launches, its best possible time is %s.",
				m.ID, floorName(m.Machine.LaunchBasis), duration(m.LaunchFreeSeconds)))
		}
	}
	if bytes := c.Workload.Footprint.Bytes(); bytes > 0 {
		fact := fmt.Sprintf("Each device must hold %s.", units.Capacity(bytes))
		if some(func(m roofline.ComparedMachine) bool { return m.Tiers != nil }) {
			fact = fmt.Sprintf("Each device must hold %s, less what its host does.", units.Capacity(bytes))
		}
		if some(func(m roofline.ComparedMachine) bool { return !canRun(m) }) {
			fact += " A speed-up in parentheses is as if it fitted."
		}
		if some(func(m roofline.ComparedMachine) bool { return needsMore(c, m) }) {
			fact += " \"needs N\" means that it does not fit, and N devices would hold it in the right split."
		}
		if some(func(m roofline.ComparedMachine) bool { return m.Fits == nil }) {
			fact += " Where the capacity is unknown, capacity= gives it."
		}
		facts = append(facts, fact)
	}
	for _, m := range c.Machines {
		if few && len(m.Tiers) == 2 {
			facts = append(facts, fmt.Sprintf("%s holds %s on the device, for %s of the time, and %s on the host, for %s.", m.ID,
				units.Capacity(m.Tiers[0].HeldBytes), units.Percent(m.Tiers[0].Seconds/m.Seconds),
				units.Capacity(m.Tiers[1].HeldBytes), units.Percent(m.Tiers[1].Seconds/m.Seconds)))
		}
		if m.Run != nil {
			facts = append(facts, m.ID+": "+runFact(m.Run, c.Workload))
		}
		if few && m.Scaling != nil {
			facts = append(facts, m.ID+": "+scalingFact(m.Scaling, m.Machine.Host != nil))
		}
	}
	return facts
}

// layerTable has the first machine's time and the others' speed-ups. With room, as on a page, each
// verdict has a column of its own.
func layerTable(c *roofline.Comparison, ops []roofline.ComparedOp, roomy bool) *table.Table {
	machines := c.Machines[:min(len(c.Machines), MostNamed)]
	titles := []string{"Op", "Count", intensityColumn.title}
	if roomy {
		titles[2] = intensityColumn.longTitle
	}
	for i, m := range machines {
		if roomy {
			titles = append(titles, map[bool]string{true: "Time on ", false: "Speed-up on "}[i == 0]+m.ID, "Verdict on "+m.ID)
		} else {
			titles = append(titles, m.ID)
		}
	}
	t := table.Titled(titles...)
	widths := slices.Repeat([]int{7}, len(machines)) // so that the verdicts beside the numbers line up
	gaps := slices.Repeat([]string{" "}, len(machines))
	for _, op := range ops {
		for i := 1; i < len(machines); i++ {
			if units.IsSlower(op.Machines[i].Speedup) {
				gaps[i] = ", " // "7× slower memory" would say something else
			}
			widths[i] = max(widths[i], text.Width(speedup(op.Machines[i].Speedup)))
		}
	}
	for _, op := range ops {
		row := []table.Cell{table.Text(op.Name), table.Whole(op.Count), table.Known(op.Intensity, units.Number)}
		for i, outcome := range op.Machines[:len(machines)] {
			cell := table.Known(outcome.Speedup, speedup)
			if op.Machines[0].Bound == "" { // a transfer that the first machine does not make
				cell = timeCell(outcome.Seconds)
			}
			if i == 0 {
				cell = timeCell(outcome.Seconds)
			}
			if roomy {
				row = append(row, cell, table.Text(string(outcome.Bound)))
			} else {
				row = append(row, table.Text(text.Join(gaps[i], fmt.Sprintf("%*s", widths[i], cell.Shown), string(outcome.Bound))))
			}
		}
		t.Add(row...)
	}
	t.Spare = []string{"Count", "FLOP/B"}
	if roomy {
		t.Columns = speedupsFirst(t.Columns)
		for i, row := range t.Rows {
			t.Rows[i] = speedupsFirst(row)
		}
	}
	return t
}

// speedupsFirst reorders a row of a roomy layerTable, since a narrow page shows only its first few columns.
func speedupsFirst[T any](row []T) []T {
	name, counts, first, others := row[:1], row[1:3], row[3:5], row[5:]
	return slices.Concat(name, others, first, counts)
}

// layerFacts names, for each machine, the layers whose verdict flips.
func layerFacts(c *roofline.Comparison, ops []roofline.ComparedOp) []string {
	var facts []string
	for i, m := range c.Machines[1:] {
		var flips []string
		flipped := map[string][]string{}
		for _, op := range ops {
			before, after := op.Machines[0], op.Machines[i+1]
			if before.Bound == "" || after.Bound == "" {
				continue
			}
			if flip := fmt.Sprintf("from %s-bound to %s-bound", before.Bound, after.Bound); before.Bound != after.Bound {
				if flipped[flip] == nil {
					flips = append(flips, flip)
				}
				flipped[flip] = append(flipped[flip], op.Name)
			}
		}
		for _, flip := range flips {
			facts = append(facts, fmt.Sprintf("On %s, these flip %s: %s.", m.ID, flip, someNames(flipped[flip])))
		}
		if len(flips) == 0 {
			facts = append(facts, fmt.Sprintf("On %s, no verdict flips.", m.ID))
		}
	}
	return facts
}
