package view

import (
	"strings"
	"testing"

	"github.com/ridge/ridge/roofline"
)

func launching(id string, bandwidth, peak, launch float64, basis roofline.Basis) *roofline.Machine {
	return &roofline.Machine{
		ID: id, LaunchSeconds: launch, LaunchBasis: basis, Memory: []roofline.MemoryRoof{{Level: roofline.Main, BytesPerSecond: bandwidth}},
		Compute: []roofline.ComputeRoof{{DType: roofline.FP32, Unit: roofline.Vector, FLOPsPerSecond: peak}},
	}
}

func TestAVerdictSaysWhatLosesAndWhy(t *testing.T) {
	box := launching
	big, norm := roofline.Op{Name: "big", FLOPs: 1e9, Bytes: 1e9}, roofline.Op{Name: "norm", FLOPs: 1e3, Bytes: 1e3}
	dense := roofline.Op{Name: "dense", FLOPs: 1e5, Bytes: 10}
	for _, c := range []struct {
		second     *roofline.Machine
		ops        []roofline.Op
		want, lack string
	}{
		{box("gpu", 1e12, 1e13, 2e-6, roofline.Assumed), []roofline.Op{norm}, "gpu is 200× slower than cpu", "0.005"},
		{box("gpu", 1e12, 1e13, 2e-6, roofline.Assumed), []roofline.Op{norm}, "floor: without launches, gpu is 10× as fast", "gain"},
		{box("gpu", 1e12, 1e13, 2e-6, roofline.Measured), []roofline.Op{norm}, "200× slower", "assumed"},
		{box("gpu", 1e9, 1e13, 2e-6, roofline.Assumed), []roofline.Op{norm}, "it has 1/100 of the bandwidth", "only"},
		{
			box("gpu", 1e12, 1e13, 2e-6, roofline.Assumed), []roofline.Op{big, norm},
			"norm gains nothing (200× slower; 0.2% of its time), only because of an assumed launch floor", "big",
		},
		{box("gpu", 1e12, 5e11, 2e-6, roofline.Assumed), []roofline.Op{big, dense}, "because the assumed launch floor sets the time", "only"},
	} {
		compared, err := roofline.Compare([]*roofline.Machine{box("cpu", 1e11, 1e12, 0, ""), c.second}, &roofline.Workload{Ops: c.ops},
			roofline.Options{})
		if err != nil {
			t.Fatal(err)
		}
		verdict := strings.Join(Comparison(compared, 0).Verdict.Paragraphs(), " ")
		if !strings.Contains(verdict, c.want) || strings.Contains(verdict, c.lack) {
			t.Errorf("got %q; want %q and not %q", verdict, c.want, c.lack)
		}
	}
}

// tinyRace compares a CPU with some GPUs, on two ops that take less time than a launch.
func tinyRace(t *testing.T, gpus ...*roofline.Machine) *View {
	t.Helper()
	work := &roofline.Workload{Ops: []roofline.Op{{Name: "norm", FLOPs: 1e3, Bytes: 1e3}, {Name: "add", FLOPs: 1e3, Bytes: 2e3}}}
	compared, err := roofline.Compare(append([]*roofline.Machine{launching("cpu", 1e11, 1e12, 0, "")}, gpus...), work, roofline.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return Comparison(compared, 0)
}

func TestTheBestOfManySaysWhenItsLeadIsAssumed(t *testing.T) {
	v := tinyRace(t, launching("a", 1e12, 1e13, 2e-6, roofline.Assumed), launching("timed", 1e12, 1e13, 2e-6, roofline.Measured),
		launching("slow", 1e9, 1e13, 2e-6, roofline.Assumed), launching("b", 2e12, 1e13, 2e-6, roofline.Assumed))
	if got, want := v.Verdict.Paragraphs()[0], "cpu over a, b comes only from an assumed launch floor."; !strings.HasSuffix(got, want) {
		t.Errorf("got %q; want %q", got, want)
	}
}

func TestALossIsSetApartFromItsVerdict(t *testing.T) {
	var out strings.Builder
	if err := tinyRace(t, launching("gpu", 1e12, 1e13, 2e-6, roofline.Assumed)).Document().WriteText(&out); err != nil {
		t.Fatal(err)
	}
	if want := "200× slower, latency"; !strings.Contains(out.String(), want) {
		t.Errorf("no %q in:\n%s", want, &out)
	}
}

func TestABarSaysWhenTheForecastHasAnotherWinner(t *testing.T) {
	for forecast, want := range map[float64]string{
		8: "1 s, 2× as fast; forecast 8 s, 2× slower",
		3: "1 s, 2× as fast; forecast 3 s",
	} {
		second := roofline.ComparedMachine{Seconds: 1, Speedup: 2, Forecast: &roofline.Forecast{Seconds: forecast}, ForecastSpeedup: 4 / forecast}
		if got := (Race{Machines: []roofline.ComparedMachine{{Seconds: 2}, second}}).Brief(1); got != want {
			t.Errorf("got %q; want %q", got, want)
		}
	}
}

func TestAVerdictGivesTheTrueCauseOfAGain(t *testing.T) {
	box := launching
	tiny, stream := roofline.Op{Name: "tiny", FLOPs: 1e3, Bytes: 1e3}, roofline.Op{Name: "stream", FLOPs: 1e6, Bytes: 4e9}
	dense := roofline.Op{Name: "dense", FLOPs: 6e10, Bytes: 1e6}
	timed, unknown := stream, roofline.Op{Name: "unknown", FLOPsUnknown: true, BytesUnknown: true, MeasuredSeconds: 9}
	timed.MeasuredSeconds = 1
	ddr, hbm, gpu := box("ddr", 1e11, 1e12, 0, ""), box("hbm", 4e11, 1e12, 0, ""), box("gpu", 2e11, 1e13, 2e-6, roofline.Assumed)
	for _, c := range []struct {
		machines   []*roofline.Machine
		ops        []roofline.Op
		want, lack string
	}{
		{[]*roofline.Machine{ddr, hbm}, []roofline.Op{dense, stream}, "4× the bandwidth for the memory-bound part", "little"},
		{[]*roofline.Machine{ddr, hbm}, []roofline.Op{dense, tiny}, "4× the bandwidth counts for little", "rest"},
		{[]*roofline.Machine{gpu, ddr}, []roofline.Op{tiny}, "floor of gpu: without launches, ddr is 2× slower", "mostly"},
		{[]*roofline.Machine{gpu, hbm}, []roofline.Op{tiny}, "mostly from the assumed launch floor of gpu", "only"},
		{[]*roofline.Machine{gpu, hbm}, []roofline.Op{stream}, "hbm is 2× as fast", "launch"},
		{[]*roofline.Machine{gpu, ddr}, []roofline.Op{stream}, "50% of the bandwidth", "leave out"},
		{[]*roofline.Machine{ddr, hbm}, []roofline.Op{timed, unknown}, "leave out 90% of the measured time", "launch"},
	} {
		compared, err := roofline.Compare(c.machines, &roofline.Workload{Ops: c.ops, Profiled: c.ops[0].MeasuredSeconds > 0}, roofline.Options{})
		if err != nil {
			t.Fatal(err)
		}
		verdict := strings.Join(Comparison(compared, 0).Verdict.Paragraphs(), " ")
		if !strings.Contains(verdict, c.want) || strings.Contains(verdict, c.lack) {
			t.Errorf("got %q; want %q and not %q", verdict, c.want, c.lack)
		}
	}
}
