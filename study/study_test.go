package study

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ridge/ridge/machine"
	"github.com/ridge/ridge/roofline"
	"github.com/ridge/ridge/roofline/catalog"
	"github.com/ridge/ridge/workload"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func studyOf(t *testing.T, spec string, options workload.Options) *Study {
	return must(New(t.Context(), must(workload.Open(spec)), Options{Workload: options}))
}

func analyzeOn(t *testing.T, machine, spec string, options workload.Options) (*Study, *roofline.Analysis) {
	study := studyOf(t, spec, options)
	return study, must(study.Analyze(t.Context(), must(catalog.Lookup(machine))))
}

func TestCrossoverIsTheFirstComputeBoundBatch(t *testing.T) {
	// Data parallelism takes the batch in steps of one item for each device.
	for _, devices := range []int{1, 6} {
		options, step := workload.Options{Phase: "decode", DType: roofline.BF16, Devices: devices, Parallel: "data"}, int64(devices)
		for _, spec := range []string{"mixtral-8x7b", "gpt2", "resnet50", "linear:in=4096,out=512"} {
			study, a := analyzeOn(t, "h100", spec, options)
			turning := 0
			for i, r := range a.Ops {
				isComputeBound := func(batch int64) bool {
					return must(must(study.on(t.Context(), a.Machine)).atBatch(batch)).Ops[i].Bound == roofline.ComputeBound
				}
				switch batch := r.CrossoverBatch; {
				case r.NeverComputeBound && isComputeBound(largestBatch):
					t.Errorf("%s %s does turn compute-bound", spec, r.Name)
				case r.NeverComputeBound:
				case batch%step != 0 || !isComputeBound(batch) || (batch > step && isComputeBound(batch-step)):
					t.Errorf("%s %s on %d devices does not turn at %d", spec, r.Name, devices, batch)
				default:
					turning++
				}
			}
			if turning == 0 {
				t.Errorf("no op of %s turns on %d devices", spec, devices)
			}
		}
	}
}

func TestAdviceEqualsTakingIt(t *testing.T) {
	decode := workload.Options{Phase: "decode", Seq: 8192, DType: roofline.FP32}
	_, a := analyzeOn(t, "h100", "llama-3.1-8b", decode)
	if !slices.IsSortedFunc(a.Advice, func(x, y roofline.Advice) int { return cmp.Compare(y.ForecastSpeedup, x.ForecastSpeedup) }) {
		t.Errorf("not ranked: %+v", a.Advice)
	}
	for change, apply := range map[string]func(*workload.Options){
		"weight_dtype":    func(o *workload.Options) { o.WeightDType = roofline.Int4 },
		"kv_dtype":        func(o *workload.Options) { o.KVDType = roofline.FP8 },
		"mixed_precision": func(o *workload.Options) { o.DType = roofline.BF16 },
		"fuse":            func(o *workload.Options) { o.Fuse = true },
		// 80 GiB holds 29.9 GiB of weights and 25 caches of 2 GiB.
		"batch": func(o *workload.Options) { o.Batch = 25 },
	} {
		options := decode
		apply(&options)
		_, after := analyzeOn(t, "h100", "llama-3.1-8b", options)
		i := slices.IndexFunc(a.Advice, func(item roofline.Advice) bool { return item.Change == change })
		if want := after.Total.TokensPerSecond / a.Total.TokensPerSecond; i < 0 || math.Abs(a.Advice[i].Speedup-want) > 1e-9 {
			t.Errorf("%s should gain %g: %+v", change, want, a.Advice)
		}
	}
}

func TestTF32IsAdvisedAtTheRatioOfTheRoofs(t *testing.T) {
	_, a := analyzeOn(t, "a100", "gemm:m=8192,n=8192,k=8192", workload.Options{})
	i := slices.IndexFunc(a.Advice, func(item roofline.Advice) bool { return item.Change == "tf32" })
	if i < 0 || math.Abs(a.Advice[i].Speedup-156/19.5) > 0.01 {
		t.Errorf("got %+v", a.Advice)
	}
}

func TestOverlapHidesNoLaunch(t *testing.T) {
	_, a := analyzeOn(t, "h100", "mlp", workload.Options{})
	if a.Total.Bound != roofline.LatencyBound || slices.ContainsFunc(a.Advice, func(item roofline.Advice) bool {
		return item.Change == "overlap"
	}) {
		t.Errorf("%s-bound, with %+v", a.Total.Bound, a.Advice)
	}
}

func TestDataParallelTrainingAllReducesEachGradientOnce(t *testing.T) {
	_, a := analyzeOn(t, "h100", "gpt2", workload.Options{Phase: "train", DType: roofline.BF16, Devices: 8, Link: roofline.HostLink})
	transfer := 2 * 7.0 / 8 * 124439808 * 2 / 63e9
	s := a.Scaling
	if math.Abs(a.Total.SecondsByBound[roofline.LinkBound]/transfer-1) > 1e-9 ||
		math.Abs(s.SerialEfficiency-s.SingleSeconds/(s.SingleSeconds+transfer)) > 1e-9 {
		t.Errorf("total %+v, scaling %+v", a.Total, s)
	}
	if math.Abs(s.OverlappedSeconds-max(s.SingleSeconds, transfer)) > 1e-12 || a.Workload.Batch != 8 {
		t.Errorf("scaling %+v at batch %d", s, a.Workload.Batch)
	}
}

func TestFewestDevicesIsTheFirstThatFits(t *testing.T) {
	options := workload.Options{Phase: "decode", Batch: 16, Seq: 8192}
	_, a := analyzeOn(t, "rtx-4090", "llama-3.1-70b", options)
	for devices, want := range map[int]bool{a.Total.FewestDevices: true, a.Total.FewestDevices - 1: false} {
		options.Devices, options.Link = devices, roofline.HostLink
		if _, split := analyzeOn(t, "rtx-4090", "llama-3.1-70b", options); *split.Total.Fits != want {
			t.Errorf("on %d devices, fits is %v", devices, !want)
		}
	}
}

func TestParseSweep(t *testing.T) {
	if got, err := ParseSweep("Seq=3..20,100"); err != nil || got.Parameter != "seq" || !slices.Equal(got.Values, []int64{3, 6, 12, 20, 100}) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, spec := range []string{"batch", "depth=1..2", "batch=8..2", "batch=0..2", "batch="} {
		if _, err := ParseSweep(spec); err == nil {
			t.Errorf("%q was taken", spec)
		}
	}
}

// fixed is a workload that no option changes.
type fixed roofline.Workload

func (w *fixed) CountOn(*roofline.Machine, workload.Options) (*roofline.Workload, error) {
	return (*roofline.Workload)(w), nil
}

func TestAProfileChoosesItsMachineAndWarnsOfAnother(t *testing.T) {
	profile := &fixed{Profiled: true, ProfiledDevice: "NVIDIA H100 80GB HBM3", Ops: []roofline.Op{{FLOPs: 1, Bytes: 1, MeasuredSeconds: 1}}}
	study := must(newStudy(t.Context(), profile, Options{}))
	if a := must(study.Analyze(t.Context(), nil)); a.Machine.ID != "h100-sxm" {
		t.Errorf("it chose %s", a.Machine.ID)
	}
	for name, want := range map[string]bool{"h100": false, "a100": true} {
		warnings := must(study.Analyze(t.Context(), must(catalog.Lookup(name)))).Warnings
		if strings.Contains(strings.Join(warnings, "\n"), "different devices") != want {
			t.Errorf("on %s: %q", name, warnings)
		}
	}
}

// watched tells of each count.
type watched struct {
	*workload.Source
	onCount func(*roofline.Machine, workload.Options)
}

func (w watched) CountOn(m *roofline.Machine, options workload.Options) (*roofline.Workload, error) {
	w.onCount(m, options)
	return w.Source.CountOn(m, options)
}

func TestNothingIsCountedTwice(t *testing.T) {
	counted := map[string]int{}
	source := watched{must(workload.Open("llama-3.1-70b")), func(m *roofline.Machine, o workload.Options) {
		counted[fmt.Sprintf("%p %v", m, o)]++ // only a machine with a host has a count of its own
	}}
	study := must(newStudy(t.Context(), source, Options{Sweep: must(ParseSweep("batch=1..8"))}))
	must(study.Rank(t.Context(), machine.Set{Machines: catalog.All()}))
	must(study.Analyze(t.Context(), must(catalog.Lookup("h100"))))
	if len(counted) < 4 || slices.Max(slices.Collect(maps.Values(counted))) != 1 {
		t.Errorf("the counts were %v", counted)
	}
}

func TestMachinesSideBySideGiveWhatTheyGiveAlone(t *testing.T) {
	options := workload.Options{Phase: "decode", Seq: 1024}
	shared := studyOf(t, "mixtral-8x7b", options)
	var group sync.WaitGroup
	for _, name := range []string{"h100", "a100", "rtx-4090", "epyc-9654", "h100", "mi300x"} {
		group.Go(func() {
			_, alone := analyzeOn(t, name, "mixtral-8x7b", options)
			if !reflect.DeepEqual(alone, must(shared.Analyze(t.Context(), must(catalog.Lookup(name))))) {
				t.Errorf("%s differs", name)
			}
		})
	}
	group.Wait()
}

func TestAStudyStopsAtOnceWhenCancelled(t *testing.T) {
	h100 := must(catalog.Lookup("h100"))
	for name, ask := range map[string]func(context.Context, *Study) error{
		"Analyze": func(ctx context.Context, s *Study) error { return second(s.Analyze(ctx, h100)) },
		"Rank": func(ctx context.Context, s *Study) error {
			return second(s.Rank(ctx, machine.Set{Machines: []*roofline.Machine{h100}}))
		},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		counts := 0
		source := watched{must(workload.Open("llama-3.1-70b")), func(*roofline.Machine, workload.Options) {
			if counts++; counts == 3 {
				cancel()
			}
		}}
		study := must(newStudy(ctx, source, Options{}))
		if err := ask(ctx, study); !errors.Is(err, context.Canceled) || counts != 3 {
			t.Errorf("%s: %v, after %d counts", name, err, counts)
		}
		if err := ask(t.Context(), study); err != nil {
			t.Errorf("%s, asked again: %v", name, err)
		}
		cancel()
	}
}

func second[T any](_ T, err error) error { return err }

func TestALoneLayerIsSplitOverDevices(t *testing.T) {
	for _, parallel := range []string{"data", "tensor"} {
		if _, a := analyzeOn(t, "h100", "softmax:rows=4096,cols=4096",
			workload.Options{Devices: 4, Parallel: parallel}); math.Abs(a.Scaling.SerialEfficiency-1) > 1e-9 {
			t.Errorf("%s: %+v", parallel, a.Scaling)
		}
	}
	_, a := analyzeOn(t, "h100", "gemm:m=1000,n=1000,k=1000", workload.Options{Devices: 4})
	if len(a.Ops) != 2 || a.Total.FLOPs != 5e8 || a.Ops[1].Bytes != 1.5*4e6 {
		t.Errorf("got %+v", a.Ops)
	}
}

func TestOneMachineMeasuredInSeveralWaysIsNoFleet(t *testing.T) {
	var machines []*roofline.Machine
	for _, threads := range []int{1, 2, 4} {
		machines = append(machines, &roofline.Machine{Name: "box", Provenance: &roofline.Provenance{Threads: threads}})
	}
	if isFleet(machines) {
		t.Error("it is a fleet")
	}
}

// Far past the probes of the line fit, the write roof takes over from the read roof.
func TestCrossoverHeedsARoofThatLeadsOnlyLater(t *testing.T) {
	a, err := studyOf(t, "linear:in=8192,out=1e6", workload.Options{}).Analyze(t.Context(), &roofline.Machine{
		Memory:  []roofline.MemoryRoof{{Level: roofline.Main, BytesPerSecond: 1e12, ReadBytesPerSecond: 1e9, WriteBytesPerSecond: 2e8}},
		Compute: []roofline.ComputeRoof{{DType: roofline.FP32, Unit: roofline.Vector, FLOPsPerSecond: 1e12}},
	})
	if err != nil || !a.Ops[0].NeverComputeBound {
		t.Errorf("%+v, %v", a.Ops, err)
	}
}
