package forecast

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ridge/ridge/internal/base/factor"
	"github.com/ridge/ridge/internal/base/kind"
	"github.com/ridge/ridge/internal/base/step"
	"github.com/ridge/ridge/roofline"
	"github.com/ridge/ridge/roofline/catalog"
)

var (
	machineDoubt = define("doubt_of_machine")
	subjectDoubt = define("doubt_of_subject")
)

// Subjects returns what a timing of this run is evidence for, beside the machine: the engine in its
// setting, and each class of op and each dtype of products that takes a fair part of the time.
// Calibrated machine files store these words, so a reworded one needs a migration.
func (r *Run) Subjects() []string { return r.subjects(r.estimates(false)) }

func (r *Run) subjects(estimates []estimate) []string {
	const fairPart = 0.15
	seconds, total := map[string]float64{}, 0.0
	for i := range estimates {
		if e := &estimates[i]; e.op != nil {
			total += e.total()
			seconds[e.subject()] += e.total()
			if e.op.Unit == roofline.Matrix {
				seconds[e.arithmetic()] += e.total()
			}
		}
	}
	maps.DeleteFunc(seconds, func(_ string, part float64) bool { return part < fairPart*total })
	if r.analysis.Workload.Layout.Stages > 1 { // even with no bubble, their stages are taken to be even
		seconds[pipelines] = total
	}
	work, engine := "single layers", string(r.engine)
	switch r.setting {
	case model:
		work = phaseNames[step.Phase(r.analysis.Workload.Phase)]
	case recorded:
		work = "recorded ops"
	}
	if r.engine == Library {
		engine = "library calls"
	}
	return append([]string{work + " in " + engine}, slices.Sorted(maps.Keys(seconds))...)
}

var phaseNames = map[step.Phase]string{step.Forward: "forward passes", step.Decode: "decoding", step.Train: "training"}

var classNames = map[kind.Class]string{
	kind.Unknown: "ops of no known kind", kind.MatrixProduct: "matrix products", kind.Convolution: "convolutions",
	kind.Attention: "attention", kind.Recurrent: "recurrent layers", kind.Elementwise: "elementwise ops",
	kind.Normalization: "normalisations", kind.Reduction: "reductions", kind.Resampling: "resampling",
	kind.Movement: "copies", kind.Lookup: "lookups", kind.Optimizer: "optimiser steps",
}

func (e *estimate) subject() string {
	const mostInOneNode = 8
	switch {
	case e.op.Idle > 0:
		return pipelines
	case e.op.OnHost, e.anatomy.Kind == kind.Transfer:
		return offloading
	case e.anatomy.Devices > mostInOneNode, e.op.Link == roofline.NetworkLink:
		return "collectives beyond one node"
	case e.op.Link == roofline.HostLink: // its speed is that of one server's switches
		return e.op.Kind + " over the host link of " + e.device.Name
	case e.op.Link != "":
		return e.op.Kind + " over a peer link"
	case e.class == kind.Convolution && len(e.anatomy.Products) > 0 && e.anatomy.Products[0].Batch > 1:
		return "grouped convolutions"
	case e.anatomy.Kind.Gradient() != "":
		return "gradients of " + classNames[e.class]
	}
	return classNames[e.class]
}

const withoutRoof, offloading, pipelines = " products without a roof", "work from a second memory", "pipelines"

func (e *estimate) arithmetic() string {
	switch dtype := cmp.Or(e.op.RoofDType, e.op.DType); {
	case e.op.RoofDType == "":
		return string(dtype) + withoutRoof
	case e.anatomy.Blocks:
		return "ggml's block types"
	case e.anatomy.WeightBytes > 0 && e.anatomy.StoredWidth < min(dtype.Bytes(), 2):
		return "weight-only quantisation"
	case dtype == roofline.FP16, dtype == roofline.BF16:
		return "16-bit products"
	default:
		return string(dtype) + " products"
	}
}

// Family returns the kind of device. Evidence for a subject holds within one family.
func (r *Run) Family() string { return string(r.device.family) }

// isCovered reports whether the machine is one of those that the fitted timings come from.
func (r *Run) isCovered() bool {
	m := r.analysis.Machine
	if m.Basis == roofline.Measured {
		known, found := catalog.Identify(m.Name, m.MemoryRoof(roofline.Main).CapacityBytes)
		return found && m.Overrides == "" && slices.Contains(r.parameters.Machines, known.ID)
	}
	return slices.ContainsFunc(r.parameters.Machines, func(id string) bool {
		known, err := catalog.Lookup(id)
		if err != nil || known.Chip != m.Chip {
			return false
		}
		return (m.Name == known.Name && m.Overrides == "") || (slices.Equal(known.Memory, m.Memory) && slices.Equal(known.Compute, m.Compute))
	})
}

// RangeClass returns the key in Parameters.Ranges that applies to the run.
func (r *Run) RangeClass() string {
	var slowest *roofline.Result
	for i := range r.analysis.Ops {
		if op := &r.analysis.Ops[i]; slowest == nil || op.Seconds > slowest.Seconds {
			slowest = op
		}
	}
	if r.setting != lone {
		return "model"
	}
	k, _ := kind.Find(slowest.Kind)
	return cmp.Or(map[kind.Class]string{
		kind.MatrixProduct: "product", kind.Convolution: "convolution", kind.Attention: "attention", kind.Collective: "collective",
	}[k.Traits().Class], "elementwise")
}

// setRange starts from the errors on timings that were left out of the fit, and widens them for all that no
// timing covers. Independent doubts add as the sides of a right triangle do, on a logarithmic scale.
func (r *Run) setRange(f *roofline.Forecast, subjects []string) {
	width, own := math.Log(r.parameters.Ranges[r.RangeClass()]), r.analysis.Machine.Calibration
	doubt := func(subject string, factor float64) {
		f.Extrapolated, width = append(f.Extrapolated, subject), math.Hypot(width, math.Log(factor))
	}
	if own != nil && own.Rows > 0 && !slices.ContainsFunc(subjects, func(s string) bool { return !slices.Contains(own.Covers, s) }) {
		// Runs differ from day to day, and a few rows say little of the others.
		const dailyError, loneRowError = 0.05, 0.5
		width = math.Log1p(max((own.After.Median+own.After.Percentile90)/2, dailyError+loneRowError/float64(own.Rows)))
		f.LowSeconds, f.HighSeconds = f.Seconds*math.Exp(-width), f.Seconds*math.Exp(width)
		return
	}
	if !r.isCovered() {
		doubt("this machine", r.get(machineDoubt))
	}
	covered := r.parameters.Covered[r.Family()]
	for _, subject := range subjects {
		// A family with no timings at all has its own, larger doubt of the machine.
		if (len(covered) > 0 && !slices.Contains(covered, subject)) || strings.HasSuffix(subject, withoutRoof) || subject == offloading {
			doubt(subject, r.get(subjectDoubt))
		}
	}
	if own != nil {
		plain := *r
		plain.Factors = factor.Read(nil)
		if shift := f.Seconds / plain.Seconds(); math.Abs(shift-1) > 0.05 {
			doubt("this kind of work in the calibration", shift)
		}
	}
	f.LowSeconds, f.HighSeconds = f.Seconds*math.Exp(-width), f.Seconds*math.Exp(width)
}
