package pt2

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/workload/internal/op"
)

// input is a tensor that the user passes.
type input struct {
	name string
	*shape
}

// axis is one that an input leaves open.
type axis struct {
	input    input
	position int
}

func (a axis) size() *size    { return a.input.sizes[a.position] }
func (a axis) symbol() string { return a.size().soleSymbol() }
func (a axis) String() string { return fmt.Sprintf("%s[%d]", a.input.name, a.position) }

// openAxes returns the first axis that has each symbol, and among those the batch and the sequence. A batch is axis 0. A
// sequence is the only other open axis of its input, so neither an image's sides nor those of a square mask are one.
// Dim.AUTO can give each input symbols of its own, so axes that were equal in the example are set together.
func openAxes(inputs []input, examples symbols) (all, batch, seq []axis) {
	join := func(axes []axis, a axis) []axis {
		if len(axes) > 0 && axes[0].size().value(examples) != a.size().value(examples) {
			return axes
		}
		return append(axes, a)
	}
	// A symbol that one input leaves open, as a square mask does, may be the sequence of a later one.
	seen, placed := map[string]bool{}, map[string]bool{"": true}
	for _, in := range inputs {
		later := map[string]bool{}
		for position, s := range in.sizes {
			if position > 0 && s.soleSymbol() != "" {
				later[s.soleSymbol()] = true
			}
		}
		for position := range in.sizes {
			a := axis{in, position}
			if placed[a.symbol()] {
				continue
			}
			if !seen[a.symbol()] {
				all, seen[a.symbol()] = append(all, a), true
			}
			isTwin := func(other int) bool { return other < len(in.sizes) && a.symbol() == in.sizes[other].soleSymbol() }
			switch {
			case position == 0:
				batch, placed[a.symbol()] = join(batch, a), true
			case len(later) == 1 && !isTwin(position-1) && !isTwin(position+1):
				seq, placed[a.symbol()] = join(seq, a), true
			}
		}
	}
	return all, batch, seq
}

// bind gives each symbol a value, and the graph its batch, its sequence length and the notes on them. The batch and the
// length override an input's shape, since sweeps change them.
func (m *model) bind(settings op.Settings, g *op.Graph) (symbols, error) {
	given, err := m.bindShapes(settings.Inputs)
	if err != nil {
		return nil, err
	}
	g.Takes |= op.TakesInputs
	for _, flag := range []struct {
		name   string
		length int64
		axes   []axis
		takes  op.Setting
	}{
		{"batch size (--batch)", settings.Batch, m.batch, op.TakesBatch}, {"sequence length (--seq)", settings.Seq, m.seq, op.TakesSeq},
	} {
		if len(flag.axes) > 0 {
			g.Takes |= flag.takes
		}
		if len(flag.axes) == 0 || flag.length == 0 {
			continue
		}
		var names []string
		for _, a := range flag.axes {
			value, ok := solve(a.size(), float64(flag.length))
			if !ok {
				return nil, fmt.Errorf("the %s is %d, which the export's constraints on the axis %s rule out", flag.name, flag.length, a)
			}
			given[a.symbol()], names = value, append(names, a.String())
		}
		g.Notes = append(g.Notes, fmt.Sprintf("The %s sets %s.", flag.name, text.Some(names, mostNamed)))
	}
	bound := maps.Clone(m.shapes.examples)
	maps.Copy(bound, given)
	return bound, m.describeAxes(bound, given, g)
}

func (m *model) bindShapes(shapes map[string][]int64) (symbols, error) {
	names, given := make([]string, len(m.inputs)), symbols{}
	for i, in := range m.inputs {
		names[i] = in.name
	}
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		index := slices.Index(names, name)
		if index < 0 {
			return nil, text.Unknown("input", name, names)
		}
		in := m.inputs[index]
		if len(shapes[name]) != len(in.sizes) {
			return nil, fmt.Errorf("input %s has %d axes, as in %s, but the shape given (--input) has %d",
				name, len(in.sizes), in.example.Shape(), len(shapes[name]))
		}
		for position, length := range shapes[name] {
			a := axis{in, position}
			if a.symbol() == "" {
				if fixed := a.size().value(nil); !math.IsNaN(fixed) && fixed != float64(length) {
					return nil, fmt.Errorf("the axis %s is fixed at %.0f, so it cannot be %d; export it with dynamic_shapes", a, fixed, length)
				}
				continue
			}
			value, ok := solve(a.size(), float64(length))
			if !ok || length == 0 {
				return nil, fmt.Errorf("the export's constraints on the axis %s rule out a size of %d (--input)", a, length)
			}
			if earlier, bound := given[a.symbol()]; bound && earlier != value {
				return nil, fmt.Errorf("the axis %s cannot be %d, since the export ties it to another that was given; make the inputs agree", a, length)
			}
			given[a.symbol()] = value
		}
	}
	return given, nil
}

func (m *model) describeAxes(bound, given symbols, g *op.Graph) error {
	var kept []string
	for _, a := range m.open {
		value, limits := bound[a.symbol()], m.ranges[a.symbol()]
		length := a.size().value(bound)
		if math.IsNaN(length) {
			return fmt.Errorf("the axis %s has no size; give the shape of %s (--input)", a, a.input.name)
		}
		if _, isGiven := given[a.symbol()]; !isGiven {
			kept = append(kept, fmt.Sprintf("%s = %.0f", a, length))
		}
		// PyTorch says that a size is at least 2 only because it does not trace 0 and 1.
		if (limits.Max != nil && value > *limits.Max) || (limits.Min != nil && *limits.Min > 2 && value < *limits.Min) {
			g.Warnings = append(g.Warnings,
				fmt.Sprintf("%s = %.0f is outside the range that the model was exported for, where it may run other ops", a, length))
		}
	}
	if kept != nil {
		g.Notes = append(g.Notes, fmt.Sprintf("These axes have the sizes of the export's example: %s.", text.Some(kept, mostNamed)))
	}
	if len(m.batch) > 0 {
		g.Batch = int64(m.batch[0].size().value(bound))
	}
	if len(m.seq) > 0 {
		g.Seq = int64(m.seq[0].size().value(bound))
	}
	if first := slices.IndexFunc(m.inputs, func(in input) bool { return len(in.sizes) > 1 }); first >= 0 {
		m.describeFirst(m.inputs[first], bound, g)
	}
	return nil
}

// describeFirst takes what no open axis has said from the first input. A matrix of indices is taken to be tokens.
func (m *model) describeFirst(in input, bound symbols, g *op.Graph) {
	t, known := in.at(bound, "")
	if !known {
		return
	}
	if len(m.batch) == 0 {
		g.Batch = t.Dims[0]
		g.Notes = append(g.Notes, "The graph's batch is fixed. Export it with a dynamic batch axis to see what a larger one gains.")
	}
	if len(t.Dims) == 2 && isIndex(t.DType) && (g.Seq == 0 || g.Seq == t.Dims[1]) {
		g.Seq, g.Tokens = t.Dims[1], t.Elements()
	}
}

// axesOf lists the sizes of the inputs, for an error.
func axesOf(inputs []input, bound symbols) string {
	var shapes []string
	for _, in := range inputs[:min(len(inputs), mostNamed)] {
		t, _ := in.at(bound, "")
		shapes = append(shapes, in.name+"="+t.Shape())
	}
	return strings.Join(shapes, ", ")
}
