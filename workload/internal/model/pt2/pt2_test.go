package pt2

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ridge/ridge/workload/internal/aten"
	"github.com/ridge/ridge/workload/internal/op"
)

func TestSizes(t *testing.T) {
	const s = "Symbol('s0', positive=True, integer=True)"
	for text, want := range map[string]float64{
		s: 7,
		"Add(FloorDiv(Add(" + s + ", Integer(-1)), Integer(2)), Integer(1))":  4,
		"Mul(Integer(3), Pow(" + s + ", Integer(2)))":                         147,
		"Max(Integer(1), PythonMod(Mul(Integer(-1), " + s + "), Integer(4)))": 1,
		"TruncToInt(Mul(Float('1.5', precision=53), ToFloat(" + s + ")))":     10,
		"ceiling(Mul(Rational(1, 2), " + s + "))":                             4,
		"Symbol('u0')": math.NaN(), "Zeta(Integer(2))": math.NaN(), "Add(": math.NaN(), "Add()": math.NaN(), "Integer(2))": math.NaN(),
	} {
		if got := parseSize(text).value(symbols{"s0": 7}); got != want && !(math.IsNaN(got) && math.IsNaN(want)) {
			t.Errorf("%s is %g, want %g", text, got, want)
		}
	}
}

func TestTheSequenceIsFoundAfterASquareMask(t *testing.T) {
	b, s := &size{symbol: "b"}, &size{symbol: "s"}
	mask, ids := input{"mask", &shape{sizes: []*size{b, s, s}}}, input{"ids", &shape{sizes: []*size{b, s}}}
	for want, inputs := range map[string][]input{"2 [ids[1]]": {mask, ids}, "2 []": {mask}} {
		if all, _, seq := openAxes(inputs, symbols{"b": 2, "s": 7}); fmt.Sprint(len(all), seq) != want {
			t.Errorf("got %v and the sequence %v; want %s", all, seq, want)
		}
	}
}

func TestStackTracesAreEmptied(t *testing.T) {
	for text, want := range map[string]string{
		`{"k": "File \"a\\\"\\", "b": "\"k\": \"", "k": "x"}`: `{"k": "", "b": "\"k\": \"", "k": ""}`, `{"k": "cut\`: `{"k": "`,
	} {
		if got := string(withoutText([]byte(text), "k")); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestCosts(t *testing.T) {
	const sdpa = "aten.scaled_dot_product_attention"
	for _, c := range []struct {
		inputs, output, target, arguments string
		flops, elements                   float64
	}{
		{"q=1x2x4x8 k=1x1x4x8", "y=1x2x4x8", sdpa, "q k k none:true float:0.0 bool:true enable_gqa=bool:true", 2 * 10 * 32, 64 + 64 + 64},
		{"q=1x2x4x8 m=4x4", "y=1x2x4x8", sdpa, "q q q m scale=float:0.5", 2 * 16 * 32, 4*64 + 16},
		{"q=1x1x4x8 k=1x1x2x8", "y=1x1x4x8", sdpa, "q k k none:true float:0.0 bool:true", 7 * 32, 64 + 32},
		{"q=4x8", "y=4x8", sdpa, "q q q", 16 * 32, 4 * 32},
		{"q=1x2x4x8 m=4x4", "y=1x2x4x8", "aten._scaled_dot_product_flash_attention_for_cpu", "q q q attn_mask=m", 2 * 16 * 32, 4*64 + 16},
		{"q=1x2x4x8", "y=1x2x4x8", "aten._scaled_dot_product_efficient_attention", "q q q none:true bool:false float:0.0 bool:true", 640, 256},
		{"x=4x10 p_w=6x4x3", "y=6x8", "aten.conv1d", "x p_w", 2 * 8 * 72, 40 + 72 + 48},
		{"x=2x8 p_w=4x8x3 o=4", "y=2x3", "aten._grouped_mm", "x p_w o", 2 * 2 * 8 * 3, 16 + 2*24 + 4 + 6},
		{"x=5x5", "y=5x5", "aten.mul", "x x", 0, 50},
		{"x=5x5 m=5", "y=5x5", "aten.masked_fill", "x m float:-Infinity", 0, 55},
		{"x=5x5", "y=5x5", "aten.zeros_like", "x", 0, 25},
		{"x=100x5 new=1x5", "y=100x5", "aten.slice_scatter", "x new", 0, 10},
	} {
		o := graphOf(t, new(sketch).input(c.inputs).node(c.output, c.target, c.arguments).archive(t), op.Settings{}).Ops[0]
		if o.MatmulFLOPs != c.flops || o.Bytes() != 4*c.elements {
			t.Errorf("%s(%s) has %g FLOPs and %g bytes, want %g and %g", c.target, c.arguments, o.MatmulFLOPs, o.Bytes(), c.flops, 4*c.elements)
		}
	}
}

func TestWhatCannotBeCountedIsListedAndKeepsItsWeights(t *testing.T) {
	s := new(sketch).input("x=bx8 p_w=8x8").node("y=bx8", "mine.add", "x p_w").node("z=bx8", "aten.relu", "y").node("w=ux8", "aten.relu", "z")
	g := graphOf(t, s.archive(t), op.Settings{Batch: 5})
	custom, after, unsized := g.Ops[0], g.Ops[1], g.Ops[2]
	if !custom.Uncounted || custom.Kind.String() != "mine::add" || custom.Parameters != 64 || after.FLOPs != 40 || !unsized.Uncounted ||
		len(g.Warnings) != 1 {
		t.Errorf("got %+v", g)
	}
}

func TestASparseOperandIsUncounted(t *testing.T) {
	graph := new(sketch).input("a=9x9 b=9x2").node("y=9x2", "aten.mm", "a b").json()
	sparse := strings.Replace(graph, `"a": {`, `"a": {"layout": 1, `, 1)
	g := graphOf(t, zipOf(t, map[string]string{"models/model.json": sparse}), op.Settings{})
	if !g.Ops[0].Uncounted || len(g.Warnings) != 1 || !strings.Contains(g.Warnings[0], "sparse") {
		t.Errorf("got %+v", g)
	}
}

func TestTheOrderOfTensorsChangesNoCount(t *testing.T) {
	s := new(sketch).input("x=bx8 p_w=4x8").node("y=bx4", "aten.linear", "x p_w").node("z=bx4", "aten.relu", "y")
	random := rand.New(rand.NewPCG(1, 2))
	for range 10 {
		random.Shuffle(len(s.tensors), func(i, j int) { s.tensors[i], s.tensors[j] = s.tensors[j], s.tensors[i] })
		if ops := graphOf(t, s.archive(t), op.Settings{Batch: 3}).Ops; ops[0].MatmulFLOPs != 192 || ops[1].Bytes() != 96 {
			t.Fatalf("got %+v", ops)
		}
	}
}

func FuzzGraph(f *testing.F) {
	f.Add(new(sketch).input("x=bx8 p_w=4x8").node("y=bx4", "aten.linear", "x p_w").node("z=ux4", "aten.softmax", "y int:-1").json())
	f.Fuzz(func(t *testing.T, graph string) {
		g, err := tryGraph(zipOf(t, map[string]string{"models/model.json": graph}), op.Settings{Batch: 3})
		if err != nil {
			return
		}
		for _, o := range g.Ops {
			if sum := o.FLOPs + o.Bytes(); !(o.FLOPs >= 0 && o.Bytes() >= 0) || math.IsInf(sum, 0) {
				t.Fatalf("%+v", o)
			}
		}
	})
}

func TestStoredWeightsAreTiedByTheirStorageAlone(t *testing.T) {
	s := new(sketch).input("p_tied=8x8 p_spare=8x8 p_w=8x8 x=2x8").node("y=2x8", "aten.linear", "x p_w").node("z=2x8", "aten.linear", "y p_w")
	g := graphOf(t, zipOf(t, map[string]string{
		"models/model.json": s.json(), "data/weights/0": "data", "data/weights/1": "data",
		"data/weights/model_weights_config.json": `{"config": {"p_tied": {"path_name": "0"}, "p_w": {"path_name": "0"},
			"p_spare": {"path_name": "1"}}}`,
	}), op.Settings{})
	if parameters, _ := g.WeightsWith(g.Ops); parameters != 128 || g.ExtraParameters != 64 {
		t.Errorf("%g parameters, of which %g are unused", parameters, g.ExtraParameters)
	}
}

func TestErrorsNameTheirCause(t *testing.T) {
	good := new(sketch).input("x=2x8").node("y=2x8", "aten.relu", "x")
	changed := func(from, to string) []byte {
		return zipOf(t, map[string]string{"models/model.json": strings.Replace(good.json(), from, to, 1)})
	}
	for want, content := range map[string][]byte{
		"cut off":                good.archive(t)[:200],
		"checksum":               []byte(strings.Replace(string(good.archive(t)), "relu", "gelu", 1)),
		"model.json":             changed(`"nodes": [`, `"nodes": `),
		"version 9":              changed(`"major": 8`, `"major": 9`),
		"nothing before makes":   changed(`{"name": "x"}`, `{"name": "lost"}`),
		"has no valid shape":     changed(`"y": {`, `"other": {`),
		"has an axis of -8":      changed(`"as_int": 8`, `"as_int": -8`),
		"its nodes are all":      changed("relu", "view"),
		"holds no graph":         zipOf(t, nil),
		"pickle":                 zipOf(t, map[string]string{"data.pkl": ""}),
		"PyTorch 2.7 or earlier": zipOf(t, map[string]string{"serialized_exported_program.json": ""}),
	} {
		if _, err := tryGraph(content, op.Settings{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEveryRuleSurvivesAnyArguments(t *testing.T) {
	words := strings.Fields(`a b c d e p_w none:true int:0 int:2 int:-9 ints:[] ints:[0,0] ints:[3,3] bool:true float:0.0 string:"ab,bc"
		tensors:[] tensors:[{"name":"b"},{"name":"p_w"}] path=ints:[0,1] path=ints:[5,1] attn_mask=b`)
	sizes := strings.Fields("3 3x3 3x3x3 1x3x3x3 0x3 u")
	random := rand.New(rand.NewPCG(1, 2))
	targets := []string{"aten.to", "aten.reshape", "higher_order.cond", "higher_order.with_effects"}
	for _, name := range aten.Names() {
		if !strings.Contains(name, "::") {
			name = "aten::" + name
		}
		targets = append(targets, strings.Replace(name, "::", ".", 1))
	}
	for _, target := range targets {
		s := new(sketch).input("a=3 b=3x3 c=3x3x3 d=1x3x3x3 e=0x3 p_w=3x3").node("first=3", "aten.relu", "a")
		for i := range 40 {
			arguments := make([]string, random.IntN(9))
			for j := range arguments {
				if arguments[j] = words[random.IntN(len(words))]; j > 0 && j < 3 && random.IntN(2) == 0 {
					arguments[j] = arguments[0]
				}
			}
			s.node(strings.Repeat("y", i+1)+"="+sizes[random.IntN(len(sizes))], target, strings.Join(arguments, " "))
		}
		for _, forward := range graphOf(t, s.archive(t), op.Settings{}).Ops {
			for _, o := range append(forward.Backward(), forward) {
				if !(o.FLOPs >= 0 && o.Input >= 0 && o.Operand >= 0 && o.Weights >= 0 && o.Output >= 0) {
					t.Fatalf("%s: %+v", target, o)
				}
			}
		}
	}
}
