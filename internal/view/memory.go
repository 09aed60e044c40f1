package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/base/units"
	"github.com/ridge/ridge/internal/view/table"
	"github.com/ridge/ridge/roofline"
)

func isTooLarge(fits *bool) bool { return fits != nil && !*fits }

// overflowSentences say which memory is too small, and what would make the workload fit. Without tiers, it holds so many bytes.
func overflowSentences(m *roofline.Machine, w *roofline.Workload, tiers []roofline.Tier, remedies []string) string {
	if len(tiers) == 0 {
		tiers = []roofline.Tier{{HeldBytes: w.Footprint.Bytes(), CapacityBytes: m.MemoryRoof(roofline.Main).CapacityBytes}}
	}
	full := tiers[max(slices.IndexFunc(tiers, func(t roofline.Tier) bool { return t.CapacityBytes > 0 && t.HeldBytes > t.CapacityBytes }), 0)]
	where := ""
	switch {
	case full.Name == "host":
		where = " in the host's memory"
	case w.Devices > 1:
		where = " on each device"
	case full.Name != "":
		where = " on the device"
	}
	sentence := fmt.Sprintf("it needs %s%s, and there is %s.", units.Capacity(full.HeldBytes), where, units.Capacity(full.CapacityBytes))
	if len(remedies) == 0 {
		return sentence
	}
	return sentence + " It would fit with " + strings.Join(remedies, "; or with ") + "."
}

func footprintParts(f roofline.Footprint) string {
	var parts []string
	for _, part := range []struct {
		name  string
		bytes float64
	}{
		{"weights", f.Weights}, {"KV cache", f.KVCache}, {"recurrent state", f.State}, {"activations", f.Activations},
		{"gradients", f.Gradients}, {"optimiser state", f.Optimizer},
	} {
		if part.bytes > 0 {
			parts = append(parts, part.name+" "+units.Capacity(part.bytes))
		}
	}
	return text.Join(", ", parts...)
}

func memoryFacts(a *roofline.Analysis) []string {
	w, lead := &a.Workload, "Memory"
	switch {
	case w.Layout.Stages > 1:
		lead = "Memory on each device of the fullest stage"
	case w.Devices > 1:
		lead = "Memory on each device"
	}
	facts := []string{memoryFact(lead, w.Footprint, a.Machine)}
	if a.Machine.Host != nil {
		facts = append(facts, memoryFact("The host's memory", w.HostFootprint, a.Machine.Host))
	}
	return facts
}

func memoryFact(lead string, f roofline.Footprint, m *roofline.Machine) string {
	fact := fmt.Sprintf("%s: %s (%s)", lead, units.Capacity(f.Bytes()), footprintParts(f))
	switch capacity := m.MemoryRoof(roofline.Main).CapacityBytes; {
	case f.Bytes() == 0:
		return ""
	case capacity == 0:
		return fact + ". The machine's capacity is unknown; capacity= gives it."
	case f.Bytes() <= capacity:
		return fact + ", which fits in " + units.Capacity(capacity) + "."
	default:
		return fact + ", which does not fit in " + units.Capacity(capacity) + "."
	}
}

// tierTable shows what each memory holds, and its share of the time.
func tierTable(a *roofline.Analysis) *table.Table {
	t := table.Titled("Tier", "Machine", "Holds", "Of", "Bandwidth", "Best time", "Share", "Forecast")
	if len(a.Total.Tiers) != 2 || a.Machine.Host == nil {
		return t
	}
	sums := map[string]roofline.Result{}
	for _, r := range a.Ops {
		row := "device"
		switch {
		case r.Idle > 0:
			row = "bubble"
		case r.Link != "":
			row = "links"
		case r.OnHost:
			row = "host"
		}
		sums[row] = sums[row].Plus(r)
	}
	times := func(r roofline.Result) []table.Cell {
		return []table.Cell{timeCell(r.Seconds), table.Known(r.Share, units.Percent), timeCell(r.Forecast.Seconds)}
	}
	for i, m := range []*roofline.Machine{a.Machine, a.Machine.Host} {
		tier := a.Total.Tiers[i]
		t.Add(append([]table.Cell{
			table.Text(tier.Name), table.Text(m.Name), table.Known(tier.HeldBytes, units.Capacity), table.Known(tier.CapacityBytes, units.Capacity),
			table.Quantity(m.MemoryRoof(roofline.Main).BytesPerSecond, units.BytesPerSecond),
		}, times(sums[tier.Name])...)...)
	}
	for _, row := range []string{"links", "bubble"} {
		if sums[row].Seconds > 0 {
			t.Add(append([]table.Cell{table.Text(row), table.Text(""), table.Unknown, table.Unknown, table.Unknown}, times(sums[row])...)...)
		}
	}
	t.Spare = []string{"Machine", "Bandwidth"}
	return t
}

// nameTiers returns the analysis with the host's ops named as such.
func nameTiers(a *roofline.Analysis) *roofline.Analysis {
	if a.Machine.Host == nil {
		return a
	}
	named := *a
	named.Ops = slices.Clone(a.Ops)
	for i, r := range named.Ops {
		if r.OnHost {
			named.Ops[i].Name = "host: " + r.Name
		}
	}
	return &named
}

func runFact(r *roofline.Run, w *roofline.Workload) string {
	if r == nil {
		return ""
	}
	length := duration(r.Seconds)
	if r.Days >= 1 {
		length = units.Number(r.Days) + " days"
	} else if r.Seconds >= 3600 {
		length = units.Number(r.Seconds/3600) + " hours"
	}
	fact := fmt.Sprintf("A run of %s %s is %s steps. By the forecast it takes %s and %s device-hours", units.Parameters(r.Tokens),
		ItemsName(w),
		itemRate(r.Steps), length, itemRate(r.DeviceHours))
	if r.MFU > 0 {
		fact += fmt.Sprintf(", at a model FLOP utilisation of %s of the peak for %s",
			units.Percent(r.MFU), cmp.Or(w.DType, roofline.FP32))
	}
	if r.USD > 0 {
		return fmt.Sprintf("%s. It costs an estimated %s, by %s.", fact, dollars(r.USD), r.PriceBasis)
	}
	return fact + ". For its cost, hourly= gives the machine a price."
}

func dollars(usd float64) string {
	if usd >= 1e5 {
		return "$" + units.Parameters(usd)
	}
	return units.Format(usd, units.Dollars)
}

func trainingFact(a *roofline.Analysis) string {
	w := &a.Workload
	if w.Layout.LoRA == 0 {
		return ""
	}
	return fmt.Sprintf("LoRA trains %s parameters, %s of the model's.", units.Parameters(w.TrainableParameters),
		units.Percent(w.TrainableParameters/w.Parameters))
}

func bubbleFact(a *roofline.Analysis) string {
	if a.Workload.Layout.Stages <= 1 {
		return ""
	}
	fact := fmt.Sprintf("The ops are the mean of %d stages', each of which waits for %s of the pipeline's time.",
		a.Workload.Layout.Stages, units.Percent(a.Total.BubbleShare))
	for _, r := range a.Ops {
		if least := units.Percent(r.Idle / (1 + r.Idle)); r.Idle > 0 && least != units.Percent(a.Total.BubbleShare) {
			fact += fmt.Sprintf(" The forecast has that wait, and the bound the %s that the finest --interleave leaves.", least)
		}
	}
	return fact
}
