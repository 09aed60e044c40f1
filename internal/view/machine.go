package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/base/units"
	"github.com/ridge/ridge/internal/view/table"
	"github.com/ridge/ridge/roofline"
)

// Machine is the view of a machine of any origin: measured, from the catalogue, imported or typed.
func Machine(m *roofline.Machine) *View {
	dtype := LeadingDType(m)
	v := &View{
		Title: m.Name, Verdict: Ridge{m.MemoryRoof(roofline.Main), m.ComputeRoof(dtype, "")}, Hints: machineHints(m, dtype), Caveats: m.Warnings,
		Data: func() *table.Table { return roofData(m) },
	}
	if m.ID != m.Name {
		v.Title += " (" + m.ID + ")"
	}
	if main := m.MemoryRoof(roofline.Main); main == nil || main.BytesPerSecond == 0 {
		v.Verdict = nil // a measurement that failed is still shown
	}
	if len(m.Sweep) > 1 {
		v.Points = &Points{Name: "Measured points", Order: inOrder(len(m.Sweep)), All: func() *table.Table { return sweepPoints(m) }}
	}
	document := &v.Details
	document.AddParagraph(machineOrigin(m))
	document.AddFilled(memoryRoofs(m))
	document.AddFilled(computeRoofs(m))
	document.AddFilled(linkRates(m))
	document.AddFilled(roofEnergy(m))
	document.AddItems(machineFacts(m)...)
	document.AddItems(m.Notes...)
	if len(m.Published) > 0 {
		document.AddHeading("Published measurements, by others")
	}
	for _, rate := range m.Published {
		document.AddItems(publishedRateLine(rate))
	}
	if len(m.Sources) > 0 {
		document.AddHeading("Sources")
	}
	for _, source := range m.Sources {
		document.AddItems(text.Join(": ", strings.Join(source.Covers, ", "), source.Ref)) // an address comes last, for a clean click
	}
	return v
}

func sweepPoints(m *roofline.Machine) *table.Table {
	t := table.Titled("Point", "Series", "Dtype", "FLOP/byte", "Best", "Median", "Kernel")
	for _, point := range m.Sweep {
		t.Add(table.Text(cmp.Or(point.Name, "point")), table.Text(point.Series), table.Text(string(point.DType)),
			table.Known(point.Intensity, units.Number),
			table.Quantity(point.FLOPsPerSecond, units.FLOPsPerSecond), table.Quantity(point.MedianFLOPsPerSecond, units.FLOPsPerSecond),
			table.Text(point.Kernel))
	}
	return t
}

func machineOrigin(m *roofline.Machine) string {
	if p := m.Provenance; p != nil && p.Device != "" {
		run := "Measured"
		if p.Quick {
			run = "Measured quickly"
		}
		host := p.Host
		if host != "" {
			host = "host " + host
		}
		day, _, _ := strings.Cut(p.Date, "T")
		setup := Setup{ID: p.Device, Kind: m.Kind, ISA: p.ISA, Threads: p.Threads, CPUs: p.CPUs, MemoryNode: p.MemoryNode}
		return text.Join(", ", run+" on "+setup.String(), host, day) + ". Each roof is the best sample of the best kernel."
	}
	origin := map[roofline.Basis]string{
		roofline.Datasheet: "Datasheet figures: the vendor's dense limits, not measurements.",
		roofline.Published: "Measurements that others have published.",
		roofline.Assumed:   "Assumed figures, not measurements.",
		roofline.Measured:  "Measured figures.",
	}[m.Basis]
	if m.Basis == roofline.Measured && m.Provenance != nil && m.Provenance.Tool != "" {
		origin = "Measured by " + m.Provenance.Tool + "."
	}
	if what := text.Join(" ", m.Vendor, strings.ToUpper(m.Kind)); what != "" {
		return text.Join(" ", what+".", origin)
	}
	return origin
}

// otherBasis marks a figure that does not come from where the rest of the machine's do.
func otherBasis(m *roofline.Machine, basis roofline.Basis) string {
	if basis == m.Basis {
		return ""
	}
	return string(basis)
}

func memoryRoofs(m *roofline.Machine) *table.Table {
	t := table.Titled("Memory", "Capacity", "Bandwidth", "Median", "Spread", "Read", "Write", "Latency", "Of sheet", "Basis", "Kernel")
	for _, roof := range m.Memory {
		t.Add(table.Text(text.Join(" ", string(roof.Level), roof.Technology)), table.Known(roof.UsableBytes(), units.Capacity),
			table.Quantity(roof.BytesPerSecond, units.BytesPerSecond), table.Quantity(roof.MedianBytesPerSecond, units.BytesPerSecond),
			table.Known(roof.Spread, units.Percent), table.Quantity(roof.ReadBytesPerSecond, units.BytesPerSecond),
			table.Quantity(roof.WriteBytesPerSecond, units.BytesPerSecond), table.Quantity(roof.LatencySeconds, units.Seconds),
			table.Known(roof.ShareOfDatasheet, units.Percent), table.Text(otherBasis(m, roof.Basis)), table.Text(roof.Kernel))
	}
	t.Spare = []string{"Kernel", "Median", "Latency", "Of sheet"}
	return t
}

func computeRoofs(m *roofline.Machine) *table.Table {
	t := table.Titled("Compute", "Peak", "Spread", "Best GEMM", "Ridge", "Of sheet", "Basis", "Kernel")
	main := m.MemoryRoof(roofline.Main)
	for _, roof := range m.Compute {
		peak, ridge := table.Quantity(roof.FLOPsPerSecond, units.PeakOf(roof.DType)), table.Unknown
		if roof.LowerBound {
			peak.Shown = "≥" + peak.Shown
		}
		if main != nil && main.BytesPerSecond > 0 {
			ridge = table.Known(roof.FLOPsPerSecond/main.BytesPerSecond, units.Number)
		}
		t.Add(table.Text(computeRoofName(roof)), peak, table.Known(roof.Spread, units.Percent),
			table.Quantity(roof.GEMMFLOPsPerSecond, units.PeakOf(roof.DType)), ridge,
			table.Known(roof.ShareOfDatasheet, units.Percent), table.Text(otherBasis(m, roof.Basis)), table.Text(roof.Kernel))
	}
	t.Spare = []string{"Kernel", "Of sheet"}
	return t
}

func computeRoofName(roof roofline.ComputeRoof) string {
	return string(roof.DType) + " " + string(roof.Unit)
}

func linkName(link roofline.Link) string {
	name := text.Join(" ", string(link.Kind), link.Peer, strings.ReplaceAll(link.Direction, "_", " "))
	if link.Pageable {
		name += ", pageable"
	}
	return name
}

func linkRates(m *roofline.Machine) *table.Table {
	t := table.Titled("Link", "Technology", "Per direction", "Median", "Spread", "Basis")
	for _, link := range m.Links {
		t.Add(table.Text(linkName(link)), table.Text(link.Technology), table.Quantity(link.BytesPerSecond, units.BytesPerSecond),
			table.Quantity(link.MedianBytesPerSecond, units.BytesPerSecond), table.Known(link.Spread, units.Percent),
			table.Text(otherBasis(m, link.Basis)))
	}
	t.Spare = []string{"Median", "Technology"}
	return t
}

func roofEnergy(m *roofline.Machine) *table.Table {
	t := table.Titled("Energy", "Power", "Efficiency")
	add := func(name string, watts, perJoule float64, d units.Dimension) {
		if perJoule > 0 {
			t.Add(table.Text(name), table.Quantity(watts, units.Watts), table.Number(units.Format(perJoule, d)+"/J", perJoule))
		}
	}
	for _, roof := range m.Memory {
		add(string(roof.Level), roof.Watts, roof.BytesPerJoule, units.Bytes)
	}
	for _, roof := range m.Compute {
		add(computeRoofName(roof), roof.Watts, roof.FLOPsPerJoule, units.FLOPs)
	}
	return t
}

func machineFacts(m *roofline.Machine) []string {
	var facts []string
	add := func(applies bool, format string, args ...any) {
		if applies {
			facts = append(facts, fmt.Sprintf(format, args...))
		}
	}
	qualifier := func(words string) string { return strings.TrimSuffix(" ("+words+")", " ()") }
	add(slices.ContainsFunc(m.Memory, func(r roofline.MemoryRoof) bool { return r.ReadBytesPerSecond > 0 || r.WriteBytesPerSecond > 0 }),
		"Bandwidth counts reads and writes together. Read and Write are the limits on each alone.")
	for _, roof := range m.Memory {
		add(roof.CapacityBytes > 0 && roof.UsableBytes() != roof.CapacityBytes,
			"%s is listed as %s, but was measured to hold about %s, which is the size that analyses use.",
			roof.Level, units.Capacity(roof.CapacityBytes), units.Capacity(roof.UsableBytes()))
	}
	add(len(m.Compute) > 0, "Ridge is in FLOP/B. Work that does fewer FLOPs for each byte of main memory is memory-bound.")
	add(slices.ContainsFunc(m.Compute, func(r roofline.ComputeRoof) bool { return r.LowerBound }),
		"≥ marks a lower bound: the chip has faster instructions than any kernel that ran.")
	add(m.LaunchSeconds > 0, "Launch floor: %s%s.", units.Format(m.LaunchSeconds, units.Seconds), qualifier(otherBasis(m, m.LaunchBasis)))
	add(m.Chip.Units > 0 && m.Kind != "tpu", "It has %d SMs or compute units.", m.Chip.Units)
	add(m.Chip.ClockHertz > 0, "Clock: %s GHz.", units.Number(m.Chip.ClockHertz/1e9))
	if m.Calibration != nil {
		facts = append(facts, calibrationFact(m.Calibration))
	}
	add(m.NodeSize > 0, "A node has %s.", text.Count(m.NodeSize, "device"))
	if m.Host != nil {
		facts = append(facts, fmt.Sprintf("Its host is %s.", m.Host.Name))
	}
	add(m.Sockets > 1, "The figures cover %d sockets.", m.Sockets)
	add(m.Watts > 0, "Thermal design power: %s.", units.Format(m.Watts, units.Watts))
	add(m.PriceUSD > 0, "Price: %s%s.", units.Format(m.PriceUSD, units.Dollars), qualifier(m.PriceBasis))
	add(m.HourlyUSD > 0, "Rent: %s an hour.", units.Format(m.HourlyUSD, units.Dollars))
	if m.Provenance != nil {
		var details []string
		for _, key := range slices.Sorted(maps.Keys(m.Provenance.Details)) {
			details = append(details, strings.TrimSuffix(strings.ReplaceAll(key, "_", " ")+": "+m.Provenance.Details[key], ": true"))
		}
		add(len(details) > 0, "Setup: %s.", strings.Join(details, "; "))
	}
	return facts
}

func publishedRateLine(rate roofline.PublishedRate) string {
	value := units.Format(rate.BytesPerSecond, units.BytesPerSecond)
	if rate.FLOPsPerSecond > 0 {
		value = units.Format(rate.FLOPsPerSecond, units.PeakOf(rate.DType))
	}
	if rate.Kind == "application" {
		value = "at least " + value
	}
	test := text.Join(" ", rate.Kind, string(rate.DType), string(rate.Unit))
	return text.Join("; ", test+": "+value, rate.Method, rate.Source)
}

// roofData is every roof and link as one row of CSV.
func roofData(m *roofline.Machine) *table.Table {
	t := &table.Table{}
	const keys = "roof name unit best median capacity_bytes latency_seconds gemm_flops_per_second spread share_of_datasheet basis kernel " +
		"read_bytes_per_second median_read_bytes_per_second write_bytes_per_second median_write_bytes_per_second measured_capacity_bytes"
	for key := range strings.FieldsSeq(keys) {
		t.Columns = append(t.Columns, table.Column{Key: key})
	}
	add := func(roof, name, unit string, e roofline.Evidence, values [5]float64, memoryOnly ...float64) {
		row := []table.Cell{table.Text(roof), table.Text(name), table.Text(unit)}
		for _, value := range append(values[:], e.Spread, e.ShareOfDatasheet) {
			row = append(row, table.Known(value, units.Number))
		}
		row = append(row, table.Text(string(cmp.Or(e.Basis, m.Basis))), table.Text(e.Kernel))
		for _, value := range memoryOnly {
			row = append(row, table.Known(value, units.Number))
		}
		t.Add(append(row, slices.Repeat([]table.Cell{table.Unknown}, len(t.Columns)-len(row))...)...)
	}
	for _, r := range m.Memory {
		add("memory", string(r.Level), "B/s", r.Evidence, [5]float64{r.BytesPerSecond, r.MedianBytesPerSecond, r.CapacityBytes, r.LatencySeconds},
			r.ReadBytesPerSecond, r.MedianReadBytesPerSecond, r.WriteBytesPerSecond, r.MedianWriteBytesPerSecond, r.MeasuredCapacityBytes)
	}
	for _, r := range m.Compute {
		add("compute", computeRoofName(r), "FLOP/s", r.Evidence, [5]float64{r.FLOPsPerSecond, r.MedianFLOPsPerSecond, 0, 0, r.GEMMFLOPsPerSecond})
	}
	for _, r := range m.Links {
		add("link", linkName(r), "B/s", r.Evidence, [5]float64{r.BytesPerSecond, r.MedianBytesPerSecond})
	}
	if m.LaunchSeconds > 0 {
		add("launch", "floor", "s", roofline.Evidence{Basis: m.LaunchBasis}, [5]float64{m.LaunchSeconds, m.MedianLaunchSeconds})
	}
	return t
}
