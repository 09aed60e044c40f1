package table

import (
	"cmp"
	"io"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/ridge/ridge/internal/base/text"
)

// proseWidth is the longest line of prose that is easy to read.
const proseWidth = 100

// Screen is the width of a terminal in columns. It is 0 for a pipe or a file, which has room for everything.
type Screen int

// ScreenOf measures the terminal that w is.
func ScreenOf(w io.Writer) Screen {
	const usual, narrowest = 80, 40
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	columns, _, _ := term.GetSize(int(file.Fd())) // a serial line or a container may not know its size
	return Screen(max(cmp.Or(max(columns, 0), usual), narrowest))
}

// WriteText prints the document as aligned text, which fits w if that is a terminal.
func (d *Document) WriteText(w io.Writer) error {
	screen := ScreenOf(w)
	return screen.withoutStrayNotes(d).write(w, screen.blockLines)
}

// withoutStrayNotes leaves out what explains a column for which the screen has no room.
func (s Screen) withoutStrayNotes(d *Document) *Document {
	var dropped []string
	return &Document{Blocks: slices.DeleteFunc(slices.Clone(d.Blocks), func(block Block) bool {
		if block.Table != nil && s > 0 {
			_, dropped = s.dropSpares(block.Table.strips(), block.Table.Spare)
		}
		return slices.Contains(dropped, block.Explains)
	})}
}

func (s Screen) blockLines(block Block) []string {
	switch {
	case block.Table != nil:
		return s.tableLines(block.Table)
	case block.Command != nil:
		lead := strings.TrimSuffix(block.Item, strings.Join(block.Command, " "))
		return append(s.Hang("- ", lead), s.Command("    ", block.Command)...)
	case block.Item != "":
		return s.Hang("- ", block.Item)
	}
	return s.Hang("", block.Heading+block.Paragraph)
}

// WriteMessages prints warnings, errors or remarks, each after the lead. In a pipe or a log, each is one line.
func WriteMessages(w io.Writer, lead string, messages ...string) error {
	screen := ScreenOf(w)
	for _, message := range messages {
		lines := []string{lead + text.Printable(message)}
		if screen > 0 {
			lines = screen.Hang(lead, message)
		}
		if _, err := io.WriteString(w, strings.Join(lines, "\n")+"\n"); err != nil {
			return err
		}
	}
	return nil
}

// Hang wraps a paragraph to the right of its lead. A path, an address or a command is never broken, so it can be copied.
func (s Screen) Hang(lead, paragraph string) []string {
	width, indent := min(cmp.Or(int(s), proseWidth), proseWidth), strings.Repeat(" ", text.Width(lead))
	lines := text.Fill(unbrokenParts(text.Printable(paragraph)), width-len(indent))
	for i := range lines {
		lines[i], lead = lead+lines[i], indent
	}
	return lines
}

// quotedCommand matches from the name of a program that messages recommend to the end of its clause.
var quotedCommand = regexp.MustCompile(`\b(ridge (measure|analyze|compare|plan|calibrate|plot|stream|gemm|devices|machines|models)|` +
	`ncu -|likwid-perfctr -|rocprof-compute |go test -|git lfs )([^;,\x60)]|,\S|\)[^\s;,.])*\S*`)

func unbrokenParts(paragraph string) (parts []string) {
	const longestWithoutFlags = 60 // more is a sentence about the command
	done := 0
	for _, span := range quotedCommand.FindAllStringIndex(paragraph, -1) {
		start := max(strings.LastIndexByte(paragraph[:span[0]], ' ')+1, done)
		if command := paragraph[start:span[1]]; len(command) <= longestWithoutFlags || strings.Contains(command, " -") {
			parts, done = append(append(parts, strings.Fields(paragraph[done:start])...), command), span[1]
		}
	}
	return append(parts, strings.Fields(paragraph[done:])...)
}

// Command lays out a command's quoted words so that a shell takes the lines as one command.
func (s Screen) Command(indent string, words []string) []string {
	const hang, continued = "  ", ` \`
	whole := indent + text.Printable(strings.Join(words, " "))
	if s == 0 || text.Width(whole) <= int(s) || runtime.GOOS == "windows" { // whose shells continue lines in other ways
		return []string{whole}
	}
	var parts []string
	for i, word := range words {
		if word = text.Printable(word); i > 0 && strings.HasPrefix(words[i-1], "-") && !strings.HasPrefix(word, "-") {
			parts[len(parts)-1] += " " + word
		} else {
			parts = append(parts, word)
		}
	}
	lines := text.Fill(parts, int(s)-len(indent+hang+continued))
	return strings.Split(indent+strings.Join(lines, continued+"\n"+indent+hang), "\n")
}
