package workload

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ridge/ridge/internal/base/step"
	"github.com/ridge/ridge/roofline"
	"github.com/ridge/ridge/workload/internal/op"
	"github.com/ridge/ridge/workload/internal/split"
)

// countModel turns a model's forward pass into one device's work for a whole step.
func countModel(model op.Model, options Options, m *roofline.Machine) (*roofline.Workload, error) {
	settings := options.settings()
	graph, err := model.Graph(settings)
	if err != nil {
		return nil, err
	}
	w := describe(graph, options)
	request, err := options.request(m)
	if err != nil {
		return nil, err
	}
	plan, err := split.New(model, settings, graph, request, w)
	if err != nil {
		return nil, err
	}
	ops := plan.Step()
	w.Footprint = plan.Footprint()
	w.ModelFLOPs = split.ModelFLOPs(graph, step.Phase(w.Phase), w.Layout.LoRA > 0) * float64(max(w.Batch, 1)) / float64(max(graph.Batch, 1))
	if w.Devices > 1 {
		w.Layout.NodeSize = options.NodeSize
	}
	if unfused := len(ops); options.Fuse {
		if ops = op.Fuse(ops); len(ops) == unfused {
			w.Warnings = append(w.Warnings, "fusion (--fuse) found no op to merge into its producer, and changed nothing")
		}
	}
	op.MarkFusible(ops)
	ops = plan.Place(ops)
	w.Ops = make([]roofline.Op, len(ops))
	for i, o := range ops {
		w.Ops[i] = o.Roofline(options.Explain)
	}
	groupModel(w, ops, options)
	return w, nil
}

// describe returns what is true of the whole model, on however many devices it runs.
func describe(graph *op.Graph, options Options) *roofline.Workload {
	phase := cmp.Or(step.Phase(options.Phase), step.Forward)
	if (phase == step.Decode && graph.Takes&op.TakesDecode == 0) || graph.Takes&op.TakesDevices != 0 {
		phase = step.Forward
	}
	w := &roofline.Workload{
		DType: graph.DType, Phase: string(phase), Batch: graph.Batch, Seq: graph.Seq, Variant: options.variant(graph.Takes),
		Tokens: graph.Tokens, KVBytesPerToken: graph.KVBytesPerToken,
		Notes:    slices.Clone(graph.Notes),
		Warnings: slices.Concat(graph.Warnings, options.ignored(graph.Takes, true)),
	}
	if w.Tokens == 0 {
		w.Samples = float64(graph.Batch)
	}
	w.Parameters, w.WeightBytes = graph.WeightsWith(graph.Ops)
	w.ActiveParameters, w.StateBytes = w.Parameters-graph.InactiveParameters, graph.StateBytes
	if options.DType != "" && options.WeightDType == "" && slices.ContainsFunc(graph.Ops, keepsWeights) {
		w.Warnings = append(w.Warnings,
			fmt.Sprintf("the dtype %s (--dtype) leaves the weights at the width that the file gives them; to change that, set %s",
				options.DType, weightDTypeName))
	}
	if uncounted := uncountedKinds(graph.Ops); uncounted != "" {
		w.Warnings = append(w.Warnings, fmt.Sprintf("these ops are uncounted, so the totals are too low: %s", uncounted))
	}
	return w
}

func keepsWeights(o op.Op) bool { return o.OwnWidth && o.Weights > 0 }

func uncountedKinds(ops []op.Op) string {
	const mostNamed = 12
	var kinds []string
	for _, o := range ops {
		if o.Uncounted && !slices.Contains(kinds, o.Kind.String()) {
			if len(kinds) == mostNamed {
				return strings.Join(kinds, ", ") + " and more"
			}
			kinds = append(kinds, o.Kind.String())
		}
	}
	return strings.Join(kinds, ", ")
}
