package plots

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/view"
	"github.com/ridge/ridge/internal/view/draw/chart"
	"github.com/ridge/ridge/roofline"
)

// Analyses draws workloads on their machines' rooflines. A marker's area is its share of time.
//
// One analysis is drawn with each op's verdict, its cache traffic and its moves since a baseline;
// if it has a sweep, the sweep's path takes the place of the ops. Several analyses are overlaid.
// A graph's repeated layers are drawn as one.
func Analyses(analyses []*roofline.Analysis, options Options) (*Figure, error) {
	d, err := newDrawing(options)
	if err != nil {
		return nil, err
	}
	if len(analyses) == 0 || slices.Contains(analyses, nil) {
		return nil, errors.New("there is no analysis to draw")
	}
	all, views := make([]roofs, len(analyses)), make([]*view.View, len(analyses))
	for i, a := range analyses {
		if all[i], err = roofsUsedBy(a); err != nil {
			return nil, err
		}
		standard := *a
		standard.Machine, standard.Level = all[i].machine, all[i].memory.Level
		if a.Baseline != nil {
			baseline := *a.Baseline
			baseline.Name, standard.Baseline = fileName(baseline.Name), &baseline
		}
		views[i] = view.Analysis(&standard, 1)
	}
	switch a := views[0].Analysis; {
	case len(analyses) > 1:
		d.drawAnalyses(views, all)
	case a.Machine.Host == nil || (a.Sweep != nil && a.Sweep.Parameter != view.ShareParameter):
		d.drawAnalysis(views[0], all[0])
	default:
		host, err := hostRoofs(a)
		if err != nil {
			return nil, err
		}
		if d.Title = workloadName(&a.Workload) + " on two memories"; a.Sweep == nil {
			d.drawTiers(views[0], all[0], host)
		} else {
			d.drawShares(a, views[0].Settings)
		}
	}
	return d.finish()
}

// roofsUsedBy leads with the compute roof under which most FLOPs are done. Another matters when an
// op of its own is near its ridge or beyond.
func roofsUsedBy(a *roofline.Analysis) (roofs, error) {
	const nearRidge, fairShare = 4, 0.05
	m, err := checked(a.Machine)
	if err != nil {
		return roofs{}, err
	}
	r := roofs{machine: m, memory: m.MemoryRoof(cmp.Or(a.Level, roofline.Main))}
	if r.memory == nil || r.memory.BytesPerSecond == 0 {
		return roofs{}, fmt.Errorf("%s has no %s bandwidth; analyze the workload again", m.ID, a.Level)
	}
	flops := map[*roofline.ComputeRoof]float64{}
	for _, op := range a.Ops {
		if op.RoofDType == "" || op.Intensity == 0 || m.Running(&op.Op) != m {
			continue
		}
		roof := m.ComputeRoof(op.RoofDType, op.RoofUnit)
		if op.Intensity > op.Ridge/nearRidge && !slices.Contains(r.alsoCompute, roof) {
			r.alsoCompute = append(r.alsoCompute, roof)
		}
		if flops[roof] += cmp.Or(op.FLOPs, op.MeasuredFLOPsPerSecond); flops[roof] > flops[r.compute] {
			r.compute = roof
		}
	}
	limited := map[string]float64{}
	for _, op := range a.Ops {
		limited[op.Bandwidth.LimitedBy] += op.MemorySeconds
	}
	r.writes = limited["write"] > fairShare*(limited[""]+limited["read"])
	r.reads = limited["read"] > limited[""]+limited["write"] && view.Lags(r.memory.ReadBytesPerSecond, r.memory)
	r.compute = cmp.Or(r.compute, m.ComputeRoof(cmp.Or(a.Workload.DType, roofline.FP32), ""))
	return r, nil
}

// alsoLevel adds a level's slope, and reports whether the machine has one.
func (r *roofs) alsoLevel(level roofline.Level) bool {
	roof := r.machine.MemoryRoof(level)
	if roof == nil || roof.BytesPerSecond == 0 {
		return false
	}
	if roof != r.memory && !slices.Contains(r.alsoMemory, roof) {
		r.alsoMemory = append(r.alsoMemory, roof)
	}
	return true
}

func (d *drawing) drawAnalysis(v *view.View, r roofs) {
	a := v.Analysis
	d.Title = workloadName(&a.Workload) + " on " + bounded(namesOf(r.machine).full)
	if a.Sweep != nil {
		d.drawSweep(a, v.Settings)
		d.noteHost(a.Machine)
		d.drawMachine(r)
		return
	}
	d.Subtitle = v.Subtitle()
	points, undrawn := gather(a.Ops)
	sizes := d.newSizer(points)
	d.drawPoints(points, r.memory.BytesPerSecond, look{labelled: true, noun: view.RowNoun(a), sizer: sizes})
	d.noteUndrawn("", "the time", view.RowNoun(a), undrawn)
	if view.Grouped(a) {
		d.notef("Each point sums the ops of one %s.", cmp.Or(a.Workload.GroupedBy, "group"))
	}
	d.drawLevels(points, &r)
	d.drawMoves(a.Baseline)
	// A cache may be what serves a small workload, or a point above its roof.
	if a.Total.CacheSeconds > 0 || r.memory.Level != roofline.Main || slices.ContainsFunc(points, func(p point) bool { return p.AboveRoof }) {
		for _, roof := range r.machine.Memory {
			r.alsoLevel(roof.Level)
		}
	}
	d.drawMachine(r)
}

// drawAnalyses colours points by machine when there are several, else by workload.
func (d *drawing) drawAnalyses(views []*view.View, used []roofs) {
	var machines []roofs
	var workloads []string
	machineOf, series := make([]int, len(views)), make([][]point, len(views))
	paths := make([]string, len(views))
	for i, v := range views {
		paths[i] = view.PathOf(&v.Analysis.Workload)
	}
	nameOf := func(a *roofline.Analysis) string { return workloadName(&a.Workload, paths...) }
	for i, v := range views {
		a := v.Analysis
		machineOf[i] = slices.IndexFunc(machines, func(r roofs) bool { return r.sameMachine(used[i]) })
		if machineOf[i] < 0 {
			machineOf[i], machines = len(machines), append(machines, used[i])
		}
		machines[machineOf[i]].absorb(used[i])
		d.noteHost(a.Machine)
		var undrawn []roofline.Result
		series[i], undrawn = gather(a.Ops)
		if machineOf[i] == 0 {
			workloads = append(workloads, nameOf(a))
			d.noteUndrawn("for "+nameOf(a), "its time", view.RowNoun(a), undrawn)
		}
	}
	sizes, drawn := d.newSizer(series...), make([]int, len(machines))
	for i, v := range views {
		a := v.Analysis
		l := look{series: i, labelled: machineOf[i] == 0, noun: view.RowNoun(a), sizer: sizes}
		l.color, l.shape = d.theme.Nth(drawn[machineOf[i]])
		drawn[machineOf[i]]++
		entry := chart.Entry{
			Text: text.Join(", ", nameOf(a), v.Settings.String()), Marker: d.theme.Solid(l.shape, plainRadius, l.color),
		}
		if len(machines) > 1 {
			l.color, _ = d.theme.Nth(machineOf[i])
			entry.Marker.Fill = d.theme.Faint
		}
		if len(series[i]) > 0 && !slices.ContainsFunc(series[i], func(p point) bool { return !p.measured() }) {
			entry.Marker.Shape = chart.Diamond
		}
		if len(a.Ops) == 1 && len(series[i]) == 1 {
			series[i][0].rows = []*roofline.Op{{Name: nameOf(a)}}
		}
		explain(&d.verdicts, entry)
		d.drawPoints(series[i], used[i].memory.BytesPerSecond, l)
	}
	subject := text.Count(len(workloads), "workload")
	if d.OneWhole = len(workloads) == 1; d.OneWhole {
		subject = workloads[0]
	}
	if len(machines) == 1 {
		d.Title = subject + " on " + bounded(namesOf(machines[0].machine).full)
		d.drawMachine(machines[0])
		return
	}
	d.Title = subject + " on " + text.Count(len(machines), "machine")
	d.drawOverlay(machines, machineNames(machines))
}

func (r roofs) sameMachine(other roofs) bool {
	return r.machine.ID == other.machine.ID && *r.memory == *other.memory && slices.Equal(r.machine.Compute, other.machine.Compute)
}

// absorb adds the compute roofs that another workload uses on the same machine.
func (r *roofs) absorb(other roofs) {
	for _, roof := range append(other.alsoCompute, other.compute) {
		if roof != nil {
			r.alsoCompute = append(r.alsoCompute, r.machine.ComputeRoof(roof.DType, roof.Unit))
		}
	}
}
