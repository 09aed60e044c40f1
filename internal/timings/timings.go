// Package timings reads a table of measured times, each with the arguments of `ridge analyze` that
// describe the same work.
package timings

import (
	"encoding/csv"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/base/units"
	"github.com/ridge/ridge/internal/forecast"
	"github.com/ridge/ridge/internal/setting"
	"github.com/ridge/ridge/roofline"
	"github.com/ridge/ridge/workload"
)

const maxColumns = 1000

// Row is one measurement. Only Arguments and Seconds are always there. Set and Source are for internal/tools/fit.
type Row struct {
	Line                 int
	Set, Source, Machine string
	Engine               forecast.Engine
	Arguments            string
	Seconds              float64
}

// Table is the rows of one file. The files that they name are looked for beside it first.
type Table struct {
	Rows []Row
	// Warnings name what the file has and the rows lack.
	Warnings []string
	folder   string
	sources  map[string]*workload.Source
}

// Recognize reports whether content has a header with a column of arguments.
func Recognize(head []byte) bool {
	reader, _ := findHeader(text.Clean(head))
	return reader != nil
}

// findHeader passes over any title. It returns a reader of the rows and the columns' titles, or nil.
func findHeader(content string) (*csv.Reader, []string) {
	const mostTitleLines = 20
	for _, separator := range "\t,;" {
		reader := newReader(content, separator)
		for range mostTitleLines {
			if titles, err := reader.Read(); err == nil && slices.Contains(plainTitles(titles), "arguments") {
				return reader, titles
			}
		}
	}
	return nil, nil
}

func newReader(content string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(content))
	reader.Comma, reader.Comment, reader.LazyQuotes, reader.FieldsPerRecord = separator, '#', true, -1
	return reader
}

func plainTitles(titles []string) []string {
	for i, title := range titles {
		titles[i] = strings.ToLower(strings.TrimSpace(title))
	}
	return titles
}

// Read reads a table whose cells are parted by tabs, commas or semicolons.
func Read(r io.Reader, folder string) (*Table, error) {
	content, err := text.ReadAll(r, "table of timings")
	if err != nil {
		return nil, err
	}
	reader, titles := findHeader(content)
	if !slices.Contains(titles, "seconds") {
		return nil, errors.New(`its header needs the columns "arguments" and "seconds"`)
	}
	if len(titles) > maxColumns {
		return nil, fmt.Errorf("its header is past the limit of %d columns", maxColumns)
	}
	for i, title := range titles {
		if title != "" && slices.Index(titles, title) != i {
			return nil, fmt.Errorf("its header has the column %q twice; keep one", title)
		}
	}
	t := &Table{folder: folder, sources: map[string]*workload.Source{}}
	var unused []string
	for {
		cells, err := reader.Read()
		switch {
		case errors.Is(err, io.EOF):
			if unused != nil {
				t.Warnings = append(t.Warnings, "these columns are not used: "+text.Some(unused, 30))
			}
			return t, nil
		case err != nil:
			return nil, err
		case strings.TrimSpace(strings.Join(cells, "")) == "":
			continue
		}
		row, err := readRow(titles, cells)
		if row.Line, _ = reader.FieldPos(0); err != nil {
			return nil, fmt.Errorf("line %d: %w", row.Line, err)
		}
		for i, title := range titles[:min(len(titles), len(cells))] {
			quoted := fmt.Sprintf("%.60q", title)
			if !slices.Contains(knownTitles, title) && strings.TrimSpace(cells[i]) != "" && !slices.Contains(unused, quoted) {
				unused = append(unused, quoted)
			}
		}
		t.Rows = append(t.Rows, row)
	}
}

var knownTitles = []string{"arguments", "seconds", "engine", "machine", "set", "source"}

// decimalComma matches a comma that cannot part thousands.
var decimalComma = regexp.MustCompile(`^(0),(\d+)|^(\d+),(\d{1,2}\b|\d{1,2}[^\d]|\d{4,})`)

func readRow(titles, cells []string) (row Row, err error) {
	if len(cells) > len(titles) && strings.TrimSpace(strings.Join(cells[len(titles):], "")) != "" {
		return row, fmt.Errorf("it has %d cells under %d titles; put quotes around a cell that holds the separator", len(cells), len(titles))
	}
	cell := func(title string) string {
		if i := slices.Index(titles, title); i >= 0 && i < len(cells) {
			return strings.TrimSpace(cells[i])
		}
		return ""
	}
	row = Row{Set: cell("set"), Source: cell("source"), Machine: cell("machine"), Arguments: cell("arguments")}
	if row.Seconds, err = units.ParsePositive(decimalComma.ReplaceAllString(cell("seconds"), "$1$3.$2$4"), units.Seconds); err != nil {
		return row, fmt.Errorf("seconds: %w", err)
	}
	row.Engine, err = forecast.ParseEngine(cell("engine"))
	return row, err
}

// Locate returns a file's path beside the table if it is there, and else the name as it is.
func (t *Table) Locate(name string) string {
	beside := filepath.Join(t.folder, name)
	if _, err := os.Stat(beside); err != nil || filepath.IsAbs(name) {
		return name
	}
	return beside
}

// Analyze bounds the work of a row on a machine.
func (t *Table) Analyze(row Row, m *roofline.Machine) (*roofline.Analysis, error) {
	spec, options, replaced, err := parseArguments(row.Arguments)
	if err == nil && t.sources[spec] == nil {
		t.sources[spec], err = workload.Open(t.Locate(spec))
	}
	if err != nil {
		return nil, err
	}
	w, err := t.sources[spec].Count(options)
	if err != nil {
		return nil, err
	}
	w.Warnings = append(replaced, w.Warnings...)
	a, err := roofline.Analyze(m, w, roofline.Options{})
	if err == nil && a.Total.Seconds == 0 {
		return nil, fmt.Errorf("%s has no op that can be counted, so it has no forecast", spec)
	}
	return a, err
}

// parseArguments warns of each value that a later one replaces.
func parseArguments(arguments string) (spec string, options workload.Options, warnings []string, err error) {
	values := setting.Values{}
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	for _, f := range setting.Flags {
		define := flags.Func
		if f.IsSwitch {
			define = flags.BoolFunc
		}
		define(f.Name, "", func(value string) error {
			if !f.Repeats {
				warnings = append(warnings, values.Note(f.Name, value)...)
			}
			return f.Set(&options, value)
		})
	}
	words, err := shellquote.Split(arguments)
	var specs []string
	for err == nil && len(words) > 0 {
		if err = flags.Parse(words); err == nil && flags.NArg() > 0 {
			specs, words = append(specs, flags.Arg(0)), flags.Args()[1:]
		} else {
			words = nil
		}
	}
	switch {
	case err != nil:
		if name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); unknown {
			err = fmt.Errorf("--%s is no flag that counts a workload; the engine and the machine have columns of their own", name)
		}
		return "", options, nil, fmt.Errorf("arguments: %w", err)
	case len(specs) != 1:
		return "", options, nil, fmt.Errorf("arguments: %q names %d workloads, and needs one", arguments, len(specs))
	}
	return specs[0], options, warnings, nil
}
