package hfconfig

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ridge/ridge/internal/base/kind"
	"github.com/ridge/ridge/roofline"
	"github.com/ridge/ridge/workload/internal/model/transformer"
)

// Widths of scales, in bytes.
const (
	byteScale  = 1
	halfScale  = 2
	floatScale = 4
)

// scheme is a quantization_config.
type scheme struct {
	// rules are tried in order. A matrix that none takes is not quantised.
	rules    []rule
	excluded []string
	kvDType  roofline.DType
	// head is set when the rules apply to the head too. MLX's also do to embeddings and routers.
	head, mlx bool
}

func (s *scheme) takes(part transformer.Part) bool {
	switch {
	case part.Role == "lm_head":
		return s.head
	case s.mlx:
		return part.Kind == kind.Linear || part.Kind == kind.Embedding
	}
	return part.Quantisable
}

// addExceptions returns a rule for each storage that some of the modules have. Those with none, or with false
// in place of their keys, are left out. Any other value is no module.
func (s *scheme) addExceptions(q *config, modules object, storageOf func(own object) (transformer.Storage, error)) (rules []rule) {
	for _, path := range slices.Sorted(maps.Keys(modules)) {
		own, isModule := modules[path].(object)
		var storage transformer.Storage
		if isModule {
			var err error
			storage, err = storageOf(own)
			q.err = cmp.Or(q.err, err)
		} else if modules[path] != false {
			continue
		}
		i := slices.IndexFunc(rules, func(r rule) bool { return r.storage == storage })
		switch {
		case storage.Bytes == 0:
			s.excluded = append(s.excluded, path)
		case i < 0:
			rules = append(rules, rule{[]string{path}, storage})
		default:
			rules[i].targets = append(rules[i].targets, path)
		}
	}
	return rules
}

type rule struct {
	// targets are patterns of modules; none means all.
	targets []string
	storage transformer.Storage
}

func uniform(storage transformer.Storage) scheme { return scheme{rules: []rule{{storage: storage}}} }

// quantization returns the config's description of its quantisation, and the name of its method.
func (d *describer) quantization() (q *config, method string) {
	if own := d.top.object("quantization"); own["bits"] != nil && own["group_size"] != nil {
		return &config{values: own}, "mlx" // it may leave the quantization_config of the checkpoint that it converted
	}
	q = &config{}
	for _, key := range []string{"quantization_config", "compression_config", "quantization"} {
		if len(q.values) == 0 {
			q.values = d.top.object(key)
		}
	}
	switch method = strings.ToLower(q.word("quant_method")); {
	case strings.HasPrefix(method, "modelopt"), method == "" && (q.values["quant_algo"] != nil || q.values["kv_cache_quant_algo"] != nil):
		method = "modelopt"
	case method == "" && (q.flag("load_in_4bit") || q.flag("load_in_8bit")):
		method = "bitsandbytes"
	}
	return q, method
}

// quantize gives each of the layers' matrices its storage.
func (d *describer) quantize() error {
	m := d.model
	q, method := d.quantization()
	if len(q.values) == 0 {
		return d.top.err
	}
	if m.DType == "" {
		m.DType = roofline.BF16
		d.note("The config names no dtype, so what it does not quantise is taken to be bf16.")
	}
	read, known := methods[method]
	if !known {
		m.Unsized = fmt.Errorf("its weights are quantised with the quant_method %.40q, which is none of %s",
			method, strings.Join(slices.Sorted(maps.Keys(methods)), ", "))
		return q.err
	}
	s := read(q)
	if d.top.word("expert_dtype") == "fp4" { // an fp8 checkpoint whose experts are narrower
		// fp8's last rule is for the other matrices. Another method has converted the experts that it names.
		at := len(s.rules)
		if method == "fp8" {
			at--
		}
		s.rules = slices.Insert(s.rules, at, mxfp4Experts)
	}
	for _, key := range []string{"modules_to_not_convert", "ignore", "ignored_layers", "exclude_modules", "llm_int8_skip_modules"} {
		s.excluded = append(s.excluded, q.words(key)...)
	}
	if err := cmp.Or(q.err, d.top.err); err != nil {
		return err
	}
	if err := d.store(s); err != nil {
		m.Unsized = fmt.Errorf("quantization_config: %w", err)
	}
	if m.KVDType = s.kvDType; m.Unsized == nil && len(s.rules) > 0 && len(m.Storage) == 0 {
		d.warn("the config's quantisation applies to no module that ridge knows by name, so the weights count as unquantised; " +
			"if they are not, give their width as the weight dtype (--weight-dtype)")
	}
	d.noteQuantized(method)
	return nil
}

func (d *describer) noteQuantized(method string) {
	_, head := d.model.Storage["lm_head"]
	switch _, embeddings := d.model.Storage["embed_tokens"]; {
	case embeddings:
		d.note("The config quantises the matrices and the embeddings with %s, scales included.", method)
	case head:
		d.note("The config quantises the layers' matrices and the head with %s, scales included.", method)
	case len(d.model.Storage) > 0:
		d.note("The config quantises the layers' matrices with %s, scales included; embeddings, routers and heads are not quantised.", method)
	}
}
