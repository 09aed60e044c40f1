package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/ridge/ridge/internal/base/text"
)

const (
	columnGap = 2
	// Words give way down to roomyWords before a spare column is dropped, and to tightWords before a table is split.
	roomyWords, tightWords = 32, 20
	// widestAligned keeps one long name from padding every row in a pipe. The name sticks out instead.
	widestAligned = 64
	mostNameLines = 3
)

// strip is one column as text, with its title in the first cell.
type strip struct {
	Column
	cells   []string
	numeric bool
	// names are shortened to fit, where other words are wrapped.
	names bool
	// full is the width of the widest cell.
	full int
}

func (t *Table) strips() (strips []strip) {
	for c, column := range t.Columns {
		if column.Title == "" {
			continue
		}
		s := strip{Column: column, cells: []string{text.Printable(column.Title)}, numeric: len(t.Rows) > 0 && t.Rows[0][c].Numeric}
		for _, row := range t.Rows {
			s.cells = append(s.cells, text.Printable(row[c].Shown))
		}
		for _, cell := range s.cells {
			s.full = max(s.full, text.Width(cell))
		}
		s.names = len(strips) == 0 && !t.Prose
		strips = append(strips, s)
	}
	return strips
}

// tableLines fits a table to the screen. It narrows long words, then drops spare columns, and then continues
// the table below. Numbers are never cut.
func (s Screen) tableLines(t *Table) []string {
	strips := t.strips()
	if s == 0 {
		return s.rows(strips, widestAligned)
	}
	kept, dropped := s.dropSpares(strips, t.Spare)
	var lines []string
	for i, part := range s.split(kept, max(t.Labels, 1)) {
		if i > 0 {
			lines = append(lines, "")
		}
		limit := int(s)
		for limit > tightWords && !s.holds(part, limit) {
			limit--
		}
		lines = append(lines, s.rows(part, limit)...)
	}
	if len(dropped) > 0 {
		lines = append(lines, s.Hang("", fmt.Sprintf("(A wider terminal or a pipe also shows: %s.)", strings.Join(dropped, ", ")))...)
	}
	return lines
}

// dropSpares keeps as many of the spare columns as fit, the most useful first.
func (s Screen) dropSpares(strips []strip, spare []string) (kept []strip, dropped []string) {
	gone := spare
	for i := range slices.Backward(spare) {
		fewer := slices.Concat(gone[:i], gone[i+1:])
		if kept, _ = without(strips, fewer); s.holds(kept, roomyWords) {
			gone = fewer
		}
	}
	return without(strips, gone)
}

func without(strips []strip, titles []string) (kept []strip, dropped []string) {
	goes := false
	for _, c := range strips {
		if goes = slices.Contains(titles, c.Title) || (goes && c.attached); goes {
			dropped = append(dropped, c.Title)
		} else {
			kept = append(kept, c)
		}
	}
	return kept, dropped
}

// split returns tables that each fit, and each start with the same labels.
func (s Screen) split(strips []strip, labels int) [][]strip {
	if labels >= len(strips) || s.holds(strips, tightWords) {
		return [][]strip{strips}
	}
	var parts [][]strip
	for start, end := labels, 0; start < len(strips); start = end {
		for end = start + 1; end < len(strips) && strips[end].attached; {
			end++
		}
		if last := len(parts) - 1; last >= 0 && s.holds(slices.Concat(parts[last], strips[start:end]), roomyWords) {
			parts[last] = append(parts[last], strips[start:end]...)
		} else {
			parts = append(parts, slices.Concat(strips[:labels], strips[start:end]))
		}
	}
	return parts
}

// holds reports whether the columns fit when none is wider than limit.
func (s Screen) holds(strips []strip, limit int) bool {
	total := -columnGap
	for _, c := range strips {
		total += columnGap + min(c.full, limit)
	}
	return total <= int(s)
}

// rows aligns the cells. No number is as wide as the least limit.
func (s Screen) rows(strips []strip, limit int) (lines []string) {
	if len(strips) == 0 {
		return nil
	}
	fitted, widths := make([][][]string, len(strips)), make([]int, len(strips))
	for c, column := range strips {
		fitted[c] = s.fit(column, limit)
		for _, cell := range fitted[c] {
			for _, line := range cell {
				if width := text.Width(line); width <= limit {
					widths[c] = max(widths[c], width)
				}
			}
		}
	}
	for r := range strips[0].cells {
		for i := 0; slices.ContainsFunc(fitted, func(cells [][]string) bool { return i < len(cells[r]) }); i++ {
			row := make([]string, len(strips))
			for c, column := range strips {
				if i < len(fitted[c][r]) {
					row[c] = fitted[c][r][i]
				}
				if padding := strings.Repeat(" ", max(widths[c]-text.Width(row[c]), 0)); column.numeric {
					row[c] = padding + row[c]
				} else {
					row[c] += padding
				}
			}
			lines = append(lines, strings.Join(row, strings.Repeat(" ", columnGap)))
		}
	}
	return lines
}

// fit returns the lines of each cell.
func (s Screen) fit(column strip, width int) [][]string {
	cells := column.cells
	if s > 0 && column.names {
		cells = shortNames(cells, width)
	}
	fitted := make([][]string, len(cells))
	for r, cell := range cells {
		if fitted[r] = []string{cell}; s > 0 && text.Width(cell) > width {
			fitted[r] = wrapCell(cell, width)
		}
	}
	return fitted
}

// shortNames gives a name the room of more lines only if that tells it from more of the others.
func shortNames(names []string, width int) []string {
	distinct := slices.Compact(slices.Sorted(slices.Values(names)))
	best, fewestAlike := map[string]string{}, map[string]int{}
	atEnds := func(sorted []string, index, width int) string { return text.Shorten(sorted[index], width) }
	for _, shorten := range []func([]string, int, int) string{atEnds, whereItDiffers} {
		for lines := 1; lines <= mostNameLines; lines++ {
			short, alike := make([]string, len(distinct)), map[string]int{}
			for i, name := range distinct {
				if short[i] = best[name]; fewestAlike[name] != 1 {
					short[i] = shorten(distinct, i, max(width, lines*(width-1)))
				}
				alike[short[i]]++
			}
			for i, name := range distinct {
				if fewestAlike[name] == 0 || alike[short[i]] < fewestAlike[name] {
					best[name], fewestAlike[name] = short[i], alike[short[i]]
				}
			}
		}
	}
	shown := make([]string, len(names))
	for r, name := range names {
		shown[r] = best[name]
	}
	return shown
}

// whereItDiffers shortens one of some sorted names to its start, and the place where it parts from those most like it.
func whereItDiffers(sorted []string, index, width int) string {
	name, shared := []rune(sorted[index]), 0
	for _, neighbour := range sorted[max(index-1, 0):min(index+2, len(sorted))] {
		for other := []rune(neighbour); neighbour != sorted[index] && shared < min(len(name), len(other)) &&
			slices.Equal(name[:shared+1], other[:shared+1]); {
			shared++
		}
	}
	head, lead := width/3, width/4
	if from := shared - lead; from > head {
		name = slices.Concat(name[:head], []rune("…"), name[from:])
	}
	for len(name) > 1 && text.Width(string(name)) > width {
		name = append(name[:min(len(name)-2, width)], '…')
	}
	return string(name)
}

// wrapCell indents the later lines, so that they do not pass for rows.
func wrapCell(cell string, width int) []string {
	const indent = " "
	var pieces []string
	for _, word := range strings.Fields(cell) {
		piece := ""
		for graphemes := uniseg.NewGraphemes(word); graphemes.Next(); piece += graphemes.Str() {
			if text.Width(piece)+graphemes.Width() > width-len(indent) {
				pieces, piece = append(pieces, piece), ""
			}
		}
		pieces = append(pieces, piece)
	}
	return strings.Split(strings.Join(text.Fill(pieces, width-len(indent)), "\n"+indent), "\n")
}
