package page

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ridge/ridge/internal/view"
	"github.com/ridge/ridge/internal/view/draw/chart"
	"github.com/ridge/ridge/machine"
	"github.com/ridge/ridge/roofline"
	"github.com/ridge/ridge/study"
	"github.com/ridge/ridge/workload"
)

const (
	tip      = `texts("#main .tip")`
	rowNames = `texts("#main tbody td:first-child").map(name => name.slice(0, 8))`
	// answer is all that a page says of its current stop.
	answer = `texts("h1, .verdict, .warnings, #main text, #main .points, .help, .details").join("\n")`
)

// TestWhatAReaderLearns uses pages as their recipient would.
func TestWhatAReaderLearns(t *testing.T) {
	b := startBrowser(t)
	for name, check := range map[string]func(*browser){
		"slider": checkSlider, "compared slider": checkComparedSlider, "saved sweep": checkSavedSweep, "rows": checkRows, "trace": checkTrace,
		"machine": checkMachine, "comparison": checkComparison, "themes": checkThemes,
	} {
		t.Run(name, func(t *testing.T) {
			b.t = t
			b.resize(desk)
			b.emulate("screen", "light")
			check(b)
			checkAnyPage(b)
		})
	}
}

func decoding(t *testing.T, batch int64, stops bool) *study.Study {
	source, err := workload.Open("llama-3.1-8b")
	must(t, err)
	s, err := study.New(t.Context(), source, study.Options{Workload: workload.Options{Phase: "decode", Batch: batch}, Stops: stops})
	must(t, err)
	return s
}

func catalogued(t *testing.T, name string) *roofline.Machine {
	m, err := machine.Open(name, machine.Options{})
	must(t, err)
	return m
}

// slideTo512 checks that a page at batch 1, slid to 512, says all that the page of batch 512 does, and what the terminal does.
func slideTo512(b *browser, pageAt func(batch int64, stops bool) ([]byte, *view.View)) {
	direct, terminal := pageAt(512, false)
	b.open(direct)
	want := b.read(answer)
	sliding, _ := pageAt(1, true)
	b.open(sliding)
	b.want(`$("h1").innerText`, "batch 1,")
	b.press("Tab")
	b.press(slices.Repeat([]string{"ArrowRight"}, 9)...)
	b.want(`document.activeElement.ariaValueText`, "batch 512")
	b.want(answer, want)
	b.want(`texts(".verdict p").join("\n")`, strings.Join(terminal.Verdict.Paragraphs(), "\n"))
}

func checkSlider(b *browser) {
	slideTo512(b, func(batch int64, stops bool) ([]byte, *view.View) {
		a, err := decoding(b.t, batch, stops).Analyze(b.t.Context(), catalogued(b.t, "h100"))
		must(b.t, err)
		return render(b.t, Analysis, a), view.Analysis(a, 0)
	})
	b.want(`$("#main tbody tr").innerText`, "attention\tmemory")
	b.want(`row("gate_proj").innerText`, "gate_proj\tcompute")
	b.want(`texts("#sweep .current")`, "512\t")

	b.press("Tab", "ArrowDown")
	b.want(tip, "attention\nVerdict: memory")
	b.click(`heading("Op")`)
	b.evaluate(`$("input").focus()`)
	b.hover(`$(".spot")`)
	b.want(tip, "Verdict")
	b.press("Home")
	b.wantNone("a tip with the numbers of another batch", tip)
	b.want(`row("gate_proj").innerText`, "gate_proj\tmemory")
	b.want(rowNames, "attentio,attn_nor,attn_res,down_pro")
}

func checkComparedSlider(b *browser) {
	slideTo512(b, func(batch int64, stops bool) ([]byte, *view.View) {
		set := machine.Set{Machines: []*roofline.Machine{catalogued(b.t, "epyc-9654"), catalogued(b.t, "h100")}}
		c, err := decoding(b.t, batch, stops).Compare(b.t.Context(), set)
		must(b.t, err)
		return render(b.t, Comparison, c), view.Comparison(c, 0)
	})
	b.press("Home")
	b.want(`$(".verdict").innerText`, "only because of an assumed launch floor")
	b.want(`row("k_rope").innerText`, "× slower\tlatency")
}

func checkSavedSweep(b *browser) {
	b.open(render(b.t, Analysis, sweptAnalysis(b.t)))
	b.want(`$(".help").innerText`, "Twice the bandwidth: 1.67×")
	b.want(`$(".warnings").innerText`, "noisy <b>samples</b>")
	b.want(`texts("#main text")`, ",<script>,")
	b.wantNone("sliders that cannot change the verdict beside them", `$$("#main input")`)
	b.evaluate(`$("#sweep input").focus()`)
	b.press("End")
	b.want(`$(".slider").innerText`, "FLOP/B: 3343 · Verdict: compute · Memory-bound: 0% · Best time: 14 s · Tokens/s: 71.4")
}

func checkRows(b *browser) {
	b.open(render(b.t, Analysis, analyze(b.t, &roofline.Workload{Ops: []roofline.Op{
		{Name: "gate", FLOPs: 4e9, Bytes: 4e9}, {Name: "key", FLOPs: 1e9, Bytes: 1e9}, {Name: "tiny", FLOPs: 1.01e6, Bytes: 1e6},
		{Name: "square", FLOPs: 1e10, Bytes: 1e8}, {Name: "copy", Bytes: 9e7},
	}})))
	b.hover(`row("key").cells[0]`)
	b.want(tip, "key\nVerdict: memory\nShare: 16%\nBest time: 10 ms")
	b.want(`$("#main .tip").getBoundingClientRect().top >= $("#main .plot svg").getBoundingClientRect().bottom`, "true")
	b.hover(`$(".spot.lit")`) // which gate shares, and tiny lies over
	b.want(tip, "gate\nVerdict: memory\nShare: 66%\nBest time: 40 ms")
	b.want(tip, "Also here: key")
	b.want(`texts("tr.lit td:first-child")`, "gate,key")
	b.hover(`row("square").cells[0]`)
	b.want(`getComputedStyle(document.elementFromPoint(...middle($(".spot.lit")))).fill`, "rgb(230, 159, 0)") // compute-bound
	b.hover(`row("copy").cells[0]`)
	b.want(tip, "It has no point in the figure.")
}

func checkTrace(b *browser) {
	signature := "void at::native::slow_kernel<" + strings.Repeat("at::native::Functor<float, 4>, ", 60) + "int>(int, float*)"
	w := &roofline.Workload{Profiled: true}
	for i := range 60 {
		bytes := float64(i+10) * 1e9
		w.Ops = append(w.Ops, roofline.Op{Name: fmt.Sprint("tuned", i), FLOPs: bytes, Bytes: bytes, MeasuredSeconds: 1.01 * bytes / 1e11})
	}
	w.Ops = append(w.Ops, roofline.Op{Name: signature, FLOPs: 1e8, Bytes: 1e8, MeasuredSeconds: 0.05})
	b.open(render(b.t, Analysis, analyze(b.t, w)))
	b.want(`texts("#main th").slice(0, 3)`, "Op,To win,Verdict")
	b.want(`$("#main tbody tr").cells[0].innerText`, "slow_kernel")
	b.want(`$("#main tbody tr").cells[1].innerText`, "49 ms")
	b.wantNone("tall rows", `$$("#main tr").filter(r => r.offsetHeight > 100).map(r => r.innerText)`)
	b.press("Tab", "ArrowDown", "Enter")
	b.want(`document.activeElement.innerText`, signature)
	b.press("End")
	b.want(`inSight(document.activeElement.cells[0], "tr") + " " + inSight($(".spot.lit"), ".plot")`, "true true")
	b.click(`heading("Measured")`)
	b.want(`$("#main tbody td").innerText + " " + inSight($("#main tbody td"), "tbody")`, "tuned59 true")
}

func checkMachine(b *browser) {
	b.open(render(b.t, Machine, testMachine()))
	b.want(`$(".verdict").innerText`, "work under 10 FLOP/byte is memory-bound")
	b.want(`$(".help").innerText`, "L2 (1 MiB) has 10× the bandwidth")
	b.want(`$("main").innerText`, "node7")
	b.press("Tab", "ArrowRight")
	b.want(`$(".slider").innerText`, "Best: 800 GFLOP/s")
	b.want(`texts(".current td:first-child")`, "square")
}

func checkComparison(b *browser) {
	b.open(render(b.t, Comparison, comparison(b.t, nil)))
	b.want(`$(".slider").innerText`, "memory-bound, 4× as fast as the first")
	b.press("Tab", "End")
	b.want(`$(".slider").innerText`, "fast: at most 1 TFLOP/s in fp32, compute-bound, 1× as fast as the first")

	roofs, err := study.CompareRoofs(machine.Set{Machines: []*roofline.Machine{catalogued(b.t, "h100"), catalogued(b.t, "tpu-v5p")}},
		roofline.Options{})
	must(b.t, err)
	b.open(render(b.t, Comparison, roofs))
	b.want(`$(".slider").innerText`, "tpu-v5p: no fp32 roof is known")

	b.open(render(b.t, Comparison, comparison(b.t, layers(1))))
	b.want(`$(".verdict").innerText`, "fast is 2.52× as fast as box")
	b.want(`$(".verdict").innerText`, "prefill gains nothing (49% of its time), because that work is compute-bound and gets no more FLOP/s")
	b.hover(`$("#main tbody td")`)
	b.want(`"lit: " + $$(".spot.lit").length`, "lit: 2")
	b.want(tip, "Speed-up on fast: 4×")
	b.click(`heading("Time on box")`)
	b.click(`heading("Time on box")`)
	b.want(rowNames, ",prefill,<script>")
}

func checkThemes(b *browser) {
	const colours = `getComputedStyle(document.body).backgroundColor + " " +
		getComputedStyle($$("text").find(t => /intensity/.test(t.textContent))).fill`
	const light, dark = "rgb(255, 255, 255) rgb(27, 31, 36)", "rgb(21, 24, 29) rgb(232, 234, 237)"
	for _, c := range []struct{ theme, medium, reader, want string }{
		{"", "screen", "light", light}, {"", "screen", "dark", dark}, {"light", "screen", "dark", light},
		{"dark", "print", "dark", light}, {"dark", "screen", "light", dark},
	} {
		html, err := Analysis(sweptAnalysis(b.t), chart.Options{Theme: c.theme})
		must(b.t, err)
		b.emulate(c.medium, c.reader)
		b.open(html)
		b.want(colours, c.want)
	}
}

// missorted clicks each heading, and lists the columns whose quantities, as a reader understands them, are then out of order.
const missorted = `$$("th button").filter(button => {
	const prefixes = {n: 1e-9, µ: 1e-6, m: 1e-3, k: 1e3, M: 1e6, G: 1e9, T: 1e12, P: 1e15, Ki: 2**10, Mi: 2**20, Gi: 2**30, Ti: 2**40};
	const valueOf = shown => {
		const [, digits, prefix] = shown.match(/^[(!≥$]*([\d.]+(?:e[-+]\d+)?)(?:%|×.*| ([KMGT]i|[nµmkMGTP])?\S*)?$/) ?? [];
		return (digits * (prefixes[prefix] ?? 1)) ** (shown.includes("slower") ? -1 : 1);
	};
	button.click();
	const heading = button.closest("th"), sign = heading.ariaSort == "ascending" ? 1 : -1;
	const values = [...button.closest("table").tBodies[0].rows].map(r => valueOf(r.cells[heading.cellIndex].textContent)).filter(v => v >= 0);
	return values.some((value, i) => sign * (value - values[i-1]) < 0);
}).map(button => button.innerText)`

// overlapping lists a figure's level texts that stick out of it or into each other, in the browser's own font.
const overlapping = `$$("text:not([transform])").map(text => [text, text.getBoundingClientRect()]).filter(([text, a], i, all) =>
	a.right > text.ownerSVGElement.getBoundingClientRect().right || all.slice(0, i).some(([other, b]) =>
		other.ownerSVGElement == text.ownerSVGElement && a.left < b.right - 1 && b.left < a.right - 1 &&
		a.top + 3 < b.bottom && b.top + 3 < a.bottom)).map(([text]) => text.textContent)`

// checkAnyPage holds the open page to what every kind promises, on both screens and on paper.
func checkAnyPage(b *browser) {
	b.wantNone("columns out of order", missorted)
	for _, screen := range [][2]int{desk, phone} {
		b.resize(screen)
		b.wantNone("texts that overlap", overlapping)
		b.wantNone("texts under 7.5 px",
			`$$("text:not([transform])").filter(t => parseFloat(getComputedStyle(t).fontSize) * t.getScreenCTM().a < 7.5).length || ""`)
		b.want(`document.documentElement.scrollWidth <= innerWidth`, "true")
		if b.read(`$$("#main .spot").length`) == "0" {
			continue
		}
		const name = `$$("#main tbody tr").findLast(r => (r.blur(), r.focus(), $(".spot.lit"))).cells[0]`
		b.evaluate(`window.pointed = ` + name + `; pointed.closest(".scroll").scrollLeft = 1e4`)
		b.hover("pointed")
		b.want(tip, b.read(`(pointed.querySelector("summary") ?? pointed).textContent`)+"\n")
		b.want(`"row " + inSight(pointed, "tbody") + ", point " + inSight($(".spot.lit"), ".plot")`, "row true, point true")
		b.wantNone("a tip that hides its point, or most of the plot", `$$("#main .tip").filter(tip => {
			const [band, plot] = [tip, $("#main .plot svg")].map(e => e.getBoundingClientRect());
			return band.height > plot.height/2 || $$(".spot.lit").map(middle).every(([x, y]) => y > band.top && y < band.bottom)
		}).map(tip => tip.innerText)`)
	}
	const a4 = 718 // pixels between the margins
	b.resize([2]int{a4, 1000})
	b.emulate("print", "light")
	b.wantNone("tables that paper cuts off",
		`$$(".scroll").filter(e => e.scrollHeight > e.clientHeight + 1 || e.scrollWidth > e.clientWidth + 1).map(e => e.ariaLabel)`)
	b.want(`"scripts and images: " + document.querySelectorAll("script, img").length + "."`, ": 1.")
	b.wantQuiet()
}

// TestSavedPagesInChromium opens the pages that real commands wrote to the folder RIDGE_PAGES.
func TestSavedPagesInChromium(t *testing.T) {
	folder := os.Getenv("RIDGE_PAGES")
	if folder == "" {
		t.Skip("RIDGE_PAGES is not set; .ci/run report sets it")
	}
	paths, err := filepath.Glob(filepath.Join(folder, "*.html"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no pages in %s: %v", folder, err)
	}
	b := startBrowser(t)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			html, err := os.ReadFile(path)
			must(t, err)
			b.t = t
			b.resize(desk)
			b.emulate("screen", "light")
			b.open(html)
			if b.read(`$$("input").length`) != "0" {
				const said = `texts("h1, .slider").join()`
				before := b.read(said)
				if b.press("Tab", "End"); b.read(said) == before {
					t.Errorf("the slider leaves the page at %q", before)
				}
				b.want(said, b.read(`$("input").ariaValueText`))
			}
			checkAnyPage(b)
		})
	}
}
