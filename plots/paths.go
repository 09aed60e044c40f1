package plots

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/view"
	"github.com/ridge/ridge/internal/view/draw/chart"
	"github.com/ridge/ridge/internal/view/draw/scene"
	"github.com/ridge/ridge/roofline"
)

// Beyond this many, arrows and cache levels would hide the points, so only the largest get them.
const maxAnnotated = 20

// drawSweep draws the whole workload at each step, joined into a path.
func (d *drawing) drawSweep(a *roofline.Analysis, fixed view.Settings) {
	parameter := bounded(a.Sweep.Parameter)
	*fixed.Swept(parameter) = 0
	d.Subtitle = text.Join(" · ", fixed.String(), "the whole workload, swept over "+parameter)
	path := chart.Line{Stroke: scene.Stroke{Color: d.theme.Muted, Width: 0.8}}
	for i, step := range a.Sweep.Steps {
		at := scene.Pt(step.Total.Intensity, step.Total.FLOPs/step.Total.Seconds)
		if !chart.Drawable(at.X) || !chart.Drawable(at.Y) {
			d.notef("Not drawn: steps without FLOPs or bytes.")
			continue
		}
		mark := chart.Mark{
			At: at, Marker: d.theme.Solid(chart.Circle, 3, d.colorOf(step.Total.Bound)), Keys: []chart.Key{{Kind: chart.SweepKey, Index: i}},
			Label: fmt.Sprint(step.Value), LabelAngle: -math.Pi / 4, Pinned: true,
		}
		if i == 0 || i == len(a.Sweep.Steps)-1 {
			mark.Label = parameter + " " + mark.Label
		}
		explain(&d.verdicts, chart.Entry{Text: "bound, mostly " + string(step.Total.Bound) + "-bound", Marker: mark.Marker})
		if fits := step.Total.Fits; fits != nil && !*fits {
			mark.Marker = d.theme.Hollow(chart.Circle, 3, d.theme.Legible(d.colorOf(step.Total.Bound)))
			explain(&d.shapes, chart.Entry{Text: "does not fit in memory", Marker: d.theme.Hollow(chart.Circle, 3, d.theme.Ink)})
		}
		d.Marks, path.Points = append(d.Marks, mark), append(path.Points, at)
		d.include(at.X, at.Y)
	}
	// The ends are labelled first, since they name the parameter.
	if n := len(d.Marks); n > 2 {
		d.Marks = slices.Insert(d.Marks[:n-1], 1, d.Marks[n-1])
	}
	d.Lines = append(d.Lines, path)
	for _, step := range a.Sweep.Steps {
		if t := step.Total; t.Forecast != nil && chart.Drawable(t.Intensity) && chart.Drawable(t.FLOPs/t.Seconds) {
			d.drawForecast(scene.Pt(t.Intensity, t.FLOPs/t.Seconds), t.FLOPs/t.Forecast.Seconds, d.colorOf(t.Bound))
		}
	}
}

// drawLevels makes the roofline hierarchical: an op is drawn again at its intensity for each cache.
func (d *drawing) drawLevels(points []point, r *roofs) {
	points = slices.DeleteFunc(slices.Clone(points), func(p point) bool { return len(p.Levels) == 0 })
	slices.SortStableFunc(points, func(a, b point) int { return cmp.Compare(b.share, a.share) })
	if len(points) > maxAnnotated {
		d.notef("Cache traffic is shown for the %d largest of %d points.", maxAnnotated, len(points))
	}
	shapes := map[roofline.Level]chart.Shape{roofline.L1: chart.Square, roofline.L2: chart.Wedge, roofline.L3: chart.Pentagon}
	lacking := map[string]bool{}
	for _, p := range points[:min(len(points), maxAnnotated)] {
		left, right := p.at, p.at
		for _, level := range p.Levels {
			if level.Level == r.memory.Level || !chart.Drawable(level.Intensity) {
				continue
			}
			marker := d.theme.Hollow(shapes[level.Level], 2.4, d.theme.Muted)
			explain(&d.shapes, chart.Entry{Text: fmt.Sprintf("the same op by %s bytes", level.Level), Marker: marker})
			if !r.alsoLevel(level.Level) {
				lacking[string(level.Level)] = true
			}
			d.Marks = append(d.Marks, chart.Mark{At: scene.Pt(level.Intensity, p.at.Y), Marker: marker})
			d.include(level.Intensity, p.at.Y)
			left.X, right.X = min(left.X, level.Intensity), max(right.X, level.Intensity)
		}
		d.Lines = append(d.Lines, chart.Line{Points: []scene.Point{left, right}, Stroke: scene.Stroke{Color: d.theme.Muted, Width: 0.5}})
	}
	if len(lacking) > 0 {
		d.notef("The machine has no %s roof.", strings.Join(slices.Sorted(maps.Keys(lacking)), " or "))
	}
}

// drawMoves draws an arrow to each op from where it stood in the baseline.
func (d *drawing) drawMoves(baseline *roofline.Baseline) {
	if baseline == nil {
		return
	}
	placed := func(p *roofline.Position) bool {
		return p != nil && chart.Drawable(p.Intensity) && chart.Drawable(p.FLOPsPerSecond)
	}
	moves := slices.DeleteFunc(slices.Clone(baseline.Moves), func(m roofline.Move) bool { return !placed(m.Before) })
	if len(moves) > maxAnnotated {
		d.notef("The baseline is shown for the %d largest changes of %d.", maxAnnotated, len(moves))
	}
	current := d.Marks
	for _, move := range moves[:min(len(moves), maxAnnotated)] {
		from := scene.Pt(move.Before.Intensity, move.Before.FLOPsPerSecond)
		marker, meaning, name := d.theme.Hollow(chart.Saltire, 2.2, d.theme.Muted), "only in ", move.Name
		if placed(move.After) {
			marker, meaning, name = d.theme.Hollow(chart.Diamond, 2.2, d.theme.Faint), "before, in ", ""
			arrow := chart.Line{
				Points: []scene.Point{from, scene.Pt(move.After.Intensity, move.After.FLOPsPerSecond)},
				Stroke: scene.Stroke{Color: d.theme.Ink, Width: 0.7}, Arrow: true,
			}
			arrow.Inset = radiusAt(current, arrow.Points[1]) * 1.3
			d.Lines = append(d.Lines, arrow)
		}
		explain(&d.shapes, chart.Entry{Text: meaning + baseline.Name, Marker: marker})
		d.Marks = append(d.Marks, chart.Mark{At: from, Marker: marker, Label: name})
		d.include(from.X, from.Y)
	}
}

// radiusAt returns the radius of the largest mark at a place.
func radiusAt(marks []chart.Mark, at scene.Point) (radius float64) {
	for _, mark := range marks {
		if math.Abs(mark.At.X/at.X-1) < 0.01 && math.Abs(mark.At.Y/at.Y-1) < 0.01 {
			radius = max(radius, mark.Radius)
		}
	}
	return radius
}
