package plots

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/view"
	"github.com/ridge/ridge/roofline"
)

// bounded guards the layout against text from a file that is too long to be a name. Names wrap, and are not cut.
func bounded(name string) string { return text.Shorten(name, 200) }

// machineName is a machine's name in full for the legend, and in short for its roof and its bar.
type machineName struct{ full, short string }

// tradeWords tell no machine from another.
var tradeWords = regexp.MustCompile(`^(NVIDIA|AMD|Intel|AWS|Google|Apple|Fujitsu)(\(R\))?( GeForce| Instinct| Data Center GPU)? ` +
	`|\((R|TM)\)| (CPU|\d+-Core Processor|Processor)( |$)`)

// shortName drops the trade words from a name. Where much is left, the id serves better.
func shortName(name, id string) string {
	const mostColumns = 26
	short := strings.Join(strings.Fields(tradeWords.ReplaceAllString(name, " ")), " ")
	switch columns := text.Width(short); {
	case columns < 2 || strings.HasPrefix(short, "("):
		return name
	case columns > mostColumns && id != "" && text.Width(id) < columns:
		return id
	}
	return short
}

// namesOf keeps a machine with overrides from passing for the one that is sold.
func namesOf(m *roofline.Machine) machineName {
	if m.Overrides == "" {
		return machineName{m.Name, shortName(m.Name, idName(m.ID))}
	}
	id, _, _ := strings.Cut(m.ID, ":")
	return machineName{m.Name + " with " + m.Overrides, shortName(m.Name, idName(id)) + ", modified"}
}

// machineNames returns names that differ: each machine's own if possible, else its id or host.
func machineNames(all []roofs) []machineName {
	names := make([]machineName, len(all))
	same := func(name string) machineName { return machineName{name, name} }
	for _, name := range []func(i int, m *roofline.Machine) machineName{
		func(_ int, m *roofline.Machine) machineName { return namesOf(m) },
		func(_ int, m *roofline.Machine) machineName { return same(namesOf(m).full) },
		func(_ int, m *roofline.Machine) machineName { return same(idName(m.ID)) },
		func(_ int, m *roofline.Machine) machineName { return same(m.ID) },
		func(_ int, m *roofline.Machine) machineName {
			return same(cmp.Or(cmp.Or(m.Provenance, &roofline.Provenance{}).Host, m.ID))
		},
		func(i int, m *roofline.Machine) machineName { return same(fmt.Sprintf("%s (%d)", m.ID, i+1)) },
	} {
		var fulls, shorts []string
		for i, r := range all {
			n := name(i, r.machine)
			names[i] = machineName{bounded(n.full), bounded(n.short)}
			fulls, shorts = append(fulls, names[i].full), append(shorts, names[i].short)
		}
		if distinct(fulls) && distinct(shorts) {
			break
		}
	}
	return names
}

// idName leaves the folders out of an id that is only a path. After an override or a host, a slash may be something else.
func idName(id string) string {
	if strings.ContainsAny(id, "=+") {
		return id
	}
	return fileName(id)
}

func distinct(names []string) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(names)))) == len(names)
}

// fileName leaves the folders out of a path. A model's config goes by its folder.
func fileName(path string, others ...string) string {
	return bounded(strings.TrimSuffix(text.BaseName(path, others...), "/config.json"))
}

func workloadName(w *roofline.Workload, otherPaths ...string) string {
	return cmp.Or(fileName(view.PathOf(w), otherPaths...), bounded(w.Name))
}

var innerTemplate = regexp.MustCompile(`<[^<>]*>`)

// kernelName leaves the template's arguments out of a C++ name that would fill over two lines of a column.
func kernelName(name string) string {
	const mostColumns, mostDepth = 120, 32
	if text.Width(name) <= mostColumns || !strings.Contains(name, "<") {
		return name
	}
	for range mostDepth {
		name = innerTemplate.ReplaceAllString(name, "")
	}
	return text.Shorten(name, mostColumns)
}
