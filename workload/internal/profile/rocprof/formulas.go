package rocprof

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/ridge/ridge/roofline"
	"github.com/ridge/ridge/workload/internal/profile/doubt"
	"github.com/ridge/ridge/workload/internal/profile/launches"
)

// The formulas are those of rocprofiler-compute's roofline_calc.py and 0400_roofline.yaml.
const (
	vectorPrefix = "SQ_INSTS_VALU_"
	matrixPrefix = "SQ_INSTS_VALU_MFMA_MOPS_"
	// matrixFLOPs is the operations in one count of a matrix counter.
	matrixFLOPs  = 512
	defaultLanes = 64
	requestBytes = 64
	// tolerance is the share by which counters may differ, as they come from different runs of the program.
	tolerance = 0.15
)

var (
	usedCounter = regexp.MustCompile(`^(` + vectorPrefix + `(ADD|MUL|FMA|TRANS)_F(16|32|64)|SQ_INSTS_MFMA|` +
		matrixPrefix + `(F64|F32|XF32|F16|BF16|F8|F6F4|I8)|TCC_EA0?_(RDREQ(_32B|_64B|_128B)?|WRREQ(_64B)?)|TCC_BUBBLE|` +
		`TCP_TOTAL_CACHE_ACCESSES|TCP_TCC_(READ|WRITE|ATOMIC_WITH_RET|ATOMIC_WITHOUT_RET)_REQ)$`)
	// workCounter matches other names that could hold FLOPs or memory traffic.
	workCounter = regexp.MustCompile(`(?i)MOPS|FLOP|WMMA|^(FETCH|WRITE)_SIZE$|^(TCC_EA1|GL2C_EA)_(RD|WR)REQ_sum$`)

	// dtypes are in the order of a formula. All GPUs with matrix counters have the first four.
	dtypes = []struct {
		suffix string
		dtype  roofline.DType
	}{
		{"F64", roofline.FP64}, {"F32", roofline.FP32}, {"F16", roofline.FP16}, {"BF16", roofline.BF16},
		{"XF32", roofline.TF32}, {"F8", roofline.FP8}, {"F6F4", roofline.FP4}, // fp6 and fp4 share a counter, and get the fp4 roof
	}

	uncountedMatrixWork = launches.Doubt{
		Text: "run matrix instructions but have no counts of their operations, so their FLOPs are uncounted", Collect: true,
	}
	partsAboveTotal = launches.Doubt{Text: "have memory requests whose sizes do not add up to their total, so their bytes are estimates"}
	noLongReads     = launches.Doubt{Text: "lack their GPU's counter of 128-byte reads, so they may read twice the bytes shown", Collect: true}
	noTraffic       = launches.Doubt{Text: "have memory counters that all read zero, so their data was in cache or the counters did not count"}
)

// sum adds counters up, and reports whether the dispatch has them all.
func (d *dispatch) sum(names ...string) (total float64, ok bool) {
	for _, name := range names {
		m := d.counters[name]
		if m.n == 0 {
			return 0, false
		}
		total += m.sum / m.n
	}
	return total, true
}

func (d *dispatch) launch() launches.Launch {
	l := launches.Launch{Kernel: d.kernel, Grid: d.grid, Seconds: d.seconds}
	l.Terms = d.work()
	d.addTraffic(&l)
	if requests, ok := d.sum("TCP_TOTAL_CACHE_ACCESSES"); ok {
		l.SetCacheBytes(roofline.L1, requestBytes*requests)
	}
	if requests, ok := d.sum("TCP_TCC_READ_REQ", "TCP_TCC_WRITE_REQ", "TCP_TCC_ATOMIC_WITH_RET_REQ", "TCP_TCC_ATOMIC_WITHOUT_RET_REQ"); ok {
		l.SetCacheBytes(roofline.L2, requestBytes*requests)
	}
	l.Doubts = d.doubts
	return l
}

// work returns the FLOPs term by term, or nil when they are uncounted.
func (d *dispatch) work() []launches.Term {
	const vectorDTypes, matrixDTypes = 3, 4
	var vector, matrix []launches.Term
	complete := true
	for i, t := range dtypes {
		count, ok := d.sum(matrixPrefix + t.suffix)
		if complete = complete && (ok || i >= matrixDTypes); ok {
			matrix = append(matrix, launches.Term{Name: "MFMA_MOPS_" + t.suffix, DType: t.dtype, Matrix: true, Weight: matrixFLOPs, Count: count})
		}
	}
	for _, t := range dtypes[:vectorDTypes] {
		for _, instruction := range []string{"ADD", "MUL", "FMA", "TRANS"} {
			term := launches.Term{Name: instruction + "_" + t.suffix, DType: t.dtype, Weight: cmp.Or(d.lanes, defaultLanes)}
			if instruction == "FMA" {
				term.Weight *= 2
			}
			count, ok := d.sum(vectorPrefix + term.Name)
			if term.Count, complete = count, complete && ok; ok {
				vector = append(vector, term)
			}
		}
	}
	integers, _ := d.sum(matrixPrefix + "I8")
	issued, _ := d.sum("SQ_INSTS_MFMA")
	switch floats := launches.Sum(matrix); {
	case floats > 0 && integers > 0:
		d.doubt(launches.SomeIntegers)
	case integers > 0:
		d.doubt(launches.OnlyIntegers)
		return nil
	case len(vector)+len(matrix) == 0:
		d.doubt(launches.NoFLOPCounters)
		return nil
	case floats == 0 && issued > 0:
		d.doubt(uncountedMatrixWork)
		return nil
	}
	if !complete {
		d.doubt(launches.SomeFLOPCounters)
	}
	return slices.Concat(vector, matrix)
}

// addTraffic counts the requests that leave the L2 cache, each at its size.
func (d *dispatch) addTraffic(l *launches.Launch) {
	prefix := "TCC_EA_" // until the MI300
	if _, ok := d.sum("TCC_EA0_WRREQ"); ok {
		prefix = "TCC_EA0_"
	}
	rest := func(total, parts float64) float64 {
		if parts > total && doubt.Differ(parts, total, tolerance) {
			d.doubt(partsAboveTotal)
		}
		return max(total-parts, 0)
	}
	writes, hasWrites := d.sum(prefix + "WRREQ")
	writes64, hasWrites64 := d.sum(prefix + "WRREQ_64B")
	reads, hasReads := d.sum(prefix + "RDREQ")
	reads32, hasReads32 := d.sum(prefix + "RDREQ_32B")
	reads64, hasReads64 := d.sum(prefix + "RDREQ_64B")
	reads128, hasReads128 := d.sum(prefix + "RDREQ_128B")
	bySize := hasReads64 && hasReads128
	if !hasWrites || !hasWrites64 || !hasReads32 || (!hasReads && !bySize) {
		return
	}
	if !hasReads128 && prefix == "TCC_EA0_" {
		// The MI300 counts its 128-byte reads as bubbles. The MI350, which alone has F6F4, does not.
		reads128, hasReads128 = d.sum("TCC_BUBBLE")
		if _, isMI350 := d.sum(matrixPrefix + "F6F4"); isMI350 || !hasReads128 {
			d.doubt(noLongReads)
		}
	}
	if !bySize {
		reads64 = rest(reads, reads32+reads128)
	} else if hasReads && doubt.Differ(reads, reads32+reads64+reads128, tolerance) {
		d.doubt(partsAboveTotal)
	}
	l.Mix = roofline.Mix{BytesRead: 32*reads32 + 64*reads64 + 128*reads128, BytesWritten: 32*rest(writes, writes64) + 64*writes64}
	l.Bytes, l.BytesFrom = l.Mix.BytesRead+l.Mix.BytesWritten, prefix+"RDREQ + "+prefix+"WRREQ, each at its size"
	if l.Bytes == 0 {
		d.doubt(noTraffic)
	}
}
