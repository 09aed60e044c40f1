// Package table prints a report as aligned text, CSV or Markdown. Cells are always text:
// no terminal escape, spreadsheet formula or markup in one takes effect.
package table

import (
	"encoding/csv"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/base/units"
)

// Document is a report: paragraphs and tables in order.
type Document struct {
	Blocks []Block
	// Data returns what CSV prints, in base units. When it is nil, the first table serves.
	Data func() *Table
}

// Block is a heading, a paragraph, a list item or a table.
type Block struct {
	Heading, Paragraph, Item string
	Table                    *Table
	// Command is the quoted words of a command that ends the item.
	Command []string
	// Explains is the title of the column, in the table before it, that the item is about. They are dropped together.
	Explains string
}

// Table is rows of cells under columns.
type Table struct {
	Columns []Column
	Rows    [][]Cell

	// Spare has the titles of the columns that a narrow terminal may drop, the least useful first.
	// A column that qualifies the others, such as whether a workload fits, is never spare.
	Spare []string
	// Labels is how many columns name a row, if more than one. A table that is split repeats them.
	Labels int
	// Prose is set when the first column has sentences, which are wrapped, and not names, which are shortened.
	Prose bool
}

// Column is a column's title for people and its key for CSV. A column with only one of the two
// is left out of the other kind of output.
type Column struct {
	Title, Key string
	attached   bool
}

// Cell is a value as people read it and as programs do.
type Cell struct {
	Shown, Raw string
	Numeric    bool
}

// Text returns a cell of words.
func Text(s string) Cell { return Cell{Shown: s, Raw: s} }

// Number returns a cell that shows one thing and holds the full value.
func Number(shown string, value float64) Cell {
	return Cell{Shown: shown, Raw: strconv.FormatFloat(value, 'g', -1, 64), Numeric: true}
}

// Whole returns a cell with every digit of a count.
func Whole[T ~int | ~int64 | ~float64](value T) Cell {
	digits := units.Exact(float64(value))
	return Cell{Shown: digits, Raw: digits, Numeric: true}
}

// Unknown is the cell of a number that is not known.
var Unknown = Cell{Shown: "-", Numeric: true}

// Known returns a cell that format shows, or Unknown for zero.
func Known(value float64, format func(float64) string) Cell {
	if value == 0 {
		return Unknown
	}
	return Number(format(value), value)
}

// Quantity returns a cell with a unit, or Unknown for zero.
func Quantity(value float64, d units.Dimension) Cell {
	return Known(value, func(v float64) string { return units.Format(v, d) })
}

// Titled returns an empty table whose columns have only titles, so it is not for CSV.
func Titled(titles ...string) *Table {
	t := &Table{}
	for _, title := range titles {
		t.Columns = append(t.Columns, Column{Title: title})
	}
	return t
}

// Attach ties the columns with this title to the ones before them, so a narrow terminal moves or drops the two together.
func (t *Table) Attach(title string) {
	for c := range t.Columns {
		if t.Columns[c].Title == title {
			t.Columns[c].attached = true
		}
	}
}

// Add appends a row.
func (t *Table) Add(cells ...Cell) { t.Rows = append(t.Rows, cells) }

// AddHeading starts a section, unless the heading is empty.
func (d *Document) AddHeading(s string) {
	if s != "" {
		d.Blocks = append(d.Blocks, Block{Heading: s})
	}
}

// AddParagraph appends a paragraph, unless it is empty.
func (d *Document) AddParagraph(s string) {
	if s != "" {
		d.Blocks = append(d.Blocks, Block{Paragraph: s})
	}
}

// AddItems appends list items.
func (d *Document) AddItems(items ...string) {
	for _, item := range items {
		d.Blocks = append(d.Blocks, Block{Item: item})
	}
}

// ExplainColumn appends a list item about a column of the last table, if that has the column.
func (d *Document) ExplainColumn(title, item string) {
	for _, block := range slices.Backward(d.Blocks) {
		if block.Table == nil {
			continue
		}
		if slices.ContainsFunc(block.Table.Columns, func(c Column) bool { return c.Title == title }) {
			d.Blocks = append(d.Blocks, Block{Item: item, Explains: title})
		}
		return
	}
}

// AddCommand appends a list item that ends in a command to copy.
func (d *Document) AddCommand(lead string, words []string) {
	d.Blocks = append(d.Blocks, Block{Item: lead + " " + strings.Join(words, " "), Command: words})
}

// AddTable appends a table.
func (d *Document) AddTable(t *Table) { d.Blocks = append(d.Blocks, Block{Table: t}) }

// AddFilled appends a table that has rows. Columns with nothing in them are left to CSV alone.
func (d *Document) AddFilled(t *Table) {
	if len(t.Rows) == 0 {
		return
	}
	for c := range t.Columns {
		if !slices.ContainsFunc(t.Rows, func(row []Cell) bool { return row[c].Raw != "" }) {
			t.Columns[c].Title = ""
		}
	}
	d.AddTable(t)
}

// AddSection appends a table under a heading, unless it has no rows.
func (d *Document) AddSection(heading string, t *Table) {
	if len(t.Rows) > 0 {
		d.AddHeading(heading)
		d.AddFilled(t)
	}
}

// Append adds another document's blocks.
func (d *Document) Append(other Document) { d.Blocks = append(d.Blocks, other.Blocks...) }

// WriteCSV prints the document's data with full precision.
func (d *Document) WriteCSV(w io.Writer) error {
	var data *Table
	if d.Data != nil {
		data = d.Data()
	}
	for _, block := range d.Blocks {
		if data == nil {
			data = block.Table
		}
	}
	if data == nil {
		return nil
	}
	return data.WriteCSV(w, true)
}

// WriteCSV prints the table with full precision. Without its header, it continues an earlier one.
func (t *Table) WriteCSV(w io.Writer, withHeader bool) error {
	grid := t.grid(func(c Column) string { return c.Key }, csvCell)
	if !withHeader {
		grid = grid[1:]
	}
	return csv.NewWriter(w).WriteAll(grid)
}

func csvCell(c Cell) string {
	if c.Numeric {
		return c.Raw
	}
	s := text.Printable(c.Raw)
	if trimmed := strings.TrimSpace(s); trimmed != "" && strings.ContainsAny(trimmed[:1], "=+-@") {
		return "'" + s
	}
	return s
}

// grid returns the header and the rows, for the columns that header names.
func (t *Table) grid(header func(Column) string, show func(Cell) string) [][]string {
	grid := make([][]string, len(t.Rows)+1)
	for r := range grid {
		grid[r] = make([]string, 0, len(t.Columns))
	}
	for c, column := range t.Columns {
		if header(column) == "" {
			continue
		}
		grid[0] = append(grid[0], show(Text(header(column))))
		for r, row := range t.Rows {
			grid[r+1] = append(grid[r+1], show(row[c]))
		}
	}
	return grid
}

func title(c Column) string { return c.Title }

// numericColumns reports, for each titled column, whether it holds numbers.
func (t *Table) numericColumns() []bool {
	var numeric []bool
	for c, column := range t.Columns {
		if column.Title != "" {
			numeric = append(numeric, len(t.Rows) > 0 && t.Rows[0][c].Numeric)
		}
	}
	return numeric
}

// write prints the blocks with a blank line between them, except between list items.
func (d *Document) write(w io.Writer, lines func(Block) []string) error {
	var out strings.Builder
	for i, block := range d.Blocks {
		if i > 0 && (block.Item == "" || d.Blocks[i-1].Item == "") {
			out.WriteByte('\n')
		}
		for _, line := range lines(block) {
			out.WriteString(strings.TrimRight(line, " ") + "\n")
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// WriteMarkdown prints the document as GitHub-flavoured Markdown.
func (d *Document) WriteMarkdown(w io.Writer) error {
	return d.write(w, func(block Block) []string {
		switch {
		case block.Table != nil:
			return block.Table.markdownLines()
		case block.Heading != "":
			return []string{"## " + escapeMarkdown(block.Heading)}
		case block.Item != "":
			return []string{"- " + escapeMarkdown(block.Item)}
		}
		return []string{escapeMarkdown(block.Paragraph)}
	})
}

func (t *Table) markdownLines() []string {
	var rule []string
	for _, numeric := range t.numericColumns() {
		rule = append(rule, map[bool]string{false: "---", true: "--:"}[numeric])
	}
	var lines []string
	for r, row := range t.grid(title, func(c Cell) string { return escapeMarkdown(c.Shown) }) {
		lines = append(lines, "| "+strings.Join(row, " | ")+" |")
		if r == 0 {
			lines = append(lines, "| "+strings.Join(rule, " | ")+" |")
		}
	}
	return lines
}

var (
	markdownSyntax = regexp.MustCompile("[\\\\`*_\\[\\]|~$#]|^[-+] |://")
	htmlSyntax     = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
)

func escapeMarkdown(s string) string {
	return htmlSyntax.Replace(markdownSyntax.ReplaceAllString(text.Printable(s), `\$0`))
}
