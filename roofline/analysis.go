package roofline

import "encoding/json"

// Bound names what limits an op.
type Bound string

// The verdicts.
const (
	ComputeBound Bound = "compute"
	MemoryBound  Bound = "memory"
	LatencyBound Bound = "latency"
	LinkBound    Bound = "link"
	// BubbleBound is the time for which a stage of a pipeline waits on the others.
	BubbleBound Bound = "bubble"
)

// Analysis is a workload on a machine: the document that `ridge analyze --format json` prints.
type Analysis struct {
	Schema   string   `json:"schema"`
	Machine  *Machine `json:"machine"`
	Level    Level    `json:"level"`
	Workload Workload `json:"workload"`
	Ops      []Result `json:"ops"`
	Total    Total    `json:"total"`
	// Groups are there when the ops have a Group.
	Groups []Group `json:"groups,omitempty"`

	// These come from running the model again; package study fills them in.
	Advice   []Advice  `json:"advice,omitempty"`
	Sweep    *Sweep    `json:"sweep,omitempty"`
	Scaling  *Scaling  `json:"scaling,omitempty"`
	Baseline *Baseline `json:"baseline,omitempty"`
	Run      *Run      `json:"run,omitempty"`
	// BatchSweep is for a page, when no sweep was asked for.
	BatchSweep *Sweep `json:"batch_sweep,omitempty"`
	// Stops are the whole analysis at other values of either sweep, for a page's slider. They are not saved.
	Stops map[int64]*Analysis `json:"-"`

	Warnings []string `json:"warnings"`
}

// Result is an op with its verdict.
type Result struct {
	Op
	// Uncounted is set when FLOPs or bytes are unknown. Only a transfer then has a verdict.
	Uncounted bool    `json:"uncounted,omitempty"`
	Intensity float64 `json:"intensity"`

	// The compute roof that applies. It is absent when the machine has none for the dtype.
	RoofDType          DType   `json:"roof_dtype,omitempty"`
	RoofUnit           Unit    `json:"roof_unit,omitempty"`
	RoofFLOPsPerSecond float64 `json:"roof_flops_per_second,omitempty"`
	// Bandwidth is the memory roof that applies, and Ridge the compute roof over it.
	Bandwidth Bandwidth `json:"bandwidth,omitzero"`
	Ridge     float64   `json:"ridge,omitempty"`

	// Seconds is the least time of the op as a kernel of its own, and Bound names the limit that sets it.
	Seconds float64 `json:"seconds,omitempty"`
	Bound   Bound   `json:"bound,omitempty"`
	// LaunchFreeSeconds is Seconds without the launch floor.
	LaunchFreeSeconds float64 `json:"launch_free_seconds,omitempty"`
	ComputeSeconds    float64 `json:"compute_seconds,omitempty"`
	MemorySeconds     float64 `json:"memory_seconds,omitempty"`
	// CacheSeconds is the bound at the last-level cache, given when the whole workload fits there.
	CacheSeconds float64 `json:"cache_seconds,omitempty"`
	// Forecast is what the engine of Total.Forecast is expected to take.
	Forecast OpForecast `json:"forecast,omitzero"`
	// Share is the op's part of the time: of measured time in a profile, else of the bound.
	Share float64 `json:"share,omitempty"`

	Marginal       bool   `json:"marginal"`
	MarginalReason string `json:"marginal_reason,omitempty"`

	// CrossoverBatch is the least batch at which the op is compute-bound.
	CrossoverBatch    int64 `json:"crossover_batch,omitempty"`
	NeverComputeBound bool  `json:"never_compute_bound,omitempty"`

	// Efficiency is the bound over the measured time. It is above 1 for a point above its roof.
	Efficiency             float64 `json:"efficiency,omitempty"`
	AboveRoof              bool    `json:"above_roof"`
	MeasuredFLOPsPerSecond float64 `json:"measured_flops_per_second,omitempty"`
	MeasuredBytesPerSecond float64 `json:"measured_bytes_per_second,omitempty"`
	// Each share is a measured rate over its roof. It needs one count alone, so an uncounted op may have one.
	ShareOfComputeRoof float64 `json:"share_of_compute_roof,omitempty"`
	ShareOfMemoryRoof  float64 `json:"share_of_memory_roof,omitempty"`
	// Levels is the hierarchical roofline, when a profiler counted cache traffic.
	Levels []LevelResult `json:"levels,omitempty"`

	// toWin is set in a sum, where an op above its roof must not cancel what another can win.
	toWin *float64
}

// SecondsToWin returns the time that a measured op would save at its roof.
func (r Result) SecondsToWin() float64 {
	switch {
	case r.toWin != nil:
		return *r.toWin
	case r.Efficiency == 0:
		return 0
	}
	return max(r.MeasuredSeconds-r.Seconds, 0)
}

// Bandwidth is the rate that one mix of reads and writes can get from a memory level.
type Bandwidth struct {
	BytesPerSecond float64 `json:"bytes_per_second"`
	// LimitedBy is "read" or "write" when that roof holds the mix under the level's bandwidth.
	LimitedBy string `json:"limited_by,omitempty"`
}

// LevelResult is an op's traffic at one cache level.
type LevelResult struct {
	Level     Level   `json:"level"`
	Bytes     float64 `json:"bytes"`
	Intensity float64 `json:"intensity,omitempty"`
	// Seconds is the traffic over the level's bandwidth, when the machine has that roof.
	Seconds float64 `json:"seconds,omitempty"`
}

// Total is the sum over a workload's ops. Bytes that cross a link are not in Bytes.
type Total struct {
	FLOPs        float64 `json:"flops"`
	MatmulFLOPs  float64 `json:"matmul_flops"`
	Bytes        float64 `json:"bytes"`
	Intensity    float64 `json:"intensity"`
	FLOPsUnknown bool    `json:"flops_unknown,omitempty"` // for every op
	BytesUnknown bool    `json:"bytes_unknown,omitempty"`
	// Mix is known only when every op's is.
	Mix

	// Seconds has a launch for each op. LaunchFreeSeconds has none, so it also bounds an engine
	// that merges launches.
	Seconds           float64 `json:"seconds,omitempty"`
	LaunchFreeSeconds float64 `json:"launch_free_seconds,omitempty"`
	Bound             Bound   `json:"bound,omitempty"`
	// SecondsByBound splits Seconds by verdict.
	SecondsByBound map[Bound]float64 `json:"seconds_by_bound,omitempty"`
	// FitsCache is the last-level cache when it holds the whole workload, and CacheSeconds the bound there.
	FitsCache    Level   `json:"fits_cache,omitempty"`
	CacheSeconds float64 `json:"cache_seconds,omitempty"`

	Forecast *Forecast `json:"forecast,omitempty"`

	TokensPerSecond  float64 `json:"tokens_per_second,omitempty"`
	SamplesPerSecond float64 `json:"samples_per_second,omitempty"`
	// Fits is nil when the footprint or the capacity is unknown.
	Fits *bool `json:"fits,omitempty"`
	// FewestDevices is set when the workload does not fit and that many devices would hold it.
	FewestDevices int `json:"fewest_devices,omitempty"`
	// Remedies say what would make it fit. Package study fills in both.
	Remedies []string `json:"remedies,omitempty"`
	// Tiers are there for a machine with a host.
	Tiers []Tier `json:"tiers,omitempty"`
	// BubbleShare is that of the workload's Layout.
	BubbleShare float64 `json:"bubble_share,omitempty"`

	MeasuredSeconds float64 `json:"measured_seconds,omitempty"`
	// Efficiency covers the ops that have both a bound and a measured time.
	Efficiency       float64  `json:"efficiency,omitempty"`
	UncountedOps     int      `json:"uncounted_ops,omitempty"`
	UncountedSeconds float64  `json:"uncounted_seconds,omitempty"`
	IdleSeconds      *float64 `json:"idle_seconds,omitempty"`
	// HostBound is set when the device sat idle for more than half of a profile.
	HostBound bool `json:"host_bound,omitempty"`
}

// Advice is one change and what the model says that it gains.
type Advice struct {
	// Change is batch, weight_dtype, kv_dtype, mixed_precision, tf32, fuse, overlap, bandwidth, host_bandwidth,
	// compute, link, launch or micro_batch.
	Change      string `json:"change"`
	Description string `json:"description"`
	// Speedup is the gain in throughput, and Seconds the time of one pass after the change.
	Speedup float64 `json:"speedup"`
	Seconds float64 `json:"seconds"`
	// Those two are the bound's. ForecastSpeedup is the gain that is expected, by which advice is ranked.
	ForecastSpeedup float64    `json:"forecast_speedup,omitempty"`
	Forecast        OpForecast `json:"forecast,omitzero"`
}

// Sweep is a workload at several values of one parameter.
type Sweep struct {
	Parameter string      `json:"parameter"` // batch, seq or fast
	Steps     []SweepStep `json:"steps"`
}

// SweepStep is the total at one value.
type SweepStep struct {
	Value int64 `json:"value"`
	Total Total `json:"total"`
}

// Scaling compares several devices with one. Efficiency is throughput over Devices times one's.
type Scaling struct {
	Devices              int      `json:"devices"`
	Link                 LinkKind `json:"link"`
	SingleSeconds        float64  `json:"single_seconds"`
	SerialSeconds        float64  `json:"serial_seconds"`
	OverlappedSeconds    float64  `json:"overlapped_seconds"`
	SerialEfficiency     float64  `json:"serial_efficiency"`
	OverlappedEfficiency float64  `json:"overlapped_efficiency"`
}

// Run is the repeats of a step that get through so many tokens, or samples. All but BoundSeconds are by the forecast.
type Run struct {
	Tokens       float64 `json:"tokens"`
	Steps        float64 `json:"steps"`
	BoundSeconds float64 `json:"bound_seconds"`
	Seconds      float64 `json:"seconds"`
	Days         float64 `json:"days"`
	DeviceHours  float64 `json:"device_hours"`
	// USD is an estimate, and PriceBasis says from what.
	USD        float64 `json:"usd,omitempty"`
	PriceBasis string  `json:"price_basis,omitempty"`
	// MFU is the model FLOP utilisation: Workload.ModelFLOPs over what the devices' peak would give.
	MFU float64 `json:"mfu,omitempty"`
}

// Baseline is what moved since an earlier profile, the largest change in time first.
type Baseline struct {
	Name            string  `json:"name"`
	MeasuredSeconds float64 `json:"measured_seconds,omitempty"`
	Speedup         float64 `json:"speedup,omitempty"`
	Moves           []Move  `json:"ops"`
}

// Move is one op in two profiles. Before is nil for a new op, and After for one that is gone.
type Move struct {
	Name    string    `json:"name"`
	Before  *Position `json:"before,omitempty"`
	After   *Position `json:"after,omitempty"`
	Speedup float64   `json:"speedup,omitempty"`
}

// Position is where a measured op stands on the roofline.
type Position struct {
	Intensity       float64 `json:"intensity,omitempty"`
	FLOPsPerSecond  float64 `json:"flops_per_second,omitempty"`
	MeasuredSeconds float64 `json:"measured_seconds,omitempty"`
	Bound           Bound   `json:"bound,omitempty"`
}

// counts shadows the JSON keys that are left out when unknown but kept when zero.
type counts struct {
	FLOPs        *float64 `json:"flops,omitempty"`
	MatmulFLOPs  *float64 `json:"matmul_flops,omitempty"`
	Bytes        *float64 `json:"bytes,omitempty"`
	Intensity    *float64 `json:"intensity,omitempty"`
	BytesRead    *float64 `json:"bytes_read,omitempty"`
	BytesWritten *float64 `json:"bytes_written,omitempty"`
}

func when[T any](known bool, value T) *T {
	if !known {
		return nil
	}
	return &value
}

// MarshalJSON leaves out what is unknown, so that it is never read as zero.
func (r Result) MarshalJSON() ([]byte, error) {
	type plain Result
	type nested struct{ plain } // one level deeper than counts, so that counts wins
	hasFLOPs, hasBytes := !r.FLOPsUnknown && !r.RateOnly, !r.BytesUnknown && !r.RateOnly
	hasMix := hasBytes && r.Link == "" && r.covers(r.Bytes)
	return json.Marshal(struct {
		nested
		counts
	}{nested{plain(r)}, counts{
		when(hasFLOPs, r.FLOPs), when(hasFLOPs, r.MatmulFLOPs), when(hasBytes, r.Bytes),
		when(!r.Uncounted && r.Link == "" && r.Bytes+r.Intensity > 0, r.Intensity),
		when(hasMix, r.BytesRead), when(hasMix, r.BytesWritten),
	}})
}

// MarshalJSON leaves out what is unknown, so that it is never read as zero.
func (t Total) MarshalJSON() ([]byte, error) {
	type plain Total
	type nested struct{ plain }
	hasMix := !t.BytesUnknown && t.covers(t.Bytes)
	return json.Marshal(struct {
		counts
		nested
	}{counts{
		when(!t.FLOPsUnknown, t.FLOPs), when(!t.FLOPsUnknown, t.MatmulFLOPs), when(!t.BytesUnknown, t.Bytes),
		when(t.Intensity > 0 || (!t.FLOPsUnknown && t.FLOPs == 0 && t.Bytes > 0), t.Intensity),
		when(hasMix, t.BytesRead), when(hasMix, t.BytesWritten),
	}, nested{plain(t)}})
}
