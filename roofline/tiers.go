package roofline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ridge/ridge/internal/base/units"
)

// The kind of the ops that copy between the tiers.
const transferKind = "transfer"

// Tier is one of a machine's two memories.
type Tier struct {
	// Name is "device" or "host".
	Name string `json:"name"`
	// HeldBytes is for each device, or for one host, with all the devices that share it.
	HeldBytes     float64 `json:"held_bytes"`
	CapacityBytes float64 `json:"capacity_bytes,omitempty"`
	// Seconds is that of the ops that run there. Transfers and a pipeline's bubble are in neither tier.
	Seconds float64 `json:"seconds"`
}

func (m *Machine) validateHost() error {
	switch {
	case m.Host == nil:
		return nil
	case m.Host.Host != nil:
		return errors.New("its host has a host; a machine has at most two memories")
	case m.ReadsHostDirectly() && m.Host.Kind != "" && !strings.EqualFold(m.Host.Kind, "cpu"):
		return fmt.Errorf("a processor cannot have %s for its host; make that the machine, and the processor its host", m.Host.ID)
	}
	if err := m.Host.Validate(); err != nil {
		return fmt.Errorf("host: %w", err)
	}
	return nil
}

// Running returns the machine that runs an op: m, or its host.
func (m *Machine) Running(op *Op) *Machine {
	if op.OnHost && m.Host != nil {
		return m.Host
	}
	return m
}

// ReadsHostDirectly reports whether the machine's own cores read its host's memory, with no link between, as those
// of one processor read its HBM, its DDR and another NUMA node.
func (m *Machine) ReadsHostDirectly() bool {
	return m.Host != nil && !m.hasLink(HostLink) && (m.Kind == "" || strings.EqualFold(m.Kind, "cpu"))
}

// HostSizeFor returns the most devices that share one host. A processor has its second memory to itself.
func (m *Machine) HostSizeFor(layout Layout) int {
	if m.ReadsHostDirectly() {
		return 1
	}
	node := m.NodeSizeFor(layout)
	return min(cmp.Or(m.DevicesPerHost, node), node)
}

// Holds reports whether each of the machine's memories has room for its part of a workload. It is nil when
// that is not known.
func (m *Machine) Holds(w *Workload) *bool {
	known := w.Footprint.Bytes()+w.HostFootprint.Bytes() > 0
	for _, t := range m.tiers(w) {
		if t.CapacityBytes > 0 && t.HeldBytes > t.CapacityBytes {
			return new(false)
		}
		known = known && (t.CapacityBytes > 0 || t.HeldBytes == 0)
	}
	return when(known, true)
}

func (m *Machine) tiers(w *Workload) []Tier {
	tiers := []Tier{{Name: "device", HeldBytes: w.Footprint.Bytes(), CapacityBytes: m.MemoryRoof(Main).CapacityBytes}}
	if m.Host != nil {
		tiers = append(tiers, Tier{Name: "host", HeldBytes: w.HostFootprint.Bytes(), CapacityBytes: m.Host.MemoryRoof(Main).CapacityBytes})
	}
	return tiers
}

// sumTiers is for a machine with a host, and a workload that has something to place.
func (a *Analysis) sumTiers() {
	if a.Machine.Host == nil || a.Workload.Footprint.Bytes()+a.Workload.HostFootprint.Bytes() == 0 {
		return
	}
	a.Total.Tiers = a.Machine.tiers(&a.Workload)
	for _, r := range a.Ops {
		if r.Link == "" && r.Idle == 0 {
			a.Total.Tiers[slices.Index([]bool{false, true}, r.OnHost)].Seconds += r.Seconds
		}
	}
}

// hostPhrase says what a machine's second memory holds and costs, or is empty.
func (a *Analysis) hostPhrase(subject string) string {
	if a.Total.Tiers == nil || a.Total.Tiers[1].HeldBytes == 0 {
		return ""
	}
	device, host := a.Total.Tiers[0], a.Total.Tiers[1]
	sharers := float64(min(max(a.Workload.Devices, 1), a.Machine.HostSizeFor(a.Workload.Layout)))
	return fmt.Sprintf("%s has %s of the data in the host's memory, and spends %s of its time outside the device", subject,
		units.Percent(ratio(host.HeldBytes, host.HeldBytes+device.HeldBytes*sharers)), units.Percent(1-device.Seconds/a.Total.Seconds))
}

// isRestOf reports whether the host's op is the rest of the one before it.
func (r Result) isRestOf(before Result) bool {
	return !before.OnHost && before.Name == r.Name && before.Kind == r.Kind
}

// WholeOps returns the results with each op's two tiers as one, and all the transfers between them as the last. They
// then match those of any other machine. An op has the verdict of the tier that takes longer.
func (a *Analysis) WholeOps() []Result {
	results, transfers := make([]Result, 0, len(a.Ops)+1), Result{Op: Op{Name: "transfers", Kind: transferKind, Link: HostLink}}
	for i, r := range a.Ops {
		switch last := len(results) - 1; {
		case r.Kind == transferKind && a.Machine.Host != nil:
			transfers = transfers.Plus(r)
			transfers.Bound = LinkBound
		case r.OnHost && last >= 0 && r.isRestOf(a.Ops[i-1]):
			longer := max(r.Seconds, results[last].Seconds) == r.Seconds
			if results[last] = results[last].Plus(r); longer {
				results[last].Bound = r.Bound
			}
		default:
			results = append(results, r)
		}
	}
	return append(results, transfers)
}
