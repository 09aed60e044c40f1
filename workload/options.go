package workload

import (
	"cmp"
	"fmt"
	"math"

	"github.com/ridge/ridge/internal/base/step"
	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/roofline"
	"github.com/ridge/ridge/workload/internal/limit"
	"github.com/ridge/ridge/workload/internal/op"
)

// Options say how a workload is counted. A zero value means the workload's own, or the default.
type Options struct {
	// DType sets the activations, the KV cache and unquantised weights; the other two override it.
	DType, WeightDType, KVDType roofline.DType
	// Batch is over all devices. Seq is the tokens of a sequence; in decode, the context.
	Batch, Seq int64
	// Phase is "forward" (or "prefill"), "decode" or "train".
	Phase string
	// Attention is "fused" or "naive".
	Attention string
	// Logits is "last" or "all".
	Logits string
	// Inputs binds the inputs of an ONNX or exported graph to shapes. For an ONNX input of one number, it holds the value.
	Inputs map[string][]int64
	// Images adds a multimodal model's vision tower, and so many images' tokens before each sequence.
	// ImageSize is their width and height in pixels.
	Images    int64
	ImageSize [2]int64
	// Fuse merges elementwise ops into their producers.
	Fuse bool
	// Explain gives each op its formula.
	Explain bool
	// By groups the ops by "module", "annotation" or "kind". Depth is the levels of modules or annotations that are
	// told apart, under any that hold all the others; the default is 1.
	By    string
	Depth int

	// Devices splits the work. Parallel is "data", "tensor", "fsdp", "pipeline" or "expert", or degrees such as
	// "tensor=8,pipeline=4" with data parallelism over the rest; the default is data for training and tensor
	// otherwise. Link is that of the collectives inside a node; the default is the peer link.
	Devices  int
	Parallel string
	Link     roofline.LinkKind
	// NodeSize replaces the machine's. MicroBatch is the part of its batch that a device runs at once.
	NodeSize   int
	MicroBatch int64
	// Interleave is the chunks in which each stage of a pipeline has its layers.
	Interleave int

	// Recompute is "none", "attention" or "full". LoRA is the rank of adapters, which alone are trained. ZeRO is 1, 2 or 3.
	Recompute  string
	LoRA, ZeRO int

	// Offload lists what lives in the memory of a machine's host, for CountOn: "auto", the default, "experts", "layers=N",
	// "kv", "optimizer" and "fast=PERCENT". OffloadCompute is "host", the default, or "device", which fetches it.
	Offload, OffloadCompute string
}

// Messages name a setting in words, and its flag only in parentheses.
const (
	batchName       = "the batch size (--batch)"
	seqName         = "the sequence length (--seq)"
	devicesName     = "the number of devices (--devices)"
	imagesName      = "the number of images (--images)"
	imageSizeName   = "the images' size (--image-size)"
	depthName       = "the depth of groups (--depth)"
	dtypeName       = "the dtype (--dtype)"
	weightDTypeName = "the weight dtype (--weight-dtype)"
	kvDTypeName     = "the KV cache's dtype (--kv-dtype)"
)

// Normalize gives each name its standard spelling, and reports the first value that means nothing
// or is past its limit. What was not given stays empty. Count does this itself.
func (o Options) Normalize() (Options, error) {
	err := cmp.Or(
		checkSize(o.Batch, batchName, limit.Size), checkSize(o.Seq, seqName, limit.Size),
		checkSize(int64(o.Devices), devicesName, limit.Devices),
		checkSize(o.Images, imagesName, limit.Images),
		checkSize(o.ImageSize[0], imageSizeName, limit.Pixels), checkSize(o.ImageSize[1], imageSizeName, limit.Pixels),
		pick(&o.Phase, "phase", string(step.Forward), "prefill", string(step.Decode), string(step.Train)),
		pick(&o.Attention, "attention", "fused", "naive"),
		pick(&o.By, "grouping", byModule, byAnnotation, byKind), checkSize(int64(o.Depth), depthName, limit.Size),
		pick(&o.Logits, "logits", "last", "all"),
		o.normalizePlacement(),
		pickDType(&o.DType, "--dtype"), pickDType(&o.WeightDType, "--weight-dtype"), pickDType(&o.KVDType, "--kv-dtype"),
	)
	if (o.ImageSize[0] == 0) != (o.ImageSize[1] == 0) {
		err = cmp.Or(err, fmt.Errorf("%s needs both a width and a height", imageSizeName))
	}
	if o.Phase == "prefill" {
		o.Phase = string(step.Forward)
	}
	return o, err
}

// checkSize takes a power of two as the limit. A size of 0 was not given.
func checkSize(size int64, name string, most int64) error {
	if size < 0 || size > most {
		return fmt.Errorf("%s is %d, and must be from 1 to the limit of 2^%.0f", name, size, math.Log2(float64(most)))
	}
	return nil
}

func pick[S ~string](value *S, what string, known ...S) (err error) {
	if *value != "" {
		*value, err = text.Pick(what, string(*value), known...)
	}
	return err
}

func pickDType(dtype *roofline.DType, flag string) (err error) {
	if *dtype == "" {
		return nil
	}
	if *dtype, err = roofline.ParseDType(string(*dtype)); err != nil {
		return fmt.Errorf("%w (%s)", err, flag)
	}
	return nil
}

func (o Options) settings() op.Settings {
	return op.Settings{
		DType: o.DType, WeightDType: o.WeightDType, KVDType: o.KVDType, Batch: o.Batch, Seq: o.Seq,
		Phase: step.Phase(o.Phase), NaiveAttention: o.Attention == "naive",
		Logits: o.Logits, Inputs: o.Inputs, Images: o.Images, ImageSize: o.ImageSize,
		Devices: o.Devices, Link: cmp.Or(o.Link, roofline.PeerLink),
	}
}

// ignored returns a warning for each option that was given and had no effect.
func (o Options) ignored(takes op.Setting, isModel bool) []string {
	var warnings []string
	phase := step.Phase(o.Phase)
	trains := isModel && phase == step.Train && takes&op.TakesDevices == 0
	for _, option := range []struct {
		name           string
		given, applies bool
	}{
		{batchName, o.Batch != 0, takes&op.TakesBatch != 0},
		{seqName, o.Seq != 0, takes&op.TakesSeq != 0},
		{"the decode phase (--phase decode)", phase == step.Decode, takes&op.TakesDecode != 0},
		{"the form of attention (--attention)", o.Attention != "", takes&op.TakesAttention != 0},
		{"the choice of logits (--logits)", o.Logits != "", takes&op.TakesLogits != 0},
		{weightDTypeName, o.WeightDType != "", takes&op.TakesWeightDType != 0},
		{kvDTypeName, o.KVDType != "", takes&op.TakesKVDType != 0},
		{imagesName, o.Images != 0, takes&op.TakesImages != 0},
		{imageSizeName, o.ImageSize != [2]int64{}, takes&op.TakesImages != 0},
		{"the shape of an input (--input)", len(o.Inputs) > 0, takes&op.TakesInputs != 0},
		{fmt.Sprintf("the %s phase (--phase %[1]s)", phase), phase == step.Train || phase == step.Forward, isModel && takes&op.TakesDevices == 0},
		{"fusion (--fuse)", o.Fuse, isModel},
		{devicesName, o.Devices > 1, isModel},
		{"the parallel mode (--parallel)", o.Parallel != "", takes&op.TakesDevices == 0},
		{microBatchName, o.MicroBatch != 0, takes&op.TakesBatch != 0},
		{"recomputation (--recompute)", o.Recompute != "" && o.Recompute != noRecompute, trains},
		{loraName, o.LoRA != 0, trains},
		{"ZeRO (--zero)", o.ZeRO != 0, trains || (isModel && o.ZeRO == 3)},
	} {
		if option.given && !option.applies {
			warnings = append(warnings, option.name+" does not apply to this workload and was ignored")
		}
	}
	if o.Devices <= 1 && (o.Parallel != "" || o.Link != "") {
		warnings = append(warnings, "the parallel mode (--parallel) and the link (--link) need 2 or more devices (--devices), and were ignored")
	}
	if o.Devices <= 1 && o.NodeSize > 0 {
		warnings = append(warnings, nodeSizeName+" needs 2 or more devices (--devices), and was ignored")
	}
	if o.Depth > 0 && o.By != byModule && o.By != byAnnotation {
		warnings = append(warnings, depthName+" needs a grouping by module or annotation (--by), and was ignored")
	}
	return warnings
}

// variant words the choices that apply to a model, and that its other settings do not show.
func (o Options) variant(takes op.Setting) string {
	var words []string
	for _, choice := range []struct {
		words   string
		applies bool
	}{
		{string(o.WeightDType) + " weights", o.WeightDType != "" && takes&op.TakesWeightDType != 0},
		{string(o.KVDType) + " KV cache", o.KVDType != "" && takes&op.TakesKVDType != 0},
		{o.Attention + " attention", o.settings().NaiveAttention && takes&op.TakesAttention != 0},
		{o.Logits + " logits", o.Logits != "" && takes&op.TakesLogits != 0},
		{text.Count(int(o.Images), "image"), o.Images != 0 && takes&op.TakesImages != 0},
		{"fused", o.Fuse},
	} {
		if choice.applies {
			words = append(words, choice.words)
		}
	}
	return text.Join(", ", words...)
}
