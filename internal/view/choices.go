package view

import (
	"slices"

	"github.com/ridge/ridge/roofline"
)

// LeadingDType returns the dtype whose roofs lead when the user names none: a 16-bit one for which every
// machine has matrix units, else fp32, else the first machine's first.
func LeadingDType(machines ...*roofline.Machine) roofline.DType {
	for _, dtype := range []roofline.DType{roofline.FP16, roofline.BF16} {
		lacksUnits := func(m *roofline.Machine) bool {
			roof := m.ComputeRoof(dtype, "")
			return roof == nil || roof.DType != dtype || roof.Unit != roofline.Matrix
		}
		if !slices.ContainsFunc(machines, lacksUnits) {
			return dtype
		}
	}
	if m := machines[0]; m.ComputeRoof(roofline.FP32, "") == nil && len(m.Compute) > 0 {
		return m.Compute[0].DType
	}
	return roofline.FP32
}

// Lags reports a read or write roof that is clearly under its level's bandwidth.
func Lags(rate float64, roof *roofline.MemoryRoof) bool {
	const clearlyLower = 0.95
	return rate != 0 && rate <= clearlyLower*roof.BytesPerSecond
}

// launchesMatter reports a time of which the launch floor is a visible part.
func launchesMatter(seconds, launchFree float64) bool {
	const visible = 0.995
	return seconds > 0 && launchFree < visible*seconds
}

// floorName names a machine's launch floor, with its basis unless it was measured or typed in.
func floorName(basis roofline.Basis) string {
	if basis == roofline.Assumed {
		return "the assumed launch floor"
	}
	return "the launch floor"
}

// idleShare returns the share of a profiled run that lay between its kernels, or 0 if unknown.
func idleShare(t roofline.Total) float64 {
	if t.IdleSeconds == nil || *t.IdleSeconds == 0 {
		return 0
	}
	return *t.IdleSeconds / (*t.IdleSeconds + t.MeasuredSeconds)
}

// ReadingRate returns what a level gives to work that only reads.
func ReadingRate(roof *roofline.MemoryRoof) float64 { return 1 / roof.Seconds(1, 1, 0) }

// OwnPeak returns the highest roof of exactly this dtype, or 0.
func OwnPeak(m *roofline.Machine, dtype roofline.DType) float64 {
	if roof := m.ComputeRoof(dtype, ""); roof != nil && roof.DType == dtype {
		return roof.FLOPsPerSecond
	}
	return 0
}
