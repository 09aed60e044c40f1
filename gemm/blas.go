package gemm

import (
	"context"
	"runtime"
	"sync"
	"unsafe"

	"github.com/klauspost/cpuid/v2"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/ridge/ridge/internal/hw/cpu/gemmkernel"
	"github.com/ridge/ridge/internal/hw/cpu/isa"
)

// BLAS is gonum's BLAS with faster Dgemm and Sgemm, for blas64.Use and blas32.Use.
//
// The zero value is ready, and safe for concurrent use. A product runs on up to GOMAXPROCS ordinary
// goroutines; no thread is pinned or locked. The same call with the same GOMAXPROCS gives the same bits.
// They differ from gonum's in the last places. On a CPU without vector kernels, gonum's own GEMM is used.
//
// Each concurrent call has a workspace, which stays until the garbage collector takes it. For a large product
// that is up to about 40 MB, and a few more for each goroutine.
//
// With AVX-512 or NEON, the first product starts the program once more, as a child process that
// tries the kernels and exits before main. If they fail there, slower ones are used.
type BLAS struct {
	gonum.Implementation
}

var (
	_ blas.Float64 = BLAS{}
	_ blas.Float32 = BLAS{}
)

// Dgemm computes C = alpha op(A) op(B) + beta C, where op(A) is m×k, op(B) is k×n and op is the
// identity or the transpose. C is not read when beta is 0. Bad arguments panic as they do in gonum.
func (impl BLAS) Dgemm(
	tA, tB blas.Transpose, m, n, k int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int,
) {
	if !multiply(&workspaces64, tA, tB, m, n, k,
		gemmkernel.Operands[float64]{Alpha: alpha, Beta: beta, A: a, B: b, C: c, LDA: lda, LDB: ldb, LDC: ldc}) {
		impl.Implementation.Dgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Sgemm is Dgemm in single precision.
func (impl BLAS) Sgemm(
	tA, tB blas.Transpose, m, n, k int, alpha float32, a []float32, lda int, b []float32, ldb int, beta float32, c []float32, ldc int,
) {
	if !multiply(&workspaces32, tA, tB, m, n, k,
		gemmkernel.Operands[float32]{Alpha: alpha, Beta: beta, A: a, B: b, C: c, LDA: lda, LDB: ldb, LDC: ldc}) {
		impl.Implementation.Sgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// leastMultiplyAdds is the smallest product that repays planning and packing.
const leastMultiplyAdds = 512

// multiply reports false, and does nothing, for a call that is left to gonum: one that is invalid,
// empty or tiny, or that only scales C.
func multiply[T gemmkernel.Word](workspaces *sync.Pool, tA, tB blas.Transpose, m, n, k int, o gemmkernel.Operands[T]) bool {
	if min(m, n, k) < 1 || float64(m)*float64(n)*float64(k) < leastMultiplyAdds || o.Alpha == 0 ||
		!holds(len(o.A), o.LDA, tA, m, k) || !holds(len(o.B), o.LDB, tB, k, n) || !holds(len(o.C), o.LDC, blas.NoTrans, m, n) {
		return false
	}
	family, l2Bytes := blasCPU()
	if family == isa.Portable { // gonum's kernels are faster than plain Go
		return false
	}
	machine := gemmkernel.Machine{Workers: runtime.GOMAXPROCS(0), L2Bytes: l2Bytes}
	w, _ := workspaces.Get().(*workspace[T])
	if w == nil {
		w = &workspace[T]{kernels: gemmkernel.PlainKernels[T](family)}
	}
	w.prepare(machine, gemmkernel.Shape{Batch: 1, M: m, N: n, K: k, TransposedA: tA != blas.NoTrans, TransposedB: tB != blas.NoTrans})
	w.run(o)
	workspaces.Put(w)
	return true
}

// holds reports whether length elements hold a matrix that is rows by columns after op.
func holds(length, stride int, op blas.Transpose, rows, columns int) bool {
	switch op {
	case blas.NoTrans:
	case blas.Trans, blas.ConjTrans:
		rows, columns = columns, rows
	default:
		return false
	}
	return stride >= columns && length >= columns && (length-columns)/stride >= rows-1
}

// blasCPU returns the family that can run, and the bytes of L2 that a thread has.
var blasCPU = sync.OnceValues(func() (isa.Family, int) {
	family, _, err := isa.Select(context.Background(), "", gemmkernel.Guard)
	if err != nil {
		return isa.Portable, 0
	}
	return family, max(cpuid.CPU.Cache.L2, 0) / max(cpuid.CPU.ThreadsPerCore, 1)
})

var workspaces64, workspaces32 sync.Pool

// workspace is what one call needs to itself. The next call of the same shape reuses its plan.
type workspace[T gemmkernel.Word] struct {
	kernels  gemmkernel.Kernels[T]
	machine  gemmkernel.Machine
	shape    gemmkernel.Shape
	plan     *gemmkernel.Plan[T]
	scratch  []T
	operands gemmkernel.Operands[T]
	helpers  sync.WaitGroup
}

func (w *workspace[T]) prepare(machine gemmkernel.Machine, shape gemmkernel.Shape) {
	if w.machine == machine && w.shape == shape {
		return
	}
	w.machine, w.shape, w.plan = machine, shape, w.kernels.LikeliestPlan(machine, shape)
	if len(w.scratch) < w.plan.Scratch() {
		const lineBytes = 64
		memory := make([]T, w.plan.Scratch()+lineBytes)
		w.scratch = memory[-uintptr(unsafe.Pointer(&memory[0]))%lineBytes/unsafe.Sizeof(memory[0]):]
	}
}

func (w *workspace[T]) run(operands gemmkernel.Operands[T]) {
	w.operands = operands
	for worker := 1; worker < w.plan.Workers(); worker++ {
		w.helpers.Go(func() { w.plan.Work(worker, &w.operands, w.scratch) })
	}
	w.plan.Work(0, &w.operands, w.scratch)
	w.helpers.Wait()
	// The pool must not keep the caller's matrices alive.
	w.operands = gemmkernel.Operands[T]{}
}
