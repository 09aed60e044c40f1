package page

import (
	"cmp"
	"slices"

	"github.com/ridge/ridge/internal/view"
	"github.com/ridge/ridge/internal/view/draw/chart"
	"github.com/ridge/ridge/plots"
	"github.com/ridge/ridge/roofline"
)

// Analysis returns the page of a workload on a machine.
func Analysis(a *roofline.Analysis, options chart.Options) ([]byte, error) {
	paths := append(machinePaths(a.Machine), view.PathOf(&a.Workload))
	if a.Baseline != nil {
		paths = append(paths, a.Baseline.Name)
	}
	a = withoutFolders(a, paths)
	c := &content{Sections: []section{machineSection(a.Machine, false)}}
	sweep := cmp.Or(a.Sweep, a.BatchSweep, &roofline.Sweep{})
	show := func(at *roofline.Analysis) (*stop, error) {
		p, err := analysisPicture(*at, nil, options)
		if err != nil {
			return nil, err
		}
		return stopOf(view.Analysis(at, detailRows), p, chart.OpKey), nil
	}
	values, err := slideOverStops(&c.Main, sweep.Parameter, view.SettingsOf(&a.Workload), a, a.Stops, show)
	if err == nil && len(sweep.Steps) > 0 {
		err = c.addSweep(a, sweep, values, options)
	}
	if err != nil {
		return nil, err
	}
	return c.render(options)
}

// analysisPicture draws the ops, or else a sweep.
func analysisPicture(a roofline.Analysis, sweep *roofline.Sweep, options chart.Options) (*picture, error) {
	a.Sweep = sweep
	return newPicture(options, func(o plots.Options) (*plots.Figure, error) { return plots.Analyses([]*roofline.Analysis{&a}, o) })
}

// addSweep adds the totals at each step, which follow the main slider through its values. A saved analysis has only these
// totals, so its slider stands here, beside all that it can change.
func (c *content) addSweep(a *roofline.Analysis, sweep *roofline.Sweep, values []int64, options chart.Options) error {
	p, err := analysisPicture(*a, sweep, options)
	if err != nil {
		return err
	}
	shown := view.SweepOf(sweep, &a.Workload)
	totals := &stop{Picture: p, Points: listingOf(shown.Table)}
	totals.Points.Heading = "Sweep over " + shown.Parameter
	p.link(totals.Points, chart.SweepKey, nil)
	c.Sweep = &exhibit{Stops: []*stop{totals}}
	rowAt := func(value int64) int {
		return slices.IndexFunc(sweep.Steps, func(s roofline.SweepStep) bool { return s.Value == value })
	}
	if c.Main.Slider != nil {
		for step, value := range values {
			totals.markRow(rowAt(value), step)
		}
		return nil
	}
	c.Sweep.slideOverRows(sweptName(sweep.Parameter))
	c.Sweep.Slider.Start = max(rowAt(values[0]), 0)
	for i, step := range sweep.Steps {
		at := &c.Sweep.Slider.Steps[i]
		at.Name, at.Lines = stepName(sweep.Parameter, step.Value), append(at.Lines, "This slider moves only the sweep.")
	}
	return nil
}
