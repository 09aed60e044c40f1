package view

import (
	"slices"
	"testing"

	"github.com/ridge/ridge/roofline"
)

func TestSmallRowsStayUnderOnePercentTogether(t *testing.T) {
	shares := []float64{0.004, 0.9, 0, 0.006, 0.003, 0.087}
	large, small := splitSmall(shares, 20, func(share float64) float64 { return share })
	if !slices.Equal(large, []float64{0.9, 0, 0.006, 0.087}) || !slices.Equal(small, []float64{0.004, 0.003}) {
		t.Errorf("large %v, small %v", large, small)
	}
	for _, top := range []int{0, 4} {
		if _, small := splitSmall(shares, top, func(share float64) float64 { return share }); small != nil {
			t.Errorf("with the top %d, it sums %v", top, small)
		}
	}
}

func TestASumOfSmallOpsHasNoPartialTime(t *testing.T) {
	timed := &roofline.Result{Op: roofline.Op{MeasuredSeconds: 5}, Seconds: 1, Efficiency: 0.2, Bound: roofline.MemoryBound}
	uncounted := &roofline.Result{Op: roofline.Op{MeasuredSeconds: 7}, Uncounted: true}
	sum := sumOfSmall([]*roofline.Result{timed, uncounted})
	if sum.Seconds != 0 || sum.MeasuredSeconds != 12 || sum.Efficiency != 0 || sum.Bound != mixedBound || sum.SecondsToWin() != 4 {
		t.Errorf("with an uncounted op: %+v, and %g to win", sum, sum.SecondsToWin())
	}
	notRun := &roofline.Result{Seconds: 2, Bound: roofline.MemoryBound}
	if sum = sumOfSmall([]*roofline.Result{timed, notRun}); sum.Seconds != 3 || sum.MeasuredSeconds != 0 || sum.Bound != timed.Bound {
		t.Errorf("with an op that was not run: %+v", sum)
	}
}
