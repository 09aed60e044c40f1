package roofline

import "slices"

// Plus returns the op that does the work of both. It has o's name, kind and formula. A count that
// either op lacks is unknown in the sum, which then holds the part that is known. Two ops of which
// only rates are known give their mean rates.
func (o Op) Plus(other Op) Op {
	own, others := 1.0, 1.0
	if repeats := float64(o.Count + other.Count); o.RateOnly && other.RateOnly && repeats > 0 {
		own, others = float64(o.Count)/repeats, float64(other.Count)/repeats
	}
	sum := func(a, b float64) float64 { return own*a + others*b }
	if o.covers(o.Bytes) && other.covers(other.Bytes) {
		o.Mix = Mix{sum(o.BytesRead, other.BytesRead), sum(o.BytesWritten, other.BytesWritten)}
	} else {
		o.Mix = Mix{}
	}
	o.Count += other.Count
	o.FLOPs, o.MatmulFLOPs, o.Bytes = sum(o.FLOPs, other.FLOPs), sum(o.MatmulFLOPs, other.MatmulFLOPs), sum(o.Bytes, other.Bytes)
	o.MeasuredSeconds = sum(o.MeasuredSeconds, other.MeasuredSeconds)
	o.FLOPsUnknown = o.FLOPsUnknown || other.FLOPsUnknown
	o.BytesUnknown = o.BytesUnknown || other.BytesUnknown
	if len(o.CacheBytes)+len(other.CacheBytes) > 0 {
		cacheBytes := map[Level]float64{}
		for _, level := range allLevels {
			a, inOwn := o.CacheBytes[level]
			if b, inOther := other.CacheBytes[level]; inOwn || inOther {
				cacheBytes[level] = sum(a, b)
			}
		}
		o.CacheBytes = cacheBytes
	}
	return o
}

// Plus returns the result of running both ops in turn. It has r's roofs and verdict, so it suits
// ops that are alike.
func (r Result) Plus(other Result) Result {
	if timed := r.MeasuredSeconds + other.MeasuredSeconds; timed > 0 {
		mean := func(own, others float64) float64 {
			return (own*r.MeasuredSeconds + others*other.MeasuredSeconds) / timed
		}
		r.toWin = new(r.SecondsToWin() + other.SecondsToWin())
		r.Efficiency = mean(r.Efficiency, other.Efficiency)
		r.MeasuredFLOPsPerSecond = mean(r.MeasuredFLOPsPerSecond, other.MeasuredFLOPsPerSecond)
		r.MeasuredBytesPerSecond = mean(r.MeasuredBytesPerSecond, other.MeasuredBytesPerSecond)
		r.ShareOfComputeRoof = mean(r.ShareOfComputeRoof, other.ShareOfComputeRoof)
		r.ShareOfMemoryRoof = mean(r.ShareOfMemoryRoof, other.ShareOfMemoryRoof)
	}
	r.Op = r.Op.Plus(other.Op)
	r.Seconds += other.Seconds
	r.LaunchFreeSeconds += other.LaunchFreeSeconds
	r.ComputeSeconds += other.ComputeSeconds
	r.MemorySeconds += other.MemorySeconds
	r.CacheSeconds += other.CacheSeconds
	r.Forecast.Seconds += other.Forecast.Seconds
	r.Share += other.Share
	r.Uncounted, r.AboveRoof = r.Uncounted || other.Uncounted, r.AboveRoof || other.AboveRoof
	return r
}

// Plus is Result.Plus for two ops of one comparison.
func (op ComparedOp) Plus(other ComparedOp) ComparedOp {
	op.Count, op.FLOPs, op.Bytes = op.Count+other.Count, op.FLOPs+other.FLOPs, op.Bytes+other.Bytes
	op.Machines = slices.Clone(op.Machines)
	for i := range min(len(op.Machines), len(other.Machines)) {
		op.Machines[i].Seconds += other.Machines[i].Seconds
		op.Machines[i].LaunchFreeSeconds += other.Machines[i].LaunchFreeSeconds
		op.Machines[i].Forecast.Seconds += other.Machines[i].Forecast.Seconds
	}
	return op
}
