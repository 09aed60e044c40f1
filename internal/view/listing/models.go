package listing

import (
	"strings"

	"github.com/ridge/ridge/internal/base/schema"
	"github.com/ridge/ridge/internal/base/units"
	"github.com/ridge/ridge/internal/view"
	"github.com/ridge/ridge/internal/view/table"
	"github.com/ridge/ridge/workload"
)

// Models lists the built-in models, and the families that are read from files.
func Models() (view.Printer, error) {
	models, err := workload.BuiltinModels()
	if err != nil {
		return nil, err
	}
	list := struct {
		Schema            string                  `json:"schema"`
		Models            []workload.BuiltinModel `json:"models"`
		ModelTypes        []string                `json:"model_types"`
		GGUFArchitectures []string                `json:"gguf_architectures"`
		Warnings          []string                `json:"warnings"`
	}{schema.Models, models, workload.ModelTypes(), workload.GGUFArchitectures(), []string{}}

	t := &table.Table{Columns: []table.Column{
		{Title: "Model", Key: "name"}, {Title: "Parameters", Key: "parameters"}, {Title: "Weights", Key: "weight_bytes"},
		{Title: "dtype", Key: "dtype"}, {Title: "Description", Key: "description"},
	}, Spare: []string{"dtype"}}
	for _, m := range models {
		parameters, weights := table.Whole(m.Parameters), table.Whole(m.WeightBytes)
		parameters.Shown = units.Parameters(m.Parameters)
		weights.Shown = units.Format(m.WeightBytes, units.Bytes)
		t.Add(table.Text(m.Name), parameters, weights, table.Text(string(m.DType)), table.Text(m.Description))
	}
	var shown table.Document
	shown.AddTable(t)
	shown.AddParagraph("Other models are read from a Hugging Face config.json, GGUF, ONNX, or an archive of torch.export. " +
		"For single layers, see ridge models --layers.")
	shown.AddItems("config.json: "+strings.Join(list.ModelTypes, ", "), "GGUF: "+strings.Join(list.GGUFArchitectures, ", "))
	return printer(list, shown, t), nil
}

// Layers lists the layer specs and their keys.
func Layers() view.Printer {
	list := struct {
		Schema   string               `json:"schema"`
		Layers   []workload.LayerSpec `json:"layers"`
		Warnings []string             `json:"warnings"`
	}{schema.Layers, workload.LayerSpecs(), []string{}}

	t := &table.Table{Columns: []table.Column{
		{Title: "Layer", Key: "name"}, {Title: "Required keys", Key: "required_keys"}, {Title: "Optional keys", Key: "optional_keys"},
		{Key: "description"}, {Key: "example"},
	}}
	for _, l := range list.Layers {
		t.Add(table.Text(l.Name), table.Text(strings.Join(l.RequiredKeys, " ")), table.Text(strings.Join(l.OptionalKeys, " ")),
			table.Text(l.Description), table.Text(l.Example))
	}
	var shown table.Document
	shown.AddTable(t)
	shown.AddParagraph("Write a layer as in: ridge analyze conv2d:in=64,out=128,h=56,w=56,kernel=3,pad=1")
	shown.AddParagraph("Defaults are PyTorch's, but batch is 1 and there is no bias unless bias=true. " +
		"A kernel, stride, pad or dilation can differ by axis, as in kernel=1x7.")
	shown.AddParagraph("In attention, q and kv count the query and the key tokens, so a decoding step is q=1,kv=4096. " +
		"window is the most keys that one query reads.")
	return printer(list, shown, t)
}
