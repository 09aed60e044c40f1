package units

import (
	"math"
	"strconv"
	"strings"
)

// Format prints a quantity to three digits with a decimal prefix, such as "3.35 TB/s".
func Format(value float64, d Dimension) string {
	if d == Dollars {
		return "$" + Number(value)
	}
	prefixes, unity := []string{"", "k", "M", "G", "T", "P", "E", "Z"}, 0
	switch d {
	case Seconds:
		prefixes, unity = []string{"p", "n", "µ", "m", ""}, 4
	case Joules:
		prefixes, unity = []string{"n", "µ", "m", "", "k", "M", "G"}, 3
	}
	index := unity
	if value != 0 {
		index += int(math.Floor(math.Log10(math.Abs(roundToDigits(value)))/3 + 1e-9))
		index = min(max(index, 0), len(prefixes)-1)
	}
	scaled := value / math.Pow(1000, float64(index-unity))
	return strings.TrimSpace(Number(scaled) + " " + prefixes[index] + dimensions[d].symbol)
}

// PeakOf returns the dimension of a dtype's peak: to a reader, integer operations are no FLOPs.
func PeakOf[DType ~string](dtype DType) Dimension {
	if strings.HasPrefix(string(dtype), "int") {
		return opsPerSecond
	}
	return FLOPsPerSecond
}

// Capacity prints a size in bytes with a binary prefix, such as "32 KiB".
func Capacity(bytes float64) string {
	symbols := []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}
	index := 0
	for ; bytes >= 1024 && index < len(symbols)-1; index++ {
		bytes /= 1024
	}
	return Number(bytes) + " " + symbols[index]
}

// Number prints three significant digits, and all the whole digits of a number under a billion.
func Number(value float64) string {
	switch size := math.Abs(value); {
	case size >= 1e9 || (size < 1e-4 && size > 0):
		return strconv.FormatFloat(value, 'g', 3, 64)
	case size >= 1000:
		return strconv.FormatFloat(value, 'f', 0, 64)
	default:
		return strconv.FormatFloat(roundToDigits(value), 'f', -1, 64)
	}
}

// Speedup words a ratio of speeds for a sentence: "2× as fast", or "225× slower". What it is against may be empty.
func Speedup(ratio float64, against string) string {
	words, joint := Number(ratio)+"× as fast", " as "
	switch {
	case IsSlower(ratio):
		words, joint = Number(1/ratio)+"× slower", " than "
	case ratio > 0 && ratio < 1: // "0.996× as fast" would be finer than a gain is ever printed
		words = "1× as fast"
	}
	if against == "" {
		return words
	}
	return words + joint + against
}

// Multiple words a ratio that stands before a noun, as in "2× the bandwidth", "61% of the bandwidth" or "1/25 of the bandwidth".
func Multiple(ratio float64) string {
	switch {
	case !IsSlower(ratio):
		return strings.TrimSuffix(Speedup(ratio, ""), " as fast")
	case ratio < 0.1:
		return "1/" + Number(1/ratio) + " of"
	}
	return Percent(ratio) + " of"
}

// IsSlower reports a ratio of speeds that is far enough under 1 to print as a loss.
func IsSlower(ratio float64) bool { return ratio > 0 && ratio < 1 && Number(1/ratio) != "1" }

// Exact prints every digit of a count, for formulas that a reader checks by hand.
func Exact(value float64) string {
	if value == math.Trunc(value) && math.Abs(value) < 1e18 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 8, 64)
}

// Percent prints a share of one, and never rounds a part to none or to all.
func Percent(share float64) string {
	switch percent := share * 100; {
	case percent > 0 && percent < 0.05:
		return "<0.1%"
	case percent >= 99.95 && percent < 100-1e-9:
		return ">99.9%"
	case (percent > 0 && percent < 9.95) || (percent >= 99.5 && percent < 99.95):
		return strconv.FormatFloat(percent, 'f', 1, 64) + "%"
	default:
		return Number(math.Round(percent)) + "%"
	}
}

func roundToDigits(value float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64) // always parses
	return rounded
}

// Parameters words a model's size as its makers do, as in "8 B".
func Parameters(count float64) string { return strings.Replace(Format(count, Count), "G", "B", 1) }
