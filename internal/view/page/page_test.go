package page

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ridge/ridge/internal/view/draw/chart"
	"github.com/ridge/ridge/roofline"
)

const markup = `"></text></svg></td><img src=x onerror="document.title='run'">`

// testMachine has its ridge at 10 FLOP/byte.
func testMachine() *roofline.Machine {
	return &roofline.Machine{
		ID: "box", Name: "Box" + markup, Basis: roofline.Measured, Warnings: []string{"noisy <b>samples</b>"},
		Provenance: &roofline.Provenance{Device: "cpu", Host: "node7", Threads: 2},
		Memory: []roofline.MemoryRoof{
			{Level: roofline.L2, BytesPerSecond: 1e12, CapacityBytes: 1 << 20}, {Level: roofline.Main, BytesPerSecond: 1e11},
		},
		Compute: []roofline.ComputeRoof{{DType: roofline.FP32, Unit: roofline.Vector, FLOPsPerSecond: 1e12}},
		Sweep: []roofline.SweepPoint{
			{Series: "gemm", Name: "thin", DType: roofline.FP32, Intensity: 1, FLOPsPerSecond: 9e10},
			{Series: "gemm", Name: "square", DType: roofline.FP32, Intensity: 100, FLOPsPerSecond: 8e11},
		},
	}
}

// layers take 900 µs, 40 ms and 10 ms at batch 1, so their order by text is not that by value.
func layers(batch float64) *roofline.Workload {
	return &roofline.Workload{Name: "layers", Batch: int64(batch), Tokens: batch, Ops: []roofline.Op{
		{Name: markup, FLOPs: batch * 9e6, Bytes: 9e7}, {Name: "<script>", FLOPs: batch * 4e9, Bytes: 4e9},
		{Name: "prefill", FLOPs: batch * 1e10, Bytes: 1e8},
	}}
}

func analyze(t *testing.T, w *roofline.Workload) *roofline.Analysis {
	t.Helper()
	a, err := roofline.Analyze(testMachine(), w, roofline.Options{})
	must(t, err)
	return a
}

func sweptAnalysis(t *testing.T) *roofline.Analysis {
	a := analyze(t, layers(1))
	a.Advice = []roofline.Advice{{Description: "Twice the bandwidth", Speedup: 1.67}}
	a.Sweep = &roofline.Sweep{Parameter: "batch"}
	for _, batch := range []float64{1, 2, 1000} {
		a.Sweep.Steps = append(a.Sweep.Steps, roofline.SweepStep{Value: int64(batch), Total: analyze(t, layers(batch)).Total})
	}
	return a
}

func comparison(t *testing.T, w *roofline.Workload) *roofline.Comparison {
	fast := testMachine()
	fast.ID, fast.Memory[1].BytesPerSecond = "fast", 4e11
	c, err := roofline.Compare([]*roofline.Machine{testMachine(), fast}, w, roofline.Options{})
	must(t, err)
	return c
}

func render[Result any](t *testing.T, page func(Result, chart.Options) ([]byte, error), result Result) []byte {
	t.Helper()
	html, err := page(result, chart.Options{})
	must(t, err)
	return html
}

func TestNamesStayText(t *testing.T) {
	for name, page := range map[string]func() []byte{
		"machine":    func() []byte { return render(t, Machine, testMachine()) },
		"analysis":   func() []byte { return render(t, Analysis, sweptAnalysis(t)) },
		"comparison": func() []byte { return render(t, Comparison, comparison(t, layers(1))) },
		"roofs":      func() []byte { return render(t, Comparison, comparison(t, nil)) },
	} {
		html := page()
		if bytes.Count(html, []byte("<script")) != 1 || bytes.Contains(html, []byte("<img")) || bytes.Contains(html, []byte("<b>samples")) {
			t.Errorf("%s: a name became markup", name)
		}
		if !bytes.Equal(html, page()) {
			t.Errorf("%s: two pages of one result differ", name)
		}
	}
}

func TestLongTableSaysWhatItLeftOut(t *testing.T) {
	w := &roofline.Workload{}
	for i := range maxRows + 5 {
		w.Ops = append(w.Ops, roofline.Op{Name: fmt.Sprint("op", i), FLOPs: 1e9, Bytes: float64(1+i%3) * 1e9})
	}
	if html := string(render(t, Analysis, analyze(t, w))); strings.Count(html, "<tr><td>op") != maxRows ||
		!strings.Contains(html, "first 2000 of 2005 rows") {
		t.Error("the table is not cut to its limit with a note")
	}
}

func TestEveryColourFollowsTheTheme(t *testing.T) {
	fixed := regexp.MustCompile(`\.s\d+\{[^}]*#`)
	for _, html := range [][]byte{
		render(t, Machine, testMachine()), render(t, Analysis, sweptAnalysis(t)), render(t, Comparison, comparison(t, layers(1))),
	} {
		if rule := fixed.Find(html); rule != nil {
			t.Errorf("%s is a colour that colorsOf lacks", rule)
		}
	}
	dark := colorsOf(chart.Options{Theme: "dark"}.Palette())
	for i, c := range lightColors {
		if first := slices.Index(lightColors, c); dark[first] != dark[i] {
			t.Errorf("%s stands for two colours of the dark theme", hex(c))
		}
	}
}

func TestAPageNamesNoFolder(t *testing.T) {
	const folder = "/home/ann/private work/"
	w := layers(1)
	w.Name, w.Format, w.Warnings = folder+"after/trace.json", "csv", []string{folder + "after/trace.json is odd"}
	a := analyze(t, w)
	a.Baseline, a.Stops = &roofline.Baseline{Name: folder + "before/trace.json"}, map[int64]*roofline.Analysis{2: analyze(t, w)}
	twin := testMachine()
	twin.ID = `C:\Users\ann\private\node.json:bandwidth=1TB/s`
	c, err := roofline.Compare([]*roofline.Machine{testMachine(), twin}, w, roofline.Options{})
	must(t, err)
	c.Warnings = append(c.Warnings, "left out "+folder+"broken.json: it is empty", "left out the host: "+folder+"host.json: it is empty")
	c.Warnings = append(c.Warnings, "left out "+folder+"a.json, "+folder+"b.json: for one, it has no link")
	plans := &roofline.Plans{Model: folder + "llama/config.json", Plans: []roofline.Plan{
		{ID: "box", Devices: 1, Batch: 1, TokenSeconds: 1, TokensPerSecond: 1, Arguments: []string{"--machine", folder + "box.json"}},
	}}
	for want, html := range map[string][]byte{
		"<h1>after/trace.json (batch 1)":                     render(t, Analysis, a),
		"<p>node.json:bandwidth=1TB/s is 1× as fast as box":  render(t, Comparison, c),
		"ridge analyze llama/config.json --machine box.json": render(t, Plans, plans),
	} {
		if !bytes.Contains(html, []byte(want)) || bytes.Contains(html, []byte("private")) {
			t.Errorf("the page that should say %q does not, or names a folder", want)
		}
	}
	if a.Stops[2].Workload.Name != w.Name || c.Machines[1].ID != twin.ID || plans.Plans[0].Arguments[1] != folder+"box.json" {
		t.Error("a result was changed")
	}
}

func TestAPageNamesADeviceAndItsHostByTheirFiles(t *testing.T) {
	for spec, want := range map[string]string{
		"/private/gpu.json+/private/cpu.json":                              "gpu.json+cpu.json",
		"/private/gpu.json:bandwidth=1e+3GB/s+/private/cpu.json:watts=200": "gpu.json:bandwidth=1e+3GB/s+cpu.json:watts=200",
		"h100+/private/cpu.json":                                           "h100+cpu.json",
		"/private/gpu.json+epyc-9654":                                      "gpu.json+epyc-9654",
		"/private/c++/gpu.json":                                            "gpu.json",
	} {
		plans := &roofline.Plans{Plans: []roofline.Plan{{Arguments: []string{spec}}}}
		m := &roofline.Machine{ID: spec}
		argument, id := withoutFolders(plans, planPaths(plans)).Plans[0].Arguments[0], withoutFolders(m, machinePaths(m)).ID
		if argument != want || id != want {
			t.Errorf("%s is %s in a plan and %s as an id; want %s", spec, argument, id, want)
		}
	}
}
