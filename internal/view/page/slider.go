package page

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/base/units"
	"github.com/ridge/ridge/internal/view"
	"github.com/ridge/ridge/internal/view/draw/scene"
	"github.com/ridge/ridge/roofline"
)

// slider chooses which of the parts that are marked with a step are shown. A page has at most one.
type slider struct {
	Label string
	Start int
	Steps []step
}

// Last returns the slider's highest position.
func (s *slider) Last() int { return len(s.Steps) - 1 }

// step is one position of a slider, and what is written under it there.
type step struct {
	Name  string
	Lines []string
}

// ownShare stands for the value of a result's own stop in a sweep over the share in fast memory, where --offload chose the placement.
const ownShare = -1

// slideOverStops shows a result, with a slider to each of the others that it comes with. It returns the value at each step.
func slideOverStops[Result any](
	e *exhibit, parameter string, settings view.Settings, own *Result, others map[int64]*Result, show func(*Result) (*stop, error),
) ([]int64, error) {
	ownValue, results := *settings.Swept(parameter), map[int64]*Result{}
	if parameter == view.ShareParameter {
		ownValue = ownShare
	}
	maps.Copy(results, others)
	results[ownValue] = own
	values := slices.Sorted(maps.Keys(results))
	s := &slider{Label: sweptName(parameter), Start: slices.Index(values, ownValue)}
	for _, value := range values {
		shown, err := show(results[value])
		if err != nil {
			return nil, err
		}
		name := stepName(parameter, value)
		if parameter == view.ShareParameter && value != ownShare { // which no setting in the title tells
			shown.Title += ", " + name
		}
		e.Stops, s.Steps = append(e.Stops, shown), append(s.Steps, step{Name: name})
	}
	if len(values) > 1 {
		e.Slider = s
	}
	return values, nil
}

func sweptName(parameter string) string {
	switch parameter {
	case view.ShareParameter:
		return "Placement"
	case "seq":
		return "Sequence length"
	}
	return "Batch"
}

func stepName(parameter string, value int64) string {
	switch {
	case parameter != view.ShareParameter:
		return fmt.Sprint(parameter, " ", value)
	case value == ownShare:
		return "as analysed"
	}
	return fmt.Sprintf("%d%% in fast memory", value)
}

// slideOverRows adds a slider whose steps are the rows of the exhibit's table.
func (e *exhibit) slideOverRows(label string) {
	e.Slider = &slider{Label: label}
	l := e.Stops[0].Points
	for r, row := range l.Rows {
		e.Slider.Steps = append(e.Slider.Steps, step{text.Shorten(row.Cells[0].Shown, nameColumns), []string{l.describe(r)}})
		e.Stops[0].markRow(r, r)
	}
}

// markRow makes a row and its points the current ones at the slider's next step. A row of -1 marks none.
func (s *stop) markRow(row, step int) {
	if s.Picture.ringRow(row); row >= 0 {
		s.Points.Rows[row].Step = &step
	}
}

// slideOverIntensity adds the slider of machines without a workload. It asks the model what work of each intensity could reach on each.
func (e *exhibit) slideOverIntensity(machines []*roofline.Machine, dtype roofline.DType, level roofline.Level) error {
	const stepsPerOctave, lowest, highest = 2, -12, 24
	work := &roofline.Workload{}
	for i := lowest * stepsPerOctave; i <= highest*stepsPerOctave; i++ {
		work.Ops = append(work.Ops, roofline.Op{Name: "work", DType: dtype, FLOPs: math.Exp2(float64(i) / stepsPerOctave), Bytes: 1})
	}
	steps, values := make([]step, len(work.Ops)), make([][]scene.Point, len(work.Ops))
	var first *roofline.Analysis
	for _, m := range machines {
		m = m.Clone()
		m.LaunchSeconds = 0 // the work has no size
		a, err := roofline.Analyze(m, work, roofline.Options{Level: level})
		if err != nil {
			return err
		}
		if first == nil {
			first = a
		}
		for i, op := range a.Ops {
			rate := units.Format(op.FLOPs/op.Seconds, units.FLOPsPerSecond)
			line := fmt.Sprintf("%s: at most %s in %s, %s-bound", m.ID, rate, dtype, op.Bound)
			switch {
			case op.Ridge == 0:
				line = fmt.Sprintf("%s: no %s roof is known; its memory alone would allow %s", m.ID, dtype, rate)
			case a != first && first.Ops[i].Ridge > 0:
				line += ", " + units.Speedup(first.Ops[i].Seconds/op.Seconds, "the first")
			}
			steps[i].Name, steps[i].Lines = units.Number(op.Intensity)+" FLOP/byte", append(steps[i].Lines, line)
			values[i] = append(values[i], scene.Pt(op.Intensity, op.FLOPs/op.Seconds))
		}
	}
	s := &slider{Label: "Intensity"}
	for i, step := range steps {
		if e.Stops[0].Picture.ringValues(values[i]) {
			s.Steps = append(s.Steps, step)
		}
	}
	if s.Start = len(s.Steps) / 3; len(s.Steps) > 0 {
		e.Slider = s
	}
	return nil
}
