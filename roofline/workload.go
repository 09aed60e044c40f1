package roofline

// Workload is a list of ops and what they keep in memory. Zero means unknown or not applicable.
type Workload struct {
	Name   string `json:"name"`
	Format string `json:"format,omitempty"` // what it was read from, such as "onnx"
	DType  DType  `json:"dtype,omitempty"`
	Phase  string `json:"phase,omitempty"`
	Batch  int64  `json:"batch,omitempty"`
	Seq    int64  `json:"seq,omitempty"`
	// Variant words the other choices that were given and apply, such as "int4 weights, fused".
	Variant string `json:"variant,omitempty"`

	// Tokens or Samples is what one pass gets through, over all devices.
	Tokens  float64 `json:"tokens,omitempty"`
	Samples float64 `json:"samples,omitempty"`

	Parameters      float64 `json:"parameters,omitempty"`
	WeightBytes     float64 `json:"weight_bytes,omitempty"`
	KVBytesPerToken float64 `json:"kv_bytes_per_token,omitempty"`
	// ActiveParameters is Parameters less those of the experts that a token does not pick.
	ActiveParameters float64 `json:"active_parameters,omitempty"`
	// TrainableParameters get gradients, in training.
	TrainableParameters float64 `json:"trainable_parameters,omitempty"`
	// ModelFLOPs is the products that a pass needs over all devices, with none that a split or recomputation adds.
	ModelFLOPs float64 `json:"model_flops,omitempty"`
	// StateBytes is what recurrent layers keep for each sequence, however long it is.
	StateBytes float64 `json:"state_bytes,omitempty"`
	// Footprint is what each device must hold, and HostFootprint what the host of a node's devices must.
	Footprint     Footprint `json:"footprint,omitzero"`
	HostFootprint Footprint `json:"host_footprint,omitzero"`

	// Devices is set when the ops are one device's share of the work.
	Devices  int    `json:"devices,omitempty"`
	Parallel string `json:"parallel,omitempty"`
	Layout   Layout `json:"layout,omitzero"`

	// GroupedBy is what each op's Group names: "module", "annotation" or "kind".
	GroupedBy string `json:"grouped_by,omitempty"`

	// Profiled marks a record of a run, with measured times or rates, as against counts alone.
	Profiled bool `json:"profiled,omitempty"`
	// ProfiledDevice is the device that a profile names, and ProfiledCapacityBytes its memory.
	ProfiledDevice        string  `json:"profiled_device,omitempty"`
	ProfiledCapacityBytes float64 `json:"profiled_capacity_bytes,omitempty"`
	// Copies are a profile's transfers and fills. They are in no total.
	Copies []Copy `json:"copies,omitempty"`
	// IdleSeconds is the time between a GPU profile's kernels.
	IdleSeconds *float64 `json:"-"`

	Ops []Op `json:"-"`
	// Notes are assumptions that a reader should know; Warnings are reasons for doubt.
	Notes    []string `json:"notes,omitempty"`
	Warnings []string `json:"-"`
}

// Layout is how a step is run, beyond its devices and its parallel mode.
type Layout struct {
	// BatchWays is how many devices take different samples, and Stages how many form a pipeline.
	BatchWays int `json:"batch_ways,omitempty"`
	Stages    int `json:"stages,omitempty"`
	// BubbleShare is the part of its micro-batches' time for which a stage waits, in the schedule that was asked for.
	// The forecast has that. The bound has the least of any interleaving.
	BubbleShare float64 `json:"bubble_share,omitempty"`
	// Uneven is set on a split that does not divide the heads or the experts.
	Uneven bool `json:"uneven,omitempty"`
	// NodeSize replaces the machine's.
	NodeSize int `json:"node_size,omitempty"`
	// MicroBatch is set when a device runs its batch in parts.
	MicroBatch int64 `json:"micro_batch,omitempty"`
	// Recompute is "attention" or "full". LoRA is the adapters' rank, and ZeRO a stage from 1 to 3.
	Recompute string `json:"recompute,omitempty"`
	LoRA      int    `json:"lora,omitempty"`
	ZeRO      int    `json:"zero,omitempty"`
}

// Footprint is memory in use at the peak, in bytes.
type Footprint struct {
	Weights     float64 `json:"weight_bytes,omitempty"`
	KVCache     float64 `json:"kv_bytes,omitempty"`
	State       float64 `json:"state_bytes,omitempty"`
	Activations float64 `json:"activation_bytes,omitempty"`
	Gradients   float64 `json:"gradient_bytes,omitempty"`
	Optimizer   float64 `json:"optimizer_bytes,omitempty"`
}

// Bytes returns the sum of the parts.
func (f Footprint) Bytes() float64 {
	return f.Weights + f.KVCache + f.State + f.Activations + f.Gradients + f.Optimizer
}

// Copy is the transfers of one kind in a profile.
type Copy struct {
	Name            string  `json:"name"`
	Count           int64   `json:"count"`
	Bytes           float64 `json:"bytes,omitempty"`
	MeasuredSeconds float64 `json:"measured_seconds"`
}

// Op is a piece of work. Its FLOPs, bytes and time cover all Count repeats.
type Op struct {
	Name  string `json:"name"`
	Kind  string `json:"kind"`
	Count int64  `json:"count"`
	// Group is the entry of Analysis.Groups that the op is summed in.
	Group string `json:"group,omitempty"`
	// DType is the dtype of the arithmetic. Unit is the best unit that the op can use, or empty
	// for whichever has the highest roof.
	DType DType `json:"dtype,omitempty"`
	Unit  Unit  `json:"unit,omitempty"`
	// OtherDTypes are further dtypes in which engines do this arithmetic, as for quantised weights.
	// The op is bounded by the fastest roof that the machine has for any of them, or for DType.
	OtherDTypes []DType `json:"other_dtypes,omitempty"`

	FLOPs       float64 `json:"flops"`
	MatmulFLOPs float64 `json:"matmul_flops"`
	// Bytes is main-memory traffic or, when Link is set, what crosses that link in one direction.
	Bytes float64  `json:"bytes"`
	Link  LinkKind `json:"link,omitempty"`
	// OnHost is set on work that the machine's Host does, from its own memory.
	OnHost bool `json:"on_host,omitempty"`
	// Idle is set on a pipeline's bubble, which lasts so many times as long as all the ops before it.
	Idle float64 `json:"idle,omitempty"`
	Mix
	// CacheBytes is the traffic that a profiler counted at each cache level.
	CacheBytes map[Level]float64 `json:"cache_bytes,omitempty"`

	MeasuredSeconds float64 `json:"measured_seconds,omitempty"`

	// FLOPsUnknown and BytesUnknown mark counts that could not be made, as against counts of zero.
	FLOPsUnknown bool `json:"flops_unknown,omitempty"`
	BytesUnknown bool `json:"bytes_unknown,omitempty"`
	// RateOnly marks an op of which only rates are known. Its counts are those of one second, and
	// its result has rates and shares of roofs, but no times.
	RateOnly bool `json:"rate_only,omitempty"`

	// Formula shows how the counts of one repeat were made.
	Formula string `json:"formula,omitempty"`
	// Products are the matrix products of one repeat, for running the op.
	Products []Product `json:"-"`
	// MixedWidths is set when the weights or the cache are stored at another width than the activations.
	MixedWidths bool `json:"-"`
	// Detail is what package workload knows of the op's kernels, for the forecast. Its content is internal.
	Detail any `json:"-"`
}

// Mix divides main-memory traffic by direction. Both parts are zero when only their sum is known.
type Mix struct {
	BytesRead    float64 `json:"bytes_read,omitempty"`
	BytesWritten float64 `json:"bytes_written,omitempty"`
}

// within scales down a mix that is more than the bytes, as when a caller has lowered only those.
func (m Mix) within(bytes float64) Mix {
	const rounding = 1e-9
	if sum := m.BytesRead + m.BytesWritten; sum > bytes*(1+rounding) {
		return Mix{m.BytesRead / sum * bytes, m.BytesWritten / sum * bytes}
	}
	return m
}

// covers reports whether the mix is known for traffic of so many bytes.
func (m Mix) covers(bytes float64) bool { return m != Mix{} || bytes == 0 }

// Product is Batch independent products C[M,N] = A[M,K] B[K,N].
type Product struct {
	Batch, M, N, K int64
	// TransposedB is set when B is stored as [N,K], as a linear layer's weights are.
	TransposedB bool
}
