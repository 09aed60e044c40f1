// Package gemm measures matrix products on any device, for chosen shapes or as a sweep of
// arithmetic intensity across the ridge. No time counts until the product has been checked.
// BLAS offers the CPU kernels to programs that use gonum.
package gemm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ridge/ridge/device"
	"github.com/ridge/ridge/internal/base/schema"
	"github.com/ridge/ridge/internal/hw/bench"
	"github.com/ridge/ridge/internal/hw/survey"
	"github.com/ridge/ridge/roofline"
)

// Shape is the size of a product C[M,N] = A[M,K] B[K,N].
type Shape struct{ M, N, K int }

// Options say what to measure. The zero value is one large square product in fp32.
type Options struct {
	// Shapes are for Run. By default it takes the largest square, of a side that is a power of two
	// up to 8192, that the device multiplies within half a second.
	Shapes []Shape
	DType  roofline.DType
	// TransposedB stores B as [N,K], as PyTorch stores a linear layer's weights.
	TransposedB bool
	// WeightDType, on a CPU, stores B as bf16, or as int8 or int4 with a scale for every 32 weights. Those with scales
	// are always [N,K], and with a DType of int8 the activations have scales too.
	WeightDType roofline.DType
	// Progress, if set, hears the share that is done and what runs next, between timed regions.
	Progress func(done float64, step string)
}

// layout returns a shape without sizes, or the reason why the device cannot multiply it.
func (o Options) layout(info bench.Info, dtype roofline.DType) (bench.Shape, error) {
	layout := bench.Shape{TransposedB: o.TransposedB || bench.IsScaled(o.WeightDType), Weights: o.WeightDType}
	if layout.Weights == dtype && !bench.IsScaled(dtype) {
		layout.Weights = ""
	}
	return layout, info.CheckGEMM(dtype, layout.Weights)
}

// Run measures each shape. On the CPU its operands stay in place between repeats, so a small product runs
// from the caches. On a CUDA or OpenCL device the repeats take turns on copies of them.
func Run(ctx context.Context, d *device.Device, options Options) (*Report, error) {
	const eachShape, search = 2 * time.Second, 800 * time.Millisecond
	target, dtype := (*bench.Handle)(d).Target(), cmp.Or(options.DType, roofline.FP32)
	shapes, err := chooseShapes(ctx, target, dtype, options)
	if err != nil {
		return nil, err
	}
	matrices, err := target.Matrices(ctx, dtype, shapes)
	if err != nil {
		return nil, err
	}
	defer matrices.Free()

	sampler := bench.NewSampler(ctx, target, bench.PlanFor(time.Duration(len(shapes))*eachShape, search), options.Progress)
	measurements := make([]*bench.Measurement, len(shapes))
	for i, shape := range shapes {
		job, err := target.Info().GEMMJob(matrices, dtype, shape)
		if err != nil {
			sampler.Warn(fmt.Sprintf("%s: %v", job.Name, err))
			continue
		}
		measurements[i] = sampler.Add(job)
	}
	if err := sampler.Finish(); err != nil {
		return nil, err
	}
	report := &Report{Schema: schema.GEMM, Device: d.Info()}
	for i, m := range measurements {
		if m.Valid() {
			report.add(shapes[i], dtype, m)
		}
	}
	if len(report.Results) == 0 {
		return nil, sampler.Failure("a matrix product")
	}
	sampler.WarnOfNoise(measurements)
	report.Warnings = sampler.Warnings()
	return report, nil
}

func chooseShapes(ctx context.Context, target bench.Target, dtype roofline.DType, options Options) ([]bench.Shape, error) {
	info := target.Info()
	shape, err := options.layout(info, dtype)
	if err != nil {
		return nil, err
	}
	if len(options.Shapes) == 0 {
		square, err := bench.LargestSquare(ctx, target, dtype, shape, 500*time.Millisecond, info.AvailableBytes/2)
		return []bench.Shape{square}, err
	}
	var shapes []bench.Shape
	for _, given := range options.Shapes {
		shape.M, shape.N, shape.K = given.M, given.N, given.K
		if min(shape.M, shape.N, shape.K) < 1 {
			return nil, fmt.Errorf("the shape %s is empty; each of M, N and K must be at least 1", shape)
		}
		if err := info.CheckFits(fmt.Sprintf("the %s shape %s", dtype, shape), shape.Bytes(dtype)); err != nil {
			return nil, err
		}
		shapes = append(shapes, shape)
	}
	return shapes, nil
}

// Sweep raises the intensity from far below the ridge to far above it in two ways: products of
// M = 1, 2, 4 … rows with a weight matrix that is too big for the caches, and a streaming kernel
// with ever more multiply-adds on each element. It measures the roofs in the same run.
func Sweep(ctx context.Context, d *device.Device, options Options) (*Report, error) {
	target, dtype := (*bench.Handle)(d).Target(), cmp.Or(options.DType, roofline.FP32)
	info := target.Info()
	if len(options.Shapes) > 0 {
		return nil, errors.New("a sweep chooses its own shapes; give none")
	}
	layout, err := options.layout(info, dtype)
	if err != nil {
		return nil, err
	}
	streamed := dtype
	if !slices.Contains(info.StreamDTypes, dtype) {
		streamed = roofline.FP32
	}
	s := survey.New(ctx, target, survey.Full, options.Progress)
	defer s.Close()
	s.AddMainMemory(streamed)
	s.AddPeaksOfSweeps(info.RoofDType(dtype, layout.Weights), streamed)
	s.AddGEMMSweep(dtype, layout)
	s.AddFMASweep()
	if err := s.Finish(); err != nil {
		return nil, err
	}
	return sweepReport(d, s, dtype)
}

func sweepReport(d *device.Device, s *survey.Survey, dtype roofline.DType) (*Report, error) {
	machine, err := s.Machine()
	if err != nil {
		return nil, s.Failure("the sweep")
	}
	report := &Report{Schema: schema.GEMM, Device: d.Info(), Machine: machine, Warnings: machine.Warnings}
	for _, point := range s.Points() {
		if point.Series == survey.SeriesGEMM {
			report.add(point.Shape, dtype, point.Measurement).setShares(machine, point.Trial.WrittenShare)
		}
	}
	if len(report.Results) == 0 {
		return nil, s.Failure("the sweep")
	}
	return report, nil
}

// setShares relates a result to the roofs that were measured with it.
func (r *Result) setShares(machine *roofline.Machine, written float64) {
	peak, main := machine.ComputeRoof(r.DType, "").FLOPsPerSecond, machine.MemoryRoof(roofline.Main)
	r.ShareOfRoof = r.FLOPsPerSecond / min(peak, r.Intensity/main.Seconds(1, 1-written, written))
	if main.ReadBytesPerSecond > 0 {
		r.ShareOfReadRoof = r.FLOPsPerSecond / min(peak, r.Intensity*main.ReadBytesPerSecond)
	}
}

func (r *Report) add(shape bench.Shape, dtype roofline.DType, m *bench.Measurement) *Result {
	result := Result{
		M: shape.M, N: shape.N, K: shape.K, TransposedB: shape.TransposedB, DType: dtype, WeightDType: shape.Weights,
		Variant: m.Trial.Kernel, Threads: r.Device.Threads, Intensity: m.Trial.FLOPs / m.Trial.Bytes,
		Seconds: m.Best(), MedianSeconds: m.Median(), Spread: m.Spread(), Samples: m.Samples(),
	}
	result.FLOPsPerSecond, result.MedianFLOPsPerSecond = m.Rates(shape.FLOPs())
	r.Results = append(r.Results, result)
	return &r.Results[len(r.Results)-1]
}
