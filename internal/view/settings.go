package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ridge/ridge/internal/base/step"
	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/roofline"
)

// Settings are the choices under which a workload was counted. A zero is not shown.
type Settings struct {
	DType      roofline.DType
	Variant    string
	Phase      step.Phase
	Batch, Seq int64
	Devices    int
	Parallel   string
	Layout     roofline.Layout
}

// SettingsOf leaves out that a lone layer runs forward.
func SettingsOf(w *roofline.Workload) Settings {
	s := Settings{w.DType, w.Variant, step.Phase(w.Phase), w.Batch, w.Seq, w.Devices, w.Parallel, w.Layout}
	if w.Format == "layer" && s.Phase == step.Forward {
		s.Phase = ""
	}
	if w.Devices > 1 && w.Parallel == "" { // a lone collective, whose size is in bytes
		s.DType = ""
	}
	return s
}

// Swept returns the setting that a sweep over a parameter changes.
func (s *Settings) Swept(parameter string) *int64 {
	if parameter == "seq" {
		return &s.Seq
	}
	return &s.Batch
}

func (s Settings) String() string {
	parts := []string{string(s.DType), s.Variant, string(s.Phase)}
	if s.Batch > 0 {
		parts = append(parts, fmt.Sprintf("batch %d", s.Batch))
	}
	if s.Seq > 0 {
		parts = append(parts, fmt.Sprintf("seq %d", s.Seq))
	}
	if s.Devices > 1 {
		parts = append(parts, text.Join(" ", parallelName(s.Parallel), fmt.Sprintf("over %d devices", s.Devices)))
	}
	if l := s.Layout; l.ZeRO > 0 && !strings.Contains(s.Parallel, string(step.FSDP)) {
		parts = append(parts, fmt.Sprint("ZeRO-", l.ZeRO))
	}
	if s.Layout.LoRA > 0 {
		parts = append(parts, fmt.Sprint("LoRA of rank ", s.Layout.LoRA))
	}
	if s.Layout.Recompute != "" {
		parts = append(parts, s.Layout.Recompute+" recomputation")
	}
	return text.Shorten(text.Join(", ", parts...), 2*titleWidth)
}

// parallelName words a lone mode, and leaves degrees as they are.
func parallelName(parallel string) string {
	switch mode := step.Parallel(parallel); {
	case mode == step.FSDP:
		return "FSDP"
	case slices.Contains(step.Modes, mode):
		return parallel + "-parallel"
	}
	return parallel
}

func workloadTitle(w *roofline.Workload) string {
	title := text.Shorten(w.Name, titleWidth)
	if settings := SettingsOf(w).String(); settings != "" {
		title += " (" + settings + ")"
	}
	return title
}

// PathOf is empty for a workload that was not read from a file, whose name is the user's own.
func PathOf(w *roofline.Workload) string {
	if w == nil || w.Format == "" || w.Format == "layer" {
		return ""
	}
	return w.Name
}
