package forecast

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ridge/ridge/internal/base/units"
	"github.com/ridge/ridge/roofline"
)

// cause is an effect that moves an op's time away from its bound.
type cause int

const (
	sustainedRates   cause = iota // kernels reach a share of each roof and link; a calibration's factors are here too
	tilesAndWaves                 // a GPU's edge tiles and its last wave are partly empty
	otherArithmetic               // what the FLOPs leave out, such as unpacking weights and softmax; Winograd's method saves some
	extraPasses                   // what the bytes leave out: eager norms in several kernels, changes of layout, a BLAS's packing
	fusion                        // the engine merges elementwise ops into their producers
	cacheHits                     // data comes from the last-level cache
	imperfectOverlap              // arithmetic and traffic do not fully overlap; data parallelism's collectives partly hide
	launches                      // each kernel is launched, and fills and drains the device
	hostWork                      // issuing kernels, scheduling and sampling; on a CPU, page faults
	collectives                   // the latency of a transfer's start-up and of each hop
	longerBubble                  // the schedule that was asked for waits longer than the bound's
	causeCount
)

var causeNames = [causeCount]string{
	"sustained", "tiles", "arithmetic", "passes", "fusion", "cache", "overlap", "launches", "host", "collectives", "bubble",
}

// ledger is the seconds that each cause added.
type ledger [causeCount]float64

func (l *ledger) add(other *ledger, times float64) {
	for c := range l {
		l[c] += other[c] * times
	}
}

// causes returns those that are more than rounding beside a total, the largest first.
func (l *ledger) causes(total float64) []roofline.Cause {
	var causes []roofline.Cause
	for c, seconds := range l {
		if math.Abs(seconds) > 1e-12*total {
			causes = append(causes, roofline.Cause{Name: causeNames[c], Seconds: seconds})
		}
	}
	slices.SortStableFunc(causes, func(a, b roofline.Cause) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return causes
}

// book sets the op's time, and enters the change under a cause.
func (e *estimate) book(c cause, seconds float64) {
	e.ledger[c] += seconds - e.seconds
	e.seconds = seconds
}

// settle books a change to the compute or the memory time.
func (e *estimate) settle(c cause) { e.book(c, max(e.compute, e.memory)) }

// scale applies a calibration's factor on the whole op.
func (e *estimate) scale(by float64) {
	if by != 1 {
		e.book(sustainedRates, by*e.seconds)
		e.notef("× %s by the machine's calibration", number(by))
	}
}

// notef adds a step to the explanation.
func (e *estimate) notef(format string, args ...any) {
	if e.explains {
		e.notes = append(e.notes, fmt.Sprintf(format, args...))
	}
}

func (e *estimate) explanation() string {
	if !e.explains {
		return ""
	}
	return fmt.Sprintf("%s; in all %s", strings.Join(e.notes, "; "), duration(e.seconds))
}

// These are worded only when an explanation is asked for.
type (
	duration float64
	percent  float64
	number   float64
)

func (d duration) String() string { return units.Format(float64(d), units.Seconds) }
func (p percent) String() string  { return units.Percent(float64(p)) }
func (n number) String() string   { return units.Number(float64(n)) }

// blend returns a time between the larger of two and their sum. The higher the power, the better they overlap.
func blend(a, b, power float64) float64 {
	longer, shorter := max(a, b), min(a, b)
	if shorter == 0 {
		return longer
	}
	power = max(power, 1)
	return longer * math.Pow(1+math.Pow(shorter/longer, power), 1/power)
}
