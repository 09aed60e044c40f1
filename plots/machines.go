package plots

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/view"
	"github.com/ridge/ridge/internal/view/draw/chart"
	"github.com/ridge/ridge/internal/view/draw/scene"
	"github.com/ridge/ridge/roofline"
)

// Machines draws rooflines alone. One machine is shown with all its roofs, and its sweep points under
// them; several are overlaid. The roof of dtype leads. An empty dtype means fp16 or bf16 where every machine
// has matrix units for it, else fp32.
func Machines(machines []*roofline.Machine, dtype roofline.DType, options Options) (*Figure, error) {
	d, err := newDrawing(options)
	if err != nil {
		return nil, err
	}
	if len(machines) == 0 {
		return nil, errors.New("there is no machine to draw")
	}
	machines = slices.Clone(machines)
	for i := range machines {
		if machines[i], err = checked(machines[i]); err != nil {
			return nil, err
		}
	}
	if dtype, err = roofline.ParseDType(string(cmp.Or(dtype, view.LeadingDType(machines...)))); err != nil {
		return nil, err
	}
	all := make([]roofs, len(machines))
	for i, m := range machines {
		all[i] = roofs{machine: m, memory: m.MemoryRoof(roofline.Main), compute: m.ComputeRoof(dtype, "")}
	}
	if len(all) == 1 {
		d.drawAlone(all[0])
	} else {
		names := machineNames(all)
		d.Title = overlayTitle(names)
		d.drawOverlay(all, names)
	}
	return d.finish()
}

func overlayTitle(names []machineName) string {
	if len(names) == 2 {
		return names[0].short + " against " + names[1].short
	}
	return "Rooflines of " + text.Count(len(names), "machine")
}

func (d *drawing) drawAlone(r roofs) {
	m := r.machine
	d.Title, d.Subtitle = "Roofline of "+bounded(namesOf(m).full), provenanceLine(m)
	for i := range m.Memory {
		if roof := &m.Memory[i]; roof != r.memory && roof.BytesPerSecond > 0 {
			r.alsoMemory = append(r.alsoMemory, roof)
		}
	}
	r.alsoCompute = append(d.drawEvidence(r), m.ComputeRoof(roofline.FP32, roofline.Vector), m.ComputeRoof(roofline.FP64, roofline.Vector))
	r.stubs, r.writes = true, true
	d.drawMachine(r)
}

func provenanceLine(m *roofline.Machine) string {
	p := m.Provenance
	if p == nil {
		return ""
	}
	threads := ""
	if p.Threads > 0 && m.Kind != "gpu" {
		threads = text.Count(p.Threads, "thread")
	}
	day, _, _ := strings.Cut(p.Date, "T")
	return text.Join(" · ", threads, bounded(p.ISA), bounded(p.Tool), bounded(day))
}

// drawEvidence draws a machine's sweep points, and returns the roofs that they lie under.
func (d *drawing) drawEvidence(r roofs) (used []*roofline.ComputeRoof) {
	var dtypes []roofline.DType
	var products []int // the first dtype's GEMMs
	for i, point := range r.machine.Sweep {
		if !chart.Drawable(point.Intensity) || !chart.Drawable(point.FLOPsPerSecond) {
			continue
		}
		if !slices.Contains(dtypes, point.DType) {
			dtypes = append(dtypes, point.DType)
		}
		name, shape, unit, series := "GEMM", chart.Diamond, roofline.Unit(""), 2*slices.Index(dtypes, point.DType)
		if point.Series != "gemm" {
			name, shape, unit, series = "streaming FMA kernel", chart.Square, roofline.Vector, series+1
		} else if series == 0 {
			products = append(products, i)
		}
		name = text.Join(" ", bounded(string(point.DType)), name) + ", measured"
		c, _ := d.theme.Nth(series)
		mark := chart.Mark{
			At: scene.Pt(point.Intensity, point.FLOPsPerSecond), Marker: d.theme.Solid(shape, 2.7, c),
			Keys: []chart.Key{{Kind: chart.SweepKey, Index: i}},
		}
		explain(&d.series, chart.Entry{Text: name, Marker: mark.Marker})
		own := r
		own.compute = r.machine.ComputeRoof(point.DType, unit)
		used = append(used, own.compute)
		d.Marks = append(d.Marks, mark)
		d.tie(mark.At, max(own.reading().rateAt(point.Intensity), mark.At.Y)) // these kernels hardly write
		d.include(point.Intensity, point.FLOPsPerSecond)
	}
	// The shapes at the two ends say what was swept.
	for i, mark := range d.Marks {
		if point := mark.Keys[0].Index; len(products) > 0 && (point == products[0] || point == products[len(products)-1]) {
			d.Marks[i].Label, d.Marks[i].LabelAngle, d.Marks[i].Pinned = r.machine.Sweep[point].Name, -math.Pi/3, true
		}
	}
	return used
}

// tie joins a point to a rate above or below it, such as its roof.
func (d *drawing) tie(point scene.Point, rate float64) {
	stroke := scene.Stroke{Color: chart.Translucent(d.theme.Muted, 0.4), Width: 0.5}
	d.Lines = append(d.Lines, chart.Line{Points: []scene.Point{point, scene.Pt(point.X, rate)}, Stroke: stroke, Faint: true})
}
