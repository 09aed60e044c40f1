package roofline

import (
	"reflect"
	"slices"
	"testing"
)

// eachNumber visits the numbers of a struct and of the structs in it.
func eachNumber(value reflect.Value, visit func(name string, number reflect.Value)) {
	for field, inner := range value.Fields() {
		switch inner.Kind() {
		case reflect.Struct:
			eachNumber(inner, visit)
		case reflect.Slice:
			for i := range inner.Len() {
				eachNumber(inner.Index(i), visit)
			}
		case reflect.Float64, reflect.Int64:
			visit(field.Name, inner)
		}
	}
}

// A new field fails here until Plus adds it, or it is listed as a ratio.
func TestPlusAddsEveryNumberThatIsNoRatio(t *testing.T) {
	checkPlus(t, Result{}, "Intensity", "RoofFLOPsPerSecond", "BytesPerSecond", "Ridge", "CrossoverBatch", "Efficiency",
		"MeasuredFLOPsPerSecond", "MeasuredBytesPerSecond", "ShareOfComputeRoof", "ShareOfMemoryRoof", "Idle")
	checkPlus(t, ComparedOp{Machines: make([]OpOutcome, 2)}, "Intensity", "Speedup", "FLOPsPerSecond")
}

func checkPlus[T interface{ Plus(T) T }](t *testing.T, r T, ratios ...string) {
	eachNumber(reflect.ValueOf(&r).Elem(), func(_ string, number reflect.Value) { number.Set(reflect.ValueOf(3).Convert(number.Type())) })
	eachNumber(reflect.ValueOf(r.Plus(r)), func(name string, number reflect.Value) {
		want := 6.0
		if slices.Contains(ratios, name) {
			want = 3
		}
		if got := number.Convert(reflect.TypeFor[float64]()).Float(); got != want {
			t.Errorf("%s is %g in the sum of two results that have 3", name, got)
		}
	})
}

func TestPlusKeepsWhatIsUnknown(t *testing.T) {
	mixed := Op{Bytes: 3, Mix: Mix{BytesRead: 2, BytesWritten: 1}, CacheBytes: map[Level]float64{L2: 5}}
	sum := mixed.Plus(Op{Bytes: 4, FLOPsUnknown: true, CacheBytes: map[Level]float64{L1: 1, L2: 2}})
	want := Op{Bytes: 7, FLOPsUnknown: true, CacheBytes: map[Level]float64{L1: 1, L2: 7}}
	if !reflect.DeepEqual(sum, want) || mixed.CacheBytes[L2] != 5 {
		t.Errorf("got %+v, and left %+v", sum, mixed)
	}
	if sum := (Op{}).Plus(mixed); sum.Mix != mixed.Mix {
		t.Errorf("an op without bytes hid the mix: %+v", sum.Mix)
	}
}

func TestPlusWeighsEfficiencyByTime(t *testing.T) {
	fast, slow := Result{Op: Op{MeasuredSeconds: 1}, Efficiency: 1}, Result{Op: Op{MeasuredSeconds: 4}, Efficiency: 0.25}
	if got := fast.Plus(slow).Efficiency; got != 0.4 {
		t.Errorf("two ops with a bound of 1 s each took 5 s, and the efficiency is %g", got)
	}
}

func TestPlusAveragesRates(t *testing.T) {
	rate := func(flops float64) Op { return Op{Count: 1, FLOPs: flops, RateOnly: true} }
	if got := rate(3).Plus(rate(6)).Plus(rate(12)); got.FLOPs != 7 || got.Count != 3 {
		t.Errorf("got %+v", got)
	}
}

func TestAnOpAboveItsRoofCancelsNoOthersTimeToWin(t *testing.T) {
	slow := Result{Op: Op{MeasuredSeconds: 4}, Seconds: 1, Efficiency: 0.25}
	above := Result{Op: Op{MeasuredSeconds: 1}, Seconds: 3, Efficiency: 3}
	uncounted := Result{Op: Op{MeasuredSeconds: 9}, Uncounted: true}
	if got := above.Plus(slow).Plus(uncounted).Plus(slow).SecondsToWin(); got != 6 {
		t.Errorf("two ops can win 3 s each, and their sum with others %g", got)
	}
}
