package forecast_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/ridge/ridge/internal/base/factor"
	"github.com/ridge/ridge/internal/forecast"
	"github.com/ridge/ridge/machine"
	"github.com/ridge/ridge/roofline"
	"github.com/ridge/ridge/roofline/catalog"
	"github.com/ridge/ridge/workload"
)

var (
	half   = workload.Options{DType: roofline.BF16}
	decode = workload.Options{Phase: "decode"}
)

func open(t *testing.T, spec string) *roofline.Machine {
	t.Helper()
	m, err := machine.Open(spec, machine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func forecastOn(t *testing.T, m *roofline.Machine, engine forecast.Engine, spec string, options workload.Options) *roofline.Analysis {
	t.Helper()
	w, err := workload.Load(spec, options)
	if err != nil {
		t.Fatal(err)
	}
	a, err := roofline.Analyze(m, w, roofline.Options{})
	if err != nil {
		t.Fatal(err)
	}
	forecast.New(a, engine, forecast.Fitted()).Apply()
	return a
}

func forecastOf(t *testing.T, machine string, engine forecast.Engine, spec string, options workload.Options) *roofline.Forecast {
	t.Helper()
	return forecastOn(t, open(t, machine), engine, spec, options).Total.Forecast
}

func gapOf(f *roofline.Forecast, name string) float64 {
	if i := slices.IndexFunc(f.Gap, func(c roofline.Cause) bool { return c.Name == name }); i >= 0 {
		return f.Gap[i].Seconds
	}
	return 0
}

func TestEveryTermHasAMeaningAndFittedValuesHaveSources(t *testing.T) {
	for _, term := range forecast.Fitted().Terms {
		if term.Meaning == "" || term.Unit == "" {
			t.Errorf("%s lacks its meaning or its unit", term.Name)
		}
		for _, v := range term.Values {
			if v.Value < 0 || (v.Sources != nil && v.Latitude <= 1) {
				t.Errorf("%s has the value %+v", term.Name, v)
			}
		}
	}
	if _, err := forecast.ReadParameters([]byte(`{"terms": []}`)); err == nil || !strings.Contains(err.Error(), "missing") {
		t.Errorf("a file without terms: got %v", err)
	}
}

func TestForecastsAddUpOnEveryMachineAndEngine(t *testing.T) {
	machines := append(catalog.All(), open(t, "custom:bandwidth=1TB/s"), open(t, "custom:bandwidth=1TB/s,fp32=9TFLOP/s,l2=3TB/s,units=3"))
	for _, m := range machines {
		m.Links = []roofline.Link{{Kind: roofline.PeerLink, BytesPerSecond: 1e11}}
		for i, work := range []struct {
			spec    string
			options workload.Options
		}{
			{"resnet50", workload.Options{Phase: "train", Devices: 4, Parallel: "fsdp", Explain: true}},
			{"deepseek-v3", workload.Options{Phase: "decode", Devices: 8, WeightDType: roofline.Int4}},
			{"gpt2", workload.Options{Phase: "train", Fuse: true, Batch: 1 << 50, Seq: 1 << 50}},
			{"attention:heads=1,head_dim=1,q=1", workload.Options{Attention: "naive"}},
			{"conv2d:in=32,out=32,groups=32,h=1,w=1,kernel=3,pad=1", workload.Options{}},
			{"lstm:steps=9,in=8,hidden=8", half},
			{"work:flops=0,bytes=1", workload.Options{}},
			{"alltoall:bytes=1", workload.Options{Devices: 4096}},
		} {
			for _, engine := range []forecast.Engine{forecast.Engines[i%len(forecast.Engines)], forecast.PyTorch} {
				checkSums(t, forecastOn(t, m, engine, work.spec, work.options))
			}
		}
	}
}

func checkSums(t *testing.T, a *roofline.Analysis) {
	t.Helper()
	f := a.Total.Forecast
	ops, gap := 0.0, a.Total.Seconds
	for _, r := range a.Ops {
		if ops += r.Forecast.Seconds; r.Forecast.Seconds < 0 || strings.Contains(r.Forecast.Terms, "%!") {
			t.Errorf("%s on %s: %+v", r.Name, a.Machine.ID, r.Forecast)
		}
	}
	for _, cause := range f.Gap {
		gap += cause.Seconds
	}
	near := func(sum float64) bool { return math.Abs(sum/f.Seconds-1) < 1e-9 }
	if !near(ops) || !near(gap) || !slices.IsSorted([]float64{0, f.LowSeconds, f.Seconds, f.HighSeconds}) {
		t.Errorf("%s on %s: the ops add up to %g and the gap to %g in %+v", a.Workload.Name, a.Machine.ID, ops, gap, f)
	}
}

func TestTheUsualEngineFitsTheWorkAndTheMachine(t *testing.T) {
	for _, c := range []struct{ spec, machine, want string }{
		{"relu:n=9", "h100", "library"}, {"llama-3.1-8b", "h100", "vllm"}, {"llama-3.1-8b", "m4-max", "llama.cpp"},
		{"llama-3.1-8b", "epyc-9654", "pytorch"}, {"resnet50", "h100", "pytorch"}, {"resnet50", "tpu-v4", "pytorch-compile"},
	} {
		if got := forecastOf(t, c.machine, "", c.spec, workload.Options{}).Engine; got != c.want {
			t.Errorf("%s on %s: got %s, want %s", c.spec, c.machine, got, c.want)
		}
	}
}

func TestOneTileTooManyCostsMoreThanItsFLOPs(t *testing.T) {
	const spec = "gemm:m=1536,n=1152,k=8192" // 108 tiles of 128×128
	full, over := forecastOf(t, "a100-40gb", forecast.Library, spec, half), forecastOf(t, "a100-40gb:units=107", forecast.Library, spec, half)
	if over.Seconds < 1.05*full.Seconds || gapOf(over, "tiles") <= gapOf(full, "tiles") {
		t.Errorf("on 108 SMs %+v, and on 107 with the same peak %+v", full, over)
	}
}

func TestSmallCollectivesAreRuledByLatency(t *testing.T) {
	on := func(devices int, bytes string) *roofline.Forecast {
		return forecastOf(t, "h100", forecast.Library, "allreduce:bytes="+bytes, workload.Options{Devices: devices})
	}
	if small, larger := on(8, "1kB"), on(8, "16kB"); larger.Seconds > 1.1*small.Seconds || small.Gap[0].Name != "collectives" {
		t.Errorf("1 kB: %+v; 16 kB: %+v", small, larger)
	}
	if two, eight := on(2, "1kB"), on(8, "1kB"); eight.Seconds < 1.5*two.Seconds {
		t.Errorf("two devices take %g s and eight %g s", two.Seconds, eight.Seconds)
	}
	if large := on(8, "1GB"); gapOf(large, "collectives") > 0.02*large.Seconds {
		t.Errorf("1 GB: %+v", large)
	}
}

func TestEnginesDifferInFusionAndHostTime(t *testing.T) {
	eager, served := forecastOf(t, "h100", forecast.PyTorch, "llama-3.1-8b", decode),
		forecastOf(t, "h100", forecast.VLLM, "llama-3.1-8b", decode)
	if eager.Gap[0].Name != "host" || eager.Seconds < 1.5*served.Seconds {
		t.Errorf("eager decoding is %+v, against %g s in vLLM", eager, served.Seconds)
	}
	large := workload.Options{DType: roofline.FP16, Batch: 256}
	if gapOf(forecastOf(t, "h100", forecast.PyTorchCompile, "resnet50", large), "fusion") >= 0 ||
		gapOf(forecastOf(t, "h100", forecast.PyTorch, "resnet50", large), "fusion") != 0 {
		t.Error("only the compiled model should gain from fusion")
	}
}

func TestTheRangeWidensForWhatNoTimingCovers(t *testing.T) {
	const product = "linear:batch=4096,in=4096,out=4096"
	known := forecastOf(t, "h100", forecast.Library, product, half)
	if known.Extrapolated != nil {
		t.Errorf("a bf16 product on an H100 is extrapolated: %q", known.Extrapolated)
	}
	for want, f := range map[string][]*roofline.Forecast{
		"this machine": {
			forecastOf(t, "b200", forecast.Library, product, half), forecastOf(t, "tpu-v5e", forecast.Library, product, half),
			forecastOf(t, "mi300x", forecast.Library, product, half), forecastOf(t, "h100:bandwidth=1TB/s", forecast.Library, product, half),
		},
		"fp64 products":              {forecastOf(t, "h100", forecast.Library, product, workload.Options{DType: roofline.FP64})},
		"single layers in llama.cpp": {forecastOf(t, "h100", forecast.LlamaCPP, product, half)},
		"recurrent layers":           {forecastOf(t, "h100", forecast.Library, "lstm:steps=99,in=512,hidden=512", half)},
	} {
		for i, each := range f {
			if !slices.Contains(each.Extrapolated, want) || each.HighSeconds/each.LowSeconds <= known.HighSeconds/known.LowSeconds {
				t.Errorf("%s, case %d: got %+v", want, i, each)
			}
		}
	}
}

func measuredCPU() *roofline.Machine {
	measured := roofline.Evidence{Basis: roofline.Measured}
	return &roofline.Machine{
		Kind: "cpu", Basis: roofline.Measured, Cores: 2,
		Memory: []roofline.MemoryRoof{
			{Level: roofline.L3, BytesPerSecond: 200e9, CapacityBytes: 32 << 20, Evidence: measured},
			{Level: roofline.Main, BytesPerSecond: 40e9, Evidence: measured},
		},
		Compute: []roofline.ComputeRoof{{DType: roofline.FP32, Unit: roofline.Vector, FLOPsPerSecond: 200e9, Evidence: measured}},
	}
}

func TestAMeasuredMachineUsesWhatWasMeasured(t *testing.T) {
	for name, c := range map[string]struct {
		spec   string
		worsen func(*roofline.Machine)
	}{
		"best GEMM": {"gemm:m=2048,n=2048,k=2048", func(m *roofline.Machine) { m.Compute[0].GEMMFLOPsPerSecond = 60e9 }},
		"GEMM sweep": {"linear:batch=8,in=8192,out=8192", func(m *roofline.Machine) {
			m.Sweep = []roofline.SweepPoint{{Series: "gemm", DType: roofline.FP32, Intensity: 4, FLOPsPerSecond: 40e9}}
		}},
		"cache roof":    {"add:n=1e6", func(m *roofline.Machine) { m.Memory[0].BytesPerSecond = 50e9 }},
		"median sample": {"add:n=1e9", func(m *roofline.Machine) { m.Memory[1].MedianBytesPerSecond = 15e9 }},
		"launch":        {"add:n=10", func(m *roofline.Machine) { m.MedianLaunchSeconds = 1e-4 }},
	} {
		worse := measuredCPU()
		c.worsen(worse)
		before := forecastOn(t, measuredCPU(), forecast.Library, c.spec, workload.Options{}).Total
		after := forecastOn(t, worse, forecast.Library, c.spec, workload.Options{}).Total
		if after.Seconds != before.Seconds || after.Forecast.Seconds < 2*before.Forecast.Seconds {
			t.Errorf("%s: the bound went from %g to %g, and the forecast from %g to %g",
				name, before.Seconds, after.Seconds, before.Forecast.Seconds, after.Forecast.Seconds)
		}
	}
}

func TestANarrowSweepServesOnlyTheUnitThatRanIt(t *testing.T) {
	for unit, slowed := range map[roofline.Unit]bool{roofline.Vector: true, roofline.Matrix: false} {
		m, options := measuredCPU(), workload.Options{DType: roofline.Int8}
		m.Compute = append(m.Compute, roofline.ComputeRoof{DType: roofline.Int8, Unit: unit, FLOPsPerSecond: 800e9,
			Evidence: m.Compute[0].Evidence})
		before := forecastOn(t, m, forecast.Library, "linear:batch=8,in=8192,out=8192", options).Total.Forecast.Seconds
		m.Sweep = []roofline.SweepPoint{{Series: "gemm", DType: roofline.Int8, Intensity: 16, FLOPsPerSecond: 100e9}}
		after := forecastOn(t, m, forecast.Library, "linear:batch=8,in=8192,out=8192", options).Total.Forecast.Seconds
		if (after > 2*before) != slowed || (after == before) == slowed {
			t.Errorf("with a %s roof, the forecast went from %g to %g", unit, before, after)
		}
	}
}

func TestEachFactorScalesItsOwnWork(t *testing.T) {
	specs := map[int]string{
		factor.Compute: "gemm:m=8192,n=8192,k=8192", factor.Memory: "linear:in=32768,out=32768", factor.Launch: "relu:n=1",
		factor.Link: "allreduce:bytes=9GB", factor.Attention: "attention:heads=8,head_dim=64,q=512",
		factor.Convolution: "conv2d:in=8,out=8,h=9,w=9,kernel=1", factor.Elementwise: "add:n=1e9", factor.All: "resnet50",
	}
	for part, spec := range specs {
		options := half
		if part == factor.Link {
			options.Devices = 2
		}
		m := open(t, "h100")
		before := forecastOn(t, m, forecast.Library, spec, options).Total.Forecast
		m.Calibration = &roofline.Calibration{Factors: map[string]float64{factor.Names[part]: 2}}
		after := forecastOn(t, m, forecast.Library, spec, options)
		checkSums(t, after)
		if ratio := after.Total.Forecast.Seconds / before.Seconds; ratio < 1.8 || ratio > 2.001 {
			t.Errorf("a factor of 2 on %s makes %s take %g times as long", factor.Names[part], spec, ratio)
		}
	}
}

func TestReplicasDoNotWaitForEachOthersSequences(t *testing.T) {
	one := forecastOf(t, "h100", forecast.VLLM, "llama-3.1-8b", workload.Options{Phase: "decode", Batch: 64})
	many := forecastOf(t, "h100", forecast.VLLM, "llama-3.1-8b", workload.Options{Phase: "decode", Batch: 512, Devices: 8, Parallel: "data"})
	if many.Seconds != one.Seconds {
		t.Errorf("one replica takes %g s, and each of eight %g s", one.Seconds, many.Seconds)
	}
}

func TestRestatingAMachineChangesNothing(t *testing.T) {
	for changed, spec := range map[string]string{
		"xeon-max-9480-hbm:bandwidth=1638.4GB/s": "relu:n=1e9", "epyc-9654:bandwidth=460.8GB/s": "relu:n=1e9",
		"mi300x:bf16=1307.4TFLOP/s": "gemm:m=8192,n=8192,k=8192", "h100:name=ours,price=1": "gemm:m=8192,n=8192,k=8192",
	} {
		base, _, _ := strings.Cut(changed, ":")
		before, after := forecastOf(t, base, "", spec, half), forecastOf(t, changed, "", spec, half)
		if math.Abs(after.HighSeconds/before.HighSeconds-1) > 1e-3 {
			t.Errorf("%s: %+v became %+v", changed, before, after)
		}
	}
}

func TestADTypeWithoutARoofIsNotFree(t *testing.T) {
	const spec = "gemm:m=4096,n=4096,k=4096"
	wide, narrow := forecastOf(t, "tpu-v5e", "", spec, workload.Options{}), forecastOf(t, "tpu-v5e", "", spec, half)
	if wide.Seconds < narrow.Seconds || !slices.Contains(wide.Extrapolated, "fp32 products without a roof") {
		t.Errorf("fp32 is %+v, and bf16 %+v", wide, narrow)
	}
	if widened := forecastOf(t, "v100", "", spec, half); widened.Seconds > 1.1*forecastOf(t, "v100", "", spec, workload.Options{}).Seconds {
		t.Errorf("bf16 on a V100 is slower than the fp32 at which it computes: %+v", widened)
	}
}

func TestCollectivesBeyondWhatWasTimedAreExtrapolated(t *testing.T) {
	for _, options := range []workload.Options{{Devices: 64}, {Devices: 8, Link: roofline.HostLink}} {
		if f := forecastOf(t, "h100", "", "allreduce:bytes=1GB", options); f.Extrapolated == nil {
			t.Errorf("%+v: got %+v", options, f)
		}
	}
}
