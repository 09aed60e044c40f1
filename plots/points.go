package plots

import (
	"cmp"
	"image/color"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/base/units"
	"github.com/ridge/ridge/internal/view/draw/chart"
	"github.com/ridge/ridge/internal/view/draw/scene"
	"github.com/ridge/ridge/roofline"
)

// Marker radii in points. Area follows the share of time, down to the least that can be seen.
const (
	leastRadius   = 1.5
	plainRadius   = 3.6
	largestRadius = 9.0
)

// point is the ops that lie in one place.
type point struct {
	// Result is the op with the largest share.
	roofline.Result
	at    scene.Point
	share float64
	ops   []int
	rows  []*roofline.Op
}

func (p point) measured() bool { return p.MeasuredFLOPsPerSecond > 0 }

// gather returns the points of some ops. Ops in one place would hide each other, so they become one.
func gather(ops []roofline.Result) (points []point, undrawn []roofline.Result) {
	type place struct {
		x, y                    float64
		bound                   roofline.Bound
		measured, above, onHost bool
	}
	const stepsPerDecade = 500
	seen := map[place]int{}
	for i, op := range ops {
		p := point{Result: op, at: scene.Pt(op.Intensity, cmp.Or(op.MeasuredFLOPsPerSecond, op.FLOPs/op.Seconds))}
		if op.Uncounted || op.Link != "" || !chart.Drawable(p.at.X) || !chart.Drawable(p.at.Y) {
			undrawn = append(undrawn, op)
			continue
		}
		key := place{
			math.Round(stepsPerDecade * math.Log10(p.at.X)), math.Round(stepsPerDecade * math.Log10(p.at.Y)), op.Bound, p.measured(),
			op.AboveRoof, op.OnHost,
		}
		if _, known := seen[key]; !known {
			seen[key], points = len(points), append(points, p)
		}
		first := &points[seen[key]]
		first.rows = append(first.rows, &ops[i].Op)
		if first.ops, first.share = append(first.ops, i), first.share+max(op.Share, 0); op.Share > first.Share {
			first.Result = op
		}
	}
	return points, undrawn
}

// noteUndrawn says which ops have no place on logarithmic axes, and how much they take of a whole, such as "the time".
func (d *drawing) noteUndrawn(whose, whole, noun string, ops []roofline.Result) {
	const leastShare = 0.01 // less is no part of the picture, unless it is unknown
	reasons := []string{"uncounted " + noun, "transfer", "bubble", noun, noun, noun}
	suffixes := []string{"", "", "", " with no arithmetic", " with no traffic", " beyond any scale"}
	counts, shares := make([]int, len(reasons)), make([]float64, len(reasons))
	for _, op := range ops {
		reason := slices.Index([]bool{op.Uncounted && op.Link == "", op.Link != "", op.Idle > 0, op.FLOPs == 0, op.Intensity == 0, true}, true)
		counts[reason]++
		shares[reason] += op.Share
	}
	var parts []string
	of := " of " + whole
	for i, count := range counts {
		if count == 0 || (i > 0 && shares[i] > 0 && shares[i] < leastShare) {
			continue
		}
		part := text.Count(count, reasons[i]) + suffixes[i]
		if shares[i] > 0 {
			part, of = part+" ("+units.Percent(shares[i])+of+")", ""
		}
		parts = append(parts, part)
	}
	if parts != nil {
		d.notef("%s: %s.", text.Join(" ", "Not drawn", whose), strings.Join(parts, "; "))
	}
}

// sizer turns a share of time into a radius.
type sizer struct {
	largestShare, largestRadius float64
}

// newSizer fits the scale to the largest point, and explains it in the legend.
func (d *drawing) newSizer(series ...[]point) sizer {
	var s sizer
	for _, points := range series {
		for _, p := range points {
			if len(points) > 1 {
				s.largestShare = max(s.largestShare, p.share)
			}
		}
	}
	if !chart.Drawable(s.largestShare) {
		return sizer{}
	}
	// Many equal points, or several series of them, would merge at full size.
	s.largestRadius = max(min(largestRadius, d.options.Points()/54, 30*math.Sqrt(s.largestShare))/math.Pow(float64(len(series)), 0.2), 2)
	d.sizes = []chart.Entry{{Text: "share of time:"}}
	for _, part := range []float64{0.12, 0.45, 1} {
		share := roundDown(s.largestShare * part)
		if radius := s.radius(share); radius > leastRadius {
			words := strconv.FormatFloat(100*share, 'g', 3, 64) + "%"
			explain(&d.sizes, chart.Entry{Text: words, Marker: chart.Marker{Radius: radius, Edge: d.theme.Muted}})
		}
	}
	if len(d.sizes) == 1 {
		d.sizes = nil
	}
	return s
}

// roundDown returns the largest of 1, 2 or 5 times a power of ten that is at most value.
func roundDown(value float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(value)))
	for _, factor := range []float64{5, 2} {
		if factor*power <= value {
			return factor * power
		}
	}
	return power
}

func (s sizer) radius(share float64) float64 {
	if s.largestShare == 0 {
		return plainRadius
	}
	return max(s.largestRadius*math.Sqrt(share/s.largestShare), leastRadius)
}

// look is how one series of points is drawn.
type look struct {
	series int
	// color is unset when points take their verdict's.
	color    color.NRGBA
	shape    chart.Shape // of bounds
	labelled bool
	// crowded leaves out the forecasts, which another panel gives.
	crowded bool
	// noun says what the points are, where they are not ops.
	noun string
	sizer
}

// lowestShown returns the rate that the axes must reach down to. A long trace has tiny ops whose
// rates are decades under the rest; they may fall off the figure, which then says so.
func lowestShown(points []point) float64 {
	const manyPoints, negligible = 50, 0.005
	if len(points) < manyPoints {
		return 0
	}
	share := 0.0
	for _, p := range slices.SortedFunc(slices.Values(points), func(a, b point) int { return cmp.Compare(a.at.Y, b.at.Y) }) {
		if share += p.share; share > negligible || p.share == 0 {
			return p.at.Y / 10
		}
	}
	return 0
}

func (d *drawing) drawPoints(points []point, bandwidth float64, l look) {
	if len(points) == 1 {
		l.sizer = sizer{} // a lone point has nothing to be compared with
	}
	floor := lowestShown(points)
	for _, p := range points {
		mark := chart.Mark{At: p.at, Share: p.share, Pinned: len(points) == 1, LabelAngle: -math.Pi / 5}
		shape := l.shape
		switch {
		case p.AboveRoof:
			shape, mark.LabelAngle = chart.Triangle, 3*math.Pi/4
			explain(&d.shapes, chart.Entry{Text: "measured, above its roof", Marker: d.theme.Hollow(shape, 3, d.theme.Ink)})
		case p.measured():
			shape = chart.Diamond
			explain(&d.shapes, chart.Entry{Text: "measured, tied to its roof", Marker: d.theme.Hollow(shape, 3, d.theme.Ink)})
		case shape == chart.Circle && l.color.A == 0:
			explain(&d.shapes, chart.Entry{Text: "bound", Marker: d.theme.Hollow(shape, 3, d.theme.Ink)})
		}
		if p.measured() {
			d.tie(p.at, min(p.at.X*cmp.Or(p.Bandwidth.BytesPerSecond, bandwidth), cmp.Or(p.RoofFLOPsPerSecond, math.Inf(1))))
		}
		mark.Marker = d.theme.Solid(shape, l.radius(p.share), cmp.Or(l.color, d.colorOf(p.Bound)))
		if l.labelled {
			mark.Label = stackName(p.rows, cmp.Or(l.noun, "op"))
		}
		for _, op := range p.ops {
			mark.Keys = append(mark.Keys, chart.Key{Kind: chart.OpKey, Series: l.series, Index: op})
		}
		d.Marks = append(d.Marks, mark)
		if !p.measured() && !l.crowded && (p.share >= leastForecastShare || len(points) == 1) {
			d.drawForecast(p.at, p.FLOPs/p.Forecast.Seconds, cmp.Or(l.color, d.colorOf(p.Bound)))
		}
		if p.at.Y >= floor || p.AboveRoof {
			d.include(p.at.X, p.at.Y)
		}
	}
	for _, bound := range allBounds {
		if l.color.A == 0 && slices.ContainsFunc(points, func(p point) bool { return p.Bound == bound }) {
			explain(&d.verdicts, d.verdictEntry(bound))
		}
	}
}
