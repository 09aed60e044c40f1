package plots

import (
	"cmp"
	"errors"
	"slices"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/base/units"
	"github.com/ridge/ridge/internal/view"
	"github.com/ridge/ridge/internal/view/draw/chart"
	"github.com/ridge/ridge/internal/view/draw/scene"
	"github.com/ridge/ridge/roofline"
)

const (
	// A figure has so many bars for each inch of its width, which keeps it on one page.
	barsPerInch = 4
	// With more machines, the ops' forecasts would hide the roofs.
	mostForecast = 2
	// An op with over this share of time is joined to itself on the first machine.
	leastJoinedShare = 0.02
)

// Comparison draws the machines' rooflines overlaid. With a workload, its ops lie on each roofline,
// and a second panel stacks each machine's time by verdict.
func Comparison(comparison *roofline.Comparison, options Options) (*Figure, error) {
	d, err := newDrawing(options)
	if err != nil {
		return nil, err
	}
	if comparison == nil || len(comparison.Machines) == 0 {
		return nil, errors.New("the comparison has no machine to draw")
	}
	standard := *comparison
	standard.Machines = slices.Clone(comparison.Machines)
	for i, compared := range standard.Machines {
		if standard.Machines[i].Machine, err = checked(compared.Machine); err != nil {
			return nil, err
		}
	}
	if err := view.CheckComparison(&standard); err != nil {
		return nil, err
	}
	v := view.Comparison(&standard, 1)
	comparison = v.Comparison
	all := make([]roofs, len(comparison.Machines))
	for i, compared := range comparison.Machines {
		m := compared.Machine
		d.noteHost(m)
		all[i] = roofs{machine: m, memory: m.MemoryRoof(comparison.Level), compute: m.ComputeRoof(cmp.Or(comparison.DType, roofline.FP32), "")}
	}
	names := machineNames(all)
	d.Title = overlayTitle(names)
	if w := comparison.Workload; w != nil {
		d.Title, d.Subtitle = workloadName(w)+" on "+text.Count(len(names), "machine"), v.Subtitle()
		if len(names) == 2 {
			d.Title = workloadName(w) + ": " + overlayTitle(names)
		}
		d.drawComparedOps(comparison, all)
		if race, ok := v.Verdict.(view.Race); ok && race.Machines[0].Seconds > 0 {
			d.Panels = append(d.Panels, d.timeByVerdict(race, names))
		}
	}
	d.drawOverlay(all, names, slowNodes(comparison)...)
	return d.finish()
}

// slowNodes returns the nodes to feature in a fleet's figure: the first, and then the slowest.
func slowNodes(c *roofline.Comparison) []int {
	if c.Fleet == nil || c.Workload != nil {
		return nil
	}
	nodes := []int{0}
	for _, slow := range c.Fleet.Slow {
		i := slices.IndexFunc(c.Machines, func(m roofline.ComparedMachine) bool { return m.ID == slow.ID })
		if i >= 0 && !slices.Contains(nodes, i) {
			nodes = append(nodes, i)
		}
	}
	return nodes
}

// drawComparedOps puts the ops on the first few machines, and names them on the first alone.
func (d *drawing) drawComparedOps(c *roofline.Comparison, all []roofs) {
	series := make([][]point, min(len(all), len(d.theme.Series)))
	for i := range series {
		ops := make([]roofline.Result, len(c.Ops))
		for j, op := range c.Ops {
			outcome := op.Machines[i]
			ops[j] = roofline.Result{
				Op: roofline.Op{Name: op.Name, Kind: op.Kind, FLOPs: op.FLOPs, Link: op.Link}, Intensity: op.Intensity, Bound: outcome.Bound,
			}
			if op.RateOnly { // a point is drawn at FLOPs over seconds
				ops[j].FLOPs, ops[j].Seconds = outcome.FLOPsPerSecond, 1
			} else if total := c.Machines[i].Seconds; total > 0 {
				ops[j].Seconds, ops[j].Share, ops[j].Forecast = outcome.Seconds, outcome.Seconds/total, outcome.Forecast
			}
		}
		var undrawn []roofline.Result
		if series[i], undrawn = gather(ops); i == 0 {
			d.noteUndrawn("", "the first machine's time", "op", undrawn)
		}
	}
	sizes := d.newSizer(series...)
	for i, points := range series {
		l := look{series: i, labelled: i == 0, crowded: len(series) > mostForecast, sizer: sizes}
		l.color, l.shape = d.theme.Nth(i)
		d.drawPoints(points, all[i].memory.BytesPerSecond, l)
		for _, p := range points {
			if first := c.Ops[p.ops[0]]; i > 0 && p.share > leastJoinedShare && chart.Drawable(first.FLOPs/first.Machines[0].Seconds) {
				d.tie(p.at, first.FLOPs/first.Machines[0].Seconds)
			}
		}
	}
	if len(d.Marks) > 0 {
		explain(&d.shapes, chart.Entry{Text: "bound", Marker: d.theme.Solid(chart.Circle, 3, d.theme.Muted)})
	}
}

func (d *drawing) timeByVerdict(race view.Race, names []machineName) *chart.Panel {
	machines := race.Machines
	panel := &chart.Panel{X: chart.Axis{Title: "Best time", Format: chart.In(units.Seconds)}}
	if most := max(int(barsPerInch*d.options.Points()/72), len(d.theme.Series)); len(machines) > most {
		d.notef("Bars: the first %d of %d.", most, len(machines))
		machines = machines[:most]
	}
	panel.Bars = make([]chart.Bar, len(machines))
	for i := range machines {
		panel.Bars[i] = chart.Bar{Name: names[i].short, Label: race.Brief(i)}
	}
	var legend []chart.Entry
	for _, bound := range allBounds {
		for i, m := range machines {
			if seconds := m.SecondsByBound[bound]; chart.Drawable(seconds) {
				panel.Bars[i].Parts = append(panel.Bars[i].Parts, chart.Part{Value: seconds, Color: d.colorOf(bound)})
				explain(&legend, d.verdictEntry(bound))
			}
		}
	}
	for i, m := range machines {
		if m.Forecast != nil && chart.Drawable(m.Forecast.Seconds-m.Seconds) {
			panel.Bars[i].Parts = append(panel.Bars[i].Parts, chart.Part{Value: m.Forecast.Seconds - m.Seconds, Dashes: forecastDashes})
			outline := scene.Stroke{Color: d.theme.Muted, Width: 0.8, Dashes: forecastDashes}
			explain(&legend, chart.Entry{Text: "up to the forecast", Stroke: outline})
			panel.X.Title = "Best time, and forecast"
		}
	}
	panel.Legend = [][]chart.Entry{legend}
	return panel
}
