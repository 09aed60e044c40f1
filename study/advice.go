package study

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ridge/ridge/internal/base/factor"
	"github.com/ridge/ridge/internal/base/step"
	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/forecast"
	"github.com/ridge/ridge/roofline"
	"github.com/ridge/ridge/workload"
)

// leastGain is the speed-up under which a change to the workload is not worth naming.
const leastGain = 1.01

const mostAdvisedRows = 100_000

// advise runs the model again with each change, and ranks the changes by their forecast gain. A record of a run
// gets none: its question is how far it is from its bound, not where the bound could move.
func (p pairing) advise(a *roofline.Analysis) []roofline.Advice {
	if a.Total.Seconds == 0 || a.Workload.Profiled {
		return nil
	}
	if a.Workload.Format == "table" && len(a.Ops) > mostAdvisedRows {
		a.Workload.Notes = append(slices.Clip(a.Workload.Notes), "A table of over 100,000 rows gets no advice, which is slow at that size.")
		return nil
	}
	if !slices.ContainsFunc(a.Ops, func(r roofline.Result) bool { return r.Link == "" }) {
		return p.linkAdvice(a)
	}
	advice := slices.Concat(p.batchAdvice(a), p.optionAdvice(a), overlapAdvice(a), p.launchAdvice(a))
	advice = slices.DeleteFunc(advice, func(item roofline.Advice) bool { return max(item.Speedup, item.ForecastSpeedup) < leastGain })
	advice = append(advice, p.hardwareAdvice(a)...) // listed even without a gain: that is an answer too
	slices.SortStableFunc(advice, func(x, y roofline.Advice) int { return cmp.Compare(y.ForecastSpeedup, x.ForecastSpeedup) })
	return advice
}

// gain words one change to the workload. A change under which it cannot be counted is no advice.
func (p pairing) gain(change, description string, before, after *roofline.Analysis, err error) []roofline.Advice {
	if err != nil || after.Total.Seconds == 0 {
		return nil
	}
	more := items(&after.Workload) / items(&before.Workload)
	return adviceOf(change, description, before, more, after.Total.Seconds, p.runOf(after).Seconds())
}

// adviceOf takes how many times more one pass gets through after the change, and that pass's bound and forecast.
func adviceOf(change, description string, before *roofline.Analysis, more, bound, expected float64) []roofline.Advice {
	return []roofline.Advice{{
		Change: change, Description: description, Speedup: more * before.Total.Seconds / bound, Seconds: bound,
		ForecastSpeedup: more * before.Total.Forecast.Seconds / expected, Forecast: roofline.OpForecast{Seconds: expected},
	}}
}

// batchAdvice raises the batch until the slowest op that it can help is compute-bound, or memory is full.
func (p pairing) batchAdvice(a *roofline.Analysis) []roofline.Advice {
	const usualGrowth, leastShare = 16, 0.05
	var slowest roofline.Result
	helpedShare := 0.0
	for _, r := range a.Ops {
		if r.CrossoverBatch > a.Workload.Batch {
			if helpedShare += r.Seconds / a.Total.Seconds; r.Seconds > slowest.Seconds {
				slowest = r
			}
		}
	}
	batch := slowest.CrossoverBatch
	description := fmt.Sprintf("Batch %d, where %s turns compute-bound", batch, text.Shorten(slowest.Name, 40))
	if helpedShare < leastShare {
		batch = usualGrowth * a.Workload.Batch
		description = fmt.Sprintf("Batch %d, which spreads the fixed costs", batch)
	}
	if batch == 0 || (a.Total.Fits != nil && !*a.Total.Fits) {
		return nil
	}
	if larger, err := p.recount(func(o *workload.Options) { o.Batch = batch }); err == nil && larger.Batch != batch {
		return nil // the batch is fixed
	}
	isTooLarge := func(batch int64) bool { return !p.holds(func(o *workload.Options) { o.Batch = batch }) }
	if isTooLarge(batch) {
		batch = firstTrue(a.Workload.Batch, batch, isTooLarge) - 1
		description = fmt.Sprintf("Batch %d, the largest that fits in memory", batch)
	}
	after, err := p.atBatch(batch)
	return p.gain("batch", description, a, after, err)
}

func (p pairing) optionAdvice(a *roofline.Analysis) []roofline.Advice {
	var advice []roofline.Advice
	trains := step.Phase(a.Workload.Phase) == step.Train
	try := func(change, description string, apply func(*workload.Options)) {
		after, err := p.rerun(apply)
		advice = append(advice, p.gain(change, description, a, after, err)...)
	}
	for _, dtype := range []roofline.DType{roofline.Int8, roofline.Int4} {
		if !trains && a.Workload.WeightBytes > dtype.Bytes()*a.Workload.Parameters {
			description := fmt.Sprintf("Store the weights in %s (--weight-dtype %[1]s)", dtype)
			try("weight_dtype", description, func(o *workload.Options) { o.WeightDType = dtype })
		}
	}
	if !trains {
		try("kv_dtype", "Store the KV cache in fp8 (--kv-dtype fp8)", func(o *workload.Options) { o.KVDType = roofline.FP8 })
	}
	if roof := halfPrecisionRoof(a.Machine); roof != nil && a.Workload.DType.Bytes() > roof.DType.Bytes() {
		description := fmt.Sprintf("Mixed precision on the %s units (--dtype %s)", roof.Unit, roof.DType)
		if a.Total.MatmulFLOPs == 0 {
			description = fmt.Sprintf("Keep the data in %s (--dtype %[1]s)", roof.DType)
		}
		try("mixed_precision", description, func(o *workload.Options) { o.DType = roof.DType })
	}
	if roof := a.Machine.ComputeRoof(roofline.TF32, roofline.Matrix); roof != nil && roof.DType == roofline.TF32 &&
		a.Workload.DType == roofline.FP32 {
		try("tf32", "Multiply fp32 on the matrix units (--dtype tf32)", func(o *workload.Options) { o.DType = roofline.TF32 })
	}
	if size := a.Workload.Layout.MicroBatch; size > 0 {
		for _, other := range []int64{size / 2, 2 * size} {
			if resize := func(o *workload.Options) { o.MicroBatch = other }; other > 0 && p.holds(resize) {
				try("micro_batch", fmt.Sprintf("Micro-batches of %d (--micro-batch %[1]d)", other), resize)
			}
		}
	}
	if !p.options.Workload.Fuse {
		try("fuse", "Fuse elementwise ops into their producers (--fuse)", func(o *workload.Options) { o.Fuse = true })
	}
	if p.options.Workload.Attention == "naive" {
		try("fuse", "Fuse attention (--attention fused)", func(o *workload.Options) { o.Attention = "fused" })
	}
	return advice
}

// halfPrecisionRoof returns the machine's faster 16-bit roof, or nil.
func halfPrecisionRoof(m *roofline.Machine) *roofline.ComputeRoof {
	var best *roofline.ComputeRoof
	for _, dtype := range []roofline.DType{roofline.BF16, roofline.FP16} {
		roof := m.ComputeRoof(dtype, roofline.Matrix)
		if roof != nil && roof.DType == dtype && (best == nil || roof.FLOPsPerSecond > best.FLOPsPerSecond) {
			best = roof
		}
	}
	return best
}

// overlapAdvice runs matrix ops beside the others. The two streams still share the memory, the
// launches, and the arithmetic units where both use the same.
func overlapAdvice(a *roofline.Analysis) []roofline.Advice {
	var matrixOps, otherOps, hideable, bytes, read, written, launches float64
	busy := map[roofline.Unit]float64{}
	for _, r := range a.Ops {
		switch {
		case r.Link != "" || r.OnHost || r.Idle > 0:
			continue
		case r.Unit == roofline.Matrix:
			matrixOps += r.Seconds
		default:
			otherOps, hideable = otherOps+r.Seconds, hideable+min(r.Seconds, r.Forecast.Seconds)
		}
		if !r.Uncounted {
			bytes, read, written = bytes+r.BytesAt(a.Level), read+r.BytesRead, written+r.BytesWritten
			launches += a.Machine.LaunchSeconds * float64(r.Count)
		}
		busy[r.RoofUnit] += r.ComputeSeconds
	}
	memory := a.Machine.MemoryRoof(a.Level).Seconds(bytes, read, written)
	transfers := a.Total.Seconds - matrixOps - otherOps
	seconds := max(matrixOps, otherOps, memory, launches, busy[roofline.Matrix], busy[roofline.Vector]+busy[roofline.Scalar]) + transfers
	// The forecast gains no more than the bound does, and nothing on ops that its engine has fused away.
	expected := a.Total.Forecast.Seconds - min(a.Total.Seconds-seconds, hideable, a.Total.Forecast.Seconds/2)
	return adviceOf("overlap", "Overlap matrix and vector work", a, 1, seconds, expected)
}

func (p pairing) launchAdvice(a *roofline.Analysis) []roofline.Advice {
	return p.onChangedMachine(a, "launch", "No launch floor (graphs, persistent kernels)", p.runOf(a).WithoutLaunches(),
		func(m *roofline.Machine) { m.LaunchSeconds = 0 })
}

func (p pairing) hardwareAdvice(a *roofline.Analysis) []roofline.Advice {
	run := p.runOf(a)
	advice := p.onChangedMachine(a, "bandwidth", "Twice the bandwidth", run.Scaled(factor.Memory, 0.5), func(m *roofline.Machine) {
		roof := m.MemoryRoof(a.Level)
		roof.SetBandwidth(2 * roof.BytesPerSecond)
	})
	if slices.ContainsFunc(a.Ops, func(r roofline.Result) bool { return r.OnHost }) {
		advice = append(advice, p.onChangedMachine(a, "host_bandwidth", "Twice the host's bandwidth", run.WithScaledHost(factor.Memory, 0.5),
			func(m *roofline.Machine) {
				roof := m.Host.MemoryRoof(roofline.Main)
				roof.SetBandwidth(2 * roof.BytesPerSecond)
			})...)
	}
	advice = append(advice, p.linkAdvice(a)...)
	if !slices.ContainsFunc(a.Ops, func(r roofline.Result) bool { return r.Ridge > 0 }) {
		return advice
	}
	return append(advice, p.onChangedMachine(a, "compute", "Twice the FLOP/s", run.Scaled(factor.Compute, 0.5), func(m *roofline.Machine) {
		for i := range m.Compute {
			m.Compute[i].FLOPsPerSecond *= 2
		}
	})...)
}

func (p pairing) linkAdvice(a *roofline.Analysis) []roofline.Advice {
	if !slices.ContainsFunc(a.Ops, func(r roofline.Result) bool { return r.Link != "" }) {
		return nil
	}
	return p.onChangedMachine(a, "link", "Twice the link's rate", p.runOf(a).Scaled(factor.Link, 0.5), func(m *roofline.Machine) {
		if !slices.ContainsFunc(m.Links, func(link roofline.Link) bool { return link.Kind == roofline.NetworkLink }) {
			m.Links = append(m.Links, roofline.Link{Kind: roofline.NetworkLink, BytesPerSecond: m.NetworkRate()})
		}
		for i := range m.Links {
			m.Links[i].BytesPerSecond *= 2
		}
	})
}

// onChangedMachine takes the change twice: as the run that the forecast has of it, and as it applies to the roofs.
// A forecast from the changed roofs would set them against the old machine's measurements.
func (p pairing) onChangedMachine(
	a *roofline.Analysis, change, description string, changed *forecast.Run, apply func(*roofline.Machine),
) []roofline.Advice {
	p.machine = a.Machine.Clone()
	apply(p.machine)
	after, err := p.analyze(p.workload)
	if err != nil || after.Total.Seconds == 0 {
		return nil
	}
	return adviceOf(change, description, a, 1, after.Total.Seconds, changed.Seconds())
}
