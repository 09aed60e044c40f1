package plots

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ridge/ridge/internal/view/draw/chart"
	"github.com/ridge/ridge/internal/view/draw/scene"
	"github.com/ridge/ridge/roofline"
)

// testMachine has its fp32 ridge at 10 FLOP/byte.
func testMachine() *roofline.Machine {
	return &roofline.Machine{
		ID: "box", Basis: roofline.Measured,
		Memory: []roofline.MemoryRoof{{Level: roofline.L2, BytesPerSecond: 1e12}, {Level: roofline.Main, BytesPerSecond: 1e11}},
		Compute: []roofline.ComputeRoof{
			{DType: roofline.FP32, Unit: roofline.Vector, FLOPsPerSecond: 1e12},
			{DType: roofline.FP32, Unit: roofline.Scalar, FLOPsPerSecond: 1e11},
		},
	}
}

// layers take 40 ms and 10 ms on testMachine.
func layers() *roofline.Workload {
	return &roofline.Workload{
		Name: "layers", Ops: []roofline.Op{{Name: "decode", FLOPs: 4e9, Bytes: 4e9}, {Name: "prefill", FLOPs: 1e10, Bytes: 1e8}},
	}
}

func analyze(t testing.TB, m *roofline.Machine, w *roofline.Workload) *roofline.Analysis {
	t.Helper()
	a, err := roofline.Analyze(m, w, roofline.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func drawn(t testing.TB) func(*Figure, error) *Figure {
	return func(figure *Figure, err error) *Figure {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return figure
	}
}

func drawOne(t testing.TB, a *roofline.Analysis, options Options) *Figure {
	t.Helper()
	return drawn(t)(Analyses([]*roofline.Analysis{a}, options))
}

func textNamed(t *testing.T, figure *Figure, content string) *scene.Text {
	t.Helper()
	texts := (*chart.Figure)(figure).Scene().Texts
	i := slices.IndexFunc(texts, func(text scene.Text) bool { return text.Content == content })
	if i < 0 {
		t.Fatalf("there is no %q in: %s", content, words(figure))
	}
	return &texts[i]
}

func words(figure *Figure) string {
	var all []string
	for _, text := range (*chart.Figure)(figure).Scene().Texts {
		all = append(all, text.Content)
	}
	return strings.Join(all, " ")
}

func wantWords(t *testing.T, figure *Figure, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(words(figure), phrase) {
			t.Errorf("there is no %q in: %s", phrase, words(figure))
		}
	}
}

func at(figure *Figure, intensity, rate float64) scene.Point {
	place, _ := (*chart.Figure)(figure).Locate(scene.Pt(intensity, rate))
	return place
}

// shapeAt returns the topmost marker that is centred on a value.
func shapeAt(t *testing.T, figure *Figure, intensity, rate float64) scene.Shape {
	t.Helper()
	for _, shape := range slices.Backward((*chart.Figure)(figure).Scene().Shapes) {
		var center scene.Point
		for i, p := range shape.Points {
			center = center.Towards(p, 1/float64(i+1))
		}
		if shape.Closed && center.Distance(at(figure, intensity, rate)) < 0.01 {
			return shape
		}
	}
	t.Fatalf("there is no marker at %g FLOP/byte and %g FLOP/s", intensity, rate)
	return scene.Shape{}
}

// lineThrough returns a line that passes through both points.
func lineThrough(figure *Figure, a, b scene.Point) (scene.Shape, bool) {
	for _, shape := range slices.Backward((*chart.Figure)(figure).Scene().Shapes) {
		on := func(p scene.Point) bool {
			return scene.Box{Center: p}.Grow(0.01).Crosses(shape.Points[0], shape.Points[1])
		}
		if !shape.Closed && shape.Stroke.Color != (chart.Options{}).Palette().Grid && on(a) && on(b) {
			return shape, true
		}
	}
	return scene.Shape{}, false
}

func TestPointsAndRoofsAgreeWithTheAxes(t *testing.T) {
	figure := drawOne(t, analyze(t, testMachine(), layers()), Options{})
	if decode := at(figure, 1, 1e11); math.Abs(textNamed(t, figure, "1").Center.X-decode.X)+
		math.Abs(textNamed(t, figure, "100 G").Center.Y-decode.Y) > 0.01 {
		t.Error("the tick labels are not at their values")
	}
	large, small := shapeAt(t, figure, 1, 1e11), shapeAt(t, figure, 100, 1e12)
	if ratio := large.Radius * large.Radius / (small.Radius * small.Radius); math.Abs(ratio-4) > 1e-9 || large.Fill == small.Fill {
		t.Errorf("four times the time has %g times the area, in colours %v and %v", ratio, large.Fill, small.Fill)
	}
	for name, ends := range map[string][4]float64{"slope": {0.5, 5e10, 10, 1e12}, "flat": {10, 1e12, 100, 1e12}} {
		if _, ok := lineThrough(figure, at(figure, ends[0], ends[1]), at(figure, ends[2], ends[3])); !ok {
			t.Errorf("the %s is missing", name)
		}
	}
	if strings.Contains(words(figure), "scalar") {
		t.Error("the scalar roof, which no op uses, is drawn")
	}
	if got, want := textNamed(t, figure, "Main memory  100 GB/s").Angle,
		at(figure, 1, 1e11).Heading(at(figure, 10, 1e12)); math.Abs(got-want) > 1e-9 {
		t.Errorf("the slope's label is at %g rad, and the slope at %g", got, want)
	}
	wantWords(t, figure, "ridge  10 FLOP/byte", "fp32 vector  1 TFLOP/s", "memory-bound", "compute-bound",
		"at best 50 ms, 80% of it memory-bound")
}

func TestMachineHasEveryRoofAndItsEvidence(t *testing.T) {
	m := testMachine()
	for intensity := 1.0; intensity < 4000; intensity *= 2 {
		m.Sweep = append(m.Sweep, roofline.SweepPoint{
			Series: "gemm", DType: roofline.FP32, Intensity: intensity, FLOPsPerSecond: min(intensity*9e10, 0.99e12),
		})
	}
	m.MemoryRoof(roofline.Main).ReadBytesPerSecond = 5e10
	figure := drawn(t)(Machines([]*roofline.Machine{m}, "", Options{}))
	shapeAt(t, figure, 2, 1.8e11)
	for _, label := range []string{"reading alone  50 GB/s", "L2  1 TB/s", "fp32 vector  1 TFLOP/s", "fp32 scalar  100 GFLOP/s"} {
		textNamed(t, figure, label)
	}
	if second(lineThrough(figure, at(figure, 2, 1e11), at(figure, 1000, 1e11))) {
		t.Error("the scalar roof is drawn in full")
	}
}

func TestEachBasisHasItsOwnLine(t *testing.T) {
	var seen [][]float64
	for _, style := range basisStyles {
		m := testMachine()
		m.Memory[1].Basis, m.Basis = style.basis, ""
		figure := drawn(t)(Machines([]*roofline.Machine{m}, "", Options{}))
		slope, ok := lineThrough(figure, at(figure, 1, 1e11), at(figure, 10, 1e12))
		if !ok || slices.ContainsFunc(seen, func(dashes []float64) bool { return slices.Equal(dashes, slope.Stroke.Dashes) }) {
			t.Errorf("a %s has no line of its own", style.words)
		}
		seen = append(seen, slope.Stroke.Dashes)
		wantWords(t, figure, style.words)
	}
}

func TestMeasuredPoints(t *testing.T) {
	w := layers()
	w.Ops[0].MeasuredSeconds, w.Ops[1].MeasuredSeconds = 0.4, 1e-5
	w.Ops[0].CacheBytes = map[roofline.Level]float64{roofline.L1: 4e10, roofline.L2: 8e9}
	a := analyze(t, testMachine(), w)
	a.Baseline = &roofline.Baseline{Name: "/runs/old.csv", Moves: []roofline.Move{{
		Before: &roofline.Position{Intensity: 2, FLOPsPerSecond: 1e8}, After: &roofline.Position{Intensity: 1, FLOPsPerSecond: 1e10},
	}}}
	figure := drawOne(t, a, Options{})
	for value, corners := range map[scene.Point]int{
		{X: 1, Y: 1e10}: 4, {X: 100, Y: 1e15}: 3, {X: 0.1, Y: 1e10}: 4, {X: 0.5, Y: 1e10}: 3, {X: 2, Y: 1e8}: 4,
	} {
		if got := len(shapeAt(t, figure, value.X, value.Y).Points); got != corners {
			t.Errorf("the marker at %v has %d corners; want %d", value, got, corners)
		}
	}
	if _, ok := lineThrough(figure, at(figure, 1, 1e10), at(figure, 1, 1e11)); !ok {
		t.Error("the measured point is not tied to its roof")
	}
	if before := at(figure, 2, 1e8); !second(lineThrough(figure, before, before.Towards(at(figure, 1, 1e10), 0.5))) {
		t.Error("no arrow leads from the baseline")
	}
	wantWords(t, figure, "above its roof", "L2  1 TB/s", "The machine has no L1 roof.", "before, in old.csv")
}

func second[A, B any](_ A, b B) B { return b }

func TestFigureSaysWhatItLeftOut(t *testing.T) {
	w := layers()
	w.Ops = append(w.Ops, roofline.Op{Name: "lookup", Bytes: 5e9}, roofline.Op{Name: "mystery", FLOPsUnknown: true})
	figure := drawOne(t, analyze(t, testMachine(), w), Options{XMax: 50})
	wantWords(t, figure, "Outside the axes: 1 point, with 10% of the time.",
		"Not drawn: 1 uncounted op; 1 op with no arithmetic (50% of the time).")

	bare := drawOne(t, analyze(t, testMachine(), w), Options{XMax: 50, NoNotes: true})
	if with, without := (*chart.Figure)(figure), (*chart.Figure)(bare); strings.Contains(words(bare), "1 point") ||
		without.Scene().Height >= with.Scene().Height || without.Notes() != with.Notes() {
		t.Errorf("without notes, the figure has %s and leaves %q for its caption", words(bare), without.Notes())
	}
}

func TestOnlyANegligibleTailFallsOff(t *testing.T) {
	w := &roofline.Workload{
		Ops: []roofline.Op{
			{Name: "tiny", FLOPs: 1, Bytes: 1, MeasuredSeconds: 0.1}, {Name: "above", FLOPs: 1e3, Bytes: 1e9, MeasuredSeconds: 1e-5},
		},
	}
	for i := range 60 {
		w.Ops = append(w.Ops, roofline.Op{FLOPs: float64(i+1) * 1e10, Bytes: 1e10, MeasuredSeconds: 1})
	}
	figure := drawOne(t, analyze(t, testMachine(), w), Options{})
	wantWords(t, figure, "Outside the axes: 1 point, with 0.2% of the time.")
	shapeAt(t, figure, 1e-6, 1e8)

	w.Ops[0].MeasuredSeconds = 1
	shapeAt(t, drawOne(t, analyze(t, testMachine(), w), Options{}), 1, 1)
}

func TestOpsInOnePlaceShareAPoint(t *testing.T) {
	w := layers()
	w.Ops = append(w.Ops, roofline.Op{Name: "larger", FLOPs: 3e10, Bytes: 3e8})
	figure := drawOne(t, analyze(t, testMachine(), w), Options{})
	if a, b := shapeAt(t, figure, 1, 1e11).Radius, shapeAt(t, figure, 100, 1e12).Radius; math.Abs(a-b) > 1e-9 {
		t.Errorf("two points of 40 ms have radii %g and %g", a, b)
	}
	wantWords(t, figure, "prefill, larger")
}

func TestTitleLeavesOutFolders(t *testing.T) {
	formats := map[string]string{
		"/runs/7/trace.json.gz": "kineto", `C:\hub\gpt2\config.json`: "hf", "./config.json": "hf", "/runs/counters": "table",
		"work:bytes=1GB/s": "layer",
	}
	for name, want := range map[string]string{
		"/runs/7/trace.json.gz": "trace.json.gz", `C:\hub\gpt2\config.json`: "gpt2", "./config.json": "config.json",
		"/runs/counters": "counters", "work:bytes=1GB/s": "work:bytes=1GB/s", "prefill/decode v1.5 mix": "prefill/decode v1.5 mix",
	} {
		if got := workloadName(&roofline.Workload{Name: name, Format: formats[name]}); got != want {
			t.Errorf("%s became %s", name, got)
		}
	}
}

func TestSweepIsAPath(t *testing.T) {
	a := analyze(t, testMachine(), layers())
	a.Sweep = &roofline.Sweep{Parameter: "batch"}
	for _, batch := range []float64{1, 4, 64} {
		w := &roofline.Workload{Ops: []roofline.Op{{FLOPs: batch * 1e9, Bytes: 1e9}}}
		a.Sweep.Steps = append(a.Sweep.Steps, roofline.SweepStep{Value: int64(batch), Total: analyze(t, testMachine(), w).Total})
	}
	figure := drawOne(t, a, Options{})
	if shapeAt(t, figure, 4, 4e11).Fill == shapeAt(t, figure, 64, 1e12).Fill {
		t.Error("steps on either side of the ridge have one colour")
	}
	wantWords(t, figure, "batch 1", "batch 64")
}

func TestComparisonStacksTimeByVerdict(t *testing.T) {
	fast := testMachine()
	fast.ID, fast.Memory[1].BytesPerSecond = "fast", 4e11
	comparison, err := roofline.Compare([]*roofline.Machine{testMachine(), fast}, layers(), roofline.Options{})
	if err != nil {
		t.Fatal(err)
	}
	figure := drawn(t)(Comparison(comparison, Options{}))
	shapeAt(t, figure, 1, 4e11)
	var widths []float64
	for _, shape := range (*chart.Figure)(figure).Scene().Shapes {
		if shape.Fill.A > 0 && (*chart.Figure)(figure).Frames()[1].Grow(0.01).Contains(shape.Points...) {
			widths = append(widths, shape.Points[1].X-shape.Points[0].X)
		}
	}
	if !slices.EqualFunc(widths, []float64{40, 10, 10, 10}, func(width, ms float64) bool { return math.Abs(width/widths[0]-ms/40) < 1e-9 }) {
		t.Errorf("the bars' pieces are %v wide; want 40:10 and 10:10", widths)
	}
	wantWords(t, figure, "20 ms, 2.5× as fast")
	for _, name := range []string{"box", "fast"} {
		if label := textNamed(t, figure, name); math.Abs(label.Center.Y-at(figure, 1, 1e12).Y) > label.Height {
			t.Errorf("%s is not named on the flat that both machines share", name)
		}
	}
}

func TestFleetFeaturesItsSlowNodes(t *testing.T) {
	var nodes []*roofline.Machine
	for i := range 20 {
		nodes = append(nodes, testMachine())
		nodes[i].ID = fmt.Sprint("node", i)
	}
	nodes[15].Memory[1].BytesPerSecond /= 2
	comparison, err := roofline.Compare(nodes, nil, roofline.Options{})
	if err != nil {
		t.Fatal(err)
	}
	comparison.Fleet = &roofline.Fleet{Slow: []roofline.SlowRoof{{ID: "node15", Roof: "main", Share: 0.5}}}
	wantWords(t, drawn(t)(Comparison(comparison, Options{})), "node15: Main memory 50 GB/s", "In grey: 18 more machines.")
}

func TestWideComparisonKeepsItsTextSize(t *testing.T) {
	comparison, err := roofline.Compare([]*roofline.Machine{testMachine(), testMachine()}, layers(), roofline.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if drawing := (*chart.Figure)(drawn(t)(Comparison(comparison, Options{Width: 16, Height: 5}))).Scene(); drawing.Zoom != 1 {
		t.Errorf("the text was shrunk to %g", drawing.Zoom)
	}
}

func TestSameInputGivesSameBytes(t *testing.T) {
	for _, format := range []string{"png", "svg", "pdf"} {
		var first, again bytes.Buffer
		for _, out := range []*bytes.Buffer{&first, &again} {
			a := analyze(t, testMachine(), randomWorkload(rand.New(rand.NewPCG(1, 2)), 40))
			if err := drawOne(t, a, Options{DPI: 50}).Encode(out, format); err != nil {
				t.Fatal(err)
			}
		}
		if first.Len() == 0 || !bytes.Equal(first.Bytes(), again.Bytes()) {
			t.Errorf("two runs give different %s", format)
		}
	}
}

func TestExtremeValuesDraw(t *testing.T) {
	w := &roofline.Workload{Ops: []roofline.Op{{FLOPs: 1e100, Bytes: 1e-100, MeasuredSeconds: 1e-100}, {FLOPs: 1e-100, Bytes: 1e100}, {}}}
	bare := testMachine()
	bare.Compute = nil
	for _, a := range []*roofline.Analysis{analyze(t, testMachine(), w), analyze(t, bare, layers()), analyze(t, bare, &roofline.Workload{})} {
		for _, options := range []Options{
			{}, {XMin: 1e30, YMax: 1e-30}, {XMin: 5, XMax: 5.1, YMin: 5e11, YMax: 5.1e11}, {Width: 1.5, Height: 1.5},
		} {
			options.DPI = 30
			figure := drawOne(t, a, options)
			if err := figure.Encode(io.Discard, "png"); err != nil || collisions(figure) != nil {
				t.Errorf("%+v: %v %v", options, err, collisions(figure))
			}
		}
	}
}

func TestBadInputIsAnError(t *testing.T) {
	machines := []*roofline.Machine{testMachine()}
	for want, err := range map[string]error{
		"no machine":          second(Machines(nil, "", Options{})),
		"no main-memory roof": second(Machines([]*roofline.Machine{{}}, "", Options{})),
		"no analysis":         second(Analyses([]*roofline.Analysis{nil}, Options{})),
		"machine is missing":  second(Analyses([]*roofline.Analysis{{}}, Options{})),
		"has no machine":      second(Comparison(nil, Options{})),
		"unknown dtype":       second(Machines(machines, "fp33", Options{})),
		"unknown theme":       second(Machines(machines, "", Options{Theme: "sepia"})),
		"NaN cannot limit":    second(Machines(machines, "", Options{XMin: math.NaN()})),
		"from 10 to 1":        second(Machines(machines, "", Options{YMin: 10, YMax: 1})),
		"megapixels":          second(Machines(machines, "", Options{Width: 50, DPI: 2400})),
		"no figure to write":  new(Figure).Encode(io.Discard, "png"),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want an error with %q", err, want)
		}
	}
}

func BenchmarkTenThousandPoints(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	w := randomWorkload(random, 10000)
	for i := range w.Ops {
		op := &w.Ops[i]
		op.FLOPs, op.MeasuredSeconds = op.Bytes*spread(random, 0.01, 1000), op.Bytes/spread(random, 1e8, 1e11)
	}
	a := analyze(b, testMachine(), w)
	for _, format := range []string{"png", "svg", "pdf"} {
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				if err := drawOne(b, a, Options{}).Encode(io.Discard, format); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestCloseReadAndWriteRoofsShareALabel(t *testing.T) {
	m := testMachine()
	main := m.MemoryRoof(roofline.Main)
	main.ReadBytesPerSecond, main.WriteBytesPerSecond = 55e9, 50e9
	textNamed(t, drawn(t)(Machines([]*roofline.Machine{m}, "", Options{})), "read 55 GB/s, write 50 GB/s")
}
