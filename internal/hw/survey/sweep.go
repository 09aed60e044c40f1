package survey

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/ridge/ridge/internal/hw/bench"
	"github.com/ridge/ridge/roofline"
)

// The series of sweep points.
const (
	SeriesGEMM = "gemm"
	SeriesFMA  = "fma"
)

// Point is a kernel of a sweep.
type Point struct {
	*bench.Measurement
	Series, Label string
	DType         roofline.DType
	// Shape is set in SeriesGEMM.
	Shape bench.Shape
}

// Points returns the points that are valid.
func (s *Survey) Points() []Point {
	return slices.DeleteFunc(slices.Clone(s.points), func(p Point) bool { return !p.Valid() })
}

// sweepEnd returns the intensity at which a sweep stops, from the first samples of the roofs.
// It reports false if either roof is missing, which has had its warning.
func (s *Survey) sweepEnd(peak rate) (float64, bool) {
	memory := s.bestBandwidth(roofline.Main)
	if !peak.Valid() || !memory.Valid() {
		return 0, false
	}
	return s.effort.SweepReach * peak.flopsPerSecond() / memory.bytesPerSecond(), true
}

// AddFMASweep reads a main-memory array and does ever more multiply-adds on each element.
func (s *Survey) AddFMASweep() {
	const mostFMAs = 4096
	dtype := s.mainDType
	peak := s.bestRate(func(r rate) bool { return r.dtype == dtype && r.unit != roofline.Matrix })
	end, ok := s.sweepEnd(peak)
	for fmas := 1; ok && fmas <= mostFMAs; fmas *= s.effort.SweepStep {
		label := fmt.Sprintf("%d FMA", fmas)
		name := fmt.Sprintf("%s %s", dtype, label)
		variants, err := s.mainArrays.Intensity(fmas)
		if s.failed(name, err) {
			return
		}
		m := s.sampler.Add(bench.Job{Name: name, Variants: variants})
		s.rates = append(s.rates, rate{Measurement: m, dtype: dtype, unit: peak.unit})
		s.addPoint(Point{Measurement: m, Series: SeriesFMA, Label: label, DType: dtype}, float64(s.mainArrays.Bytes()))
		ok = m.Valid() && m.Trial.FLOPs/m.Trial.Bytes < end && s.hasTimeAfter(m)
	}
}

// AddGEMMSweeps sweeps the dtypes that models run in, with weights as a linear layer has them. A CPU's narrow
// sweeps are extras, and none starts that would overrun the time, or whose weights the caches would serve.
func (s *Survey) AddGEMMSweeps() {
	var lastSeconds float64 // a sweep reaches its ridge in about half of its time
	for i, dtype := range s.sweptDTypes() {
		side, lack := float64(s.weightSide(dtype.Bytes())), ""
		switch {
		case i == 0 || s.info.ID != "cpu":
		case side*side*dtype.Bytes() < float64(s.info.UncachedBytes()):
			lack = "memory"
		case !s.hasTimeFor(lastSeconds / 2):
			lack = "time"
		}
		if lack != "" {
			s.sampler.Warn(fmt.Sprintf("the %s GEMM sweep was left out for lack of %s; ridge gemm --sweep --dtype %[1]s runs it alone", dtype, lack))
			continue
		}
		began := s.spentSeconds()
		s.AddGEMMSweep(dtype, bench.Shape{TransposedB: true})
		lastSeconds = s.spentSeconds() - began
	}
}

// AddGEMMSweep multiplies ever more rows by a weight matrix that is too big for the caches, and is laid out as in a shape.
func (s *Survey) AddGEMMSweep(dtype roofline.DType, layout bench.Shape) {
	roofDType := s.info.RoofDType(dtype, layout.Weights)
	end, ok := s.sweepEnd(s.bestRate(func(r rate) bool { return r.dtype == roofDType && s.info.GEMMUses(r.unit) }))
	if !ok {
		return
	}
	side := s.weightSide(layout.WeightBytes(dtype))
	layout.M, layout.N, layout.K = 1, side, side
	shapes := []bench.Shape{layout}
	for last := shapes[0]; last.M < side && last.FLOPs()/last.Bytes(dtype) < end; {
		if last.M *= s.effort.SweepStep; last.Bytes(dtype) > float64(s.room) {
			break
		}
		shapes = append(shapes, last)
	}
	matrices, err := s.matrices(dtype, shapes)
	if s.failed(fmt.Sprintf("the %s GEMM sweep", dtype), err) {
		return
	}
	s.sampler.Warn(s.info.CacheWarnings("the GEMM sweep's weight matrix", int64(float64(side*side)*layout.WeightBytes(dtype)),
		bench.MoreMemory)...)
	for i, shape := range shapes {
		m := s.addGEMM(matrices, dtype, shape)
		s.addPoint(Point{Measurement: m, Series: SeriesGEMM, Label: shape.String(), DType: dtype, Shape: shape}, shape.Bytes(dtype))
		if m.Valid() && i < len(shapes)-1 && !s.hasTimeAfter(m) {
			return
		}
	}
}

// weightSide returns the side of a square matrix that outgrows the caches, or else the largest that fits.
func (s *Survey) weightSide(weightBytes float64) int {
	const step = 256
	steps := func(bytes int64) float64 { return math.Sqrt(float64(bytes)/weightBytes) / step }
	room := max(s.room, 0) / 4 * 3
	wanted := math.Ceil(steps(max(s.info.UncachedBytes(), s.info.MinMainArrayBytes/2)))
	fitting := math.Floor(steps(min(room, cmp.Or(s.info.MaxArrayBytes, room))))
	return step * int(max(min(wanted, fitting), 1))
}

// addPoint also enters a point for the main-memory roofs, so that none can stand above them.
func (s *Survey) addPoint(point Point, workingSetBytes float64) {
	s.points = append(s.points, point)
	entry := bandwidth{Measurement: point.Measurement, level: roofline.Main, workingSetBytes: workingSetBytes}
	if point.Valid() {
		entry.writtenShare = point.Trial.WrittenShare
	}
	s.bandwidths = append(s.bandwidths, entry)
}

// hasTimeAfter reports whether a sweep can afford the point after m, and warns if not.
func (s *Survey) hasTimeAfter(m *bench.Measurement) bool {
	const runsOfAPoint = 6 // a search, a check and the fewest samples
	if s.hasTimeFor(runsOfAPoint * m.Best() * float64(s.effort.SweepStep)) {
		return true
	}
	s.sampler.Warn(fmt.Sprintf("the intensity sweep ran out of time after its point %q, so the figure has fewer points; "+
		"the roofs are complete", m.Name))
	return false
}

func (s *Survey) hasTimeFor(seconds float64) bool {
	return s.spentSeconds()+seconds <= s.effort.SweepLimit.Seconds()
}

func (s *Survey) spentSeconds() float64 { return s.sampler.Spent() * s.effort.Plan.Total.Seconds() }
