package report_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"testing"

	"github.com/ridge/ridge/machine"
	"github.com/ridge/ridge/plots"
	"github.com/ridge/ridge/report"
	"github.com/ridge/ridge/roofline"
	"github.com/ridge/ridge/study"
	"github.com/ridge/ridge/workload"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// eachDamage cuts each list of a document short in turn, and gives each object that lacks tiers an empty list of them.
func eachDamage(value any, path string, try func(what string)) {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			if list, isList := child.([]any); isList && key != "sources" {
				for length := range min(len(list), 2) {
					value[key] = list[:length]
					try(fmt.Sprint(path, ".", key, " cut to ", length))
				}
				value[key] = list
			}
			if key != "machine" {
				eachDamage(child, path+"."+key, try)
			}
		}
		if _, has := value["tiers"]; !has && value["fits"] != nil {
			value["tiers"] = []any{}
			try(path + " with no tiers")
			delete(value, "tiers")
		}
	case []any:
		if len(value) > 0 {
			eachDamage(value[len(value)-1], path+"[]", try)
		}
	}
}

func TestASavedResultWithAShortListIsShownOrRefused(t *testing.T) {
	source := must(workload.Open("linear:in=8192,out=8192"))
	small := must(machine.Open("t4:capacity=1MB", machine.Options{}))
	paired := must(machine.Open("t4:capacity=99MB+epyc-9654", machine.Options{}))
	plain := must(study.New(t.Context(), source, study.Options{}))
	swept := must(study.New(t.Context(), source, study.Options{Sweep: must(study.ParseSweep("fast=0,100"))}))
	for _, r := range []*report.Report{
		report.Analysis(must(plain.Analyze(t.Context(), small))), report.Analysis(must(plain.Analyze(t.Context(), paired))),
		report.Analysis(must(swept.Analyze(t.Context(), paired))),
		report.Comparison(must(swept.Compare(t.Context(), machine.Set{Machines: []*roofline.Machine{small, paired}}))),
	} {
		var saved bytes.Buffer
		var document any
		if err := r.Write(&saved, report.Options{Format: "json"}); err != nil || json.Unmarshal(saved.Bytes(), &document) != nil {
			t.Fatal(err)
		}
		eachDamage(document, "", func(what string) {
			defer func() {
				if fault := recover(); fault != nil {
					t.Errorf("%s: %v", what, fault)
				}
			}()
			if damaged, err := report.Read(bytes.NewReader(must(json.Marshal(document))), "saved"); err == nil {
				_, _ = damaged.Figure(plots.Options{})
				_ = damaged.Write(io.Discard, report.Options{})
			}
		})
	}
}
