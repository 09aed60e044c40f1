package table

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ridge/ridge/internal/base/property"
	"github.com/ridge/ridge/internal/base/text"
)

func checkLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	for i := range got {
		got[i] = strings.TrimRight(got[i], " ")
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestAnyTableFitsAndKeepsItsNumbers(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		words := rapid.StringOfN(rapid.RuneFrom([]rune("ab層 /:(\x1b")), 1, 200, -1)
		table, row := Titled("Name", "Note"), []Cell{Text(words.Draw(t, "name")), Text(words.Draw(t, "note"))}
		for i := range rapid.IntRange(0, 12).Draw(t, "numbers") {
			table.Columns, row = append(table.Columns, Column{Title: "T" + words.Draw(t, "title")}), append(row, Whole(123456789000+i))
		}
		table.Add(row...)
		screen := Screen(rapid.IntRange(80, 160).Draw(t, "columns"))
		shown := strings.Join(screen.tableLines(table), "\n")
		for line := range strings.SplitSeq(shown, "\n") {
			if text.Width(line) > int(screen) || strings.Contains(line, "\x1b") {
				t.Errorf("%q is %d columns wide", line, text.Width(line))
			}
		}
		for _, cell := range row[2:] {
			if strings.Count(shown, cell.Shown) != 1 {
				t.Errorf("%s is not once in\n%s", cell.Shown, shown)
			}
		}
	})
}

func TestSpareColumnsGoFirstAndTheRestContinueBelow(t *testing.T) {
	table := Titled("Name", "Spare", "first machine", "second machine", "ratio")
	table.Attach("ratio")
	table.Spare = []string{"Spare"}
	table.Add(Text("peak"), Whole(1), Whole(2), Whole(6), Whole(3))
	checkLines(t, Screen(42).tableLines(table)[:2], "Name  first machine  second machine  ratio", "peak              2               6      3")
	table.Spare = []string{"Spare", "second machine"}
	checkLines(t, Screen(40).tableLines(table), "Name  Spare  first machine", "peak      1              2",
		"(A wider terminal or a pipe also shows:", "second machine, ratio.)")
	table.Spare = nil
	checkLines(t, Screen(44).tableLines(table),
		"Name  Spare  first machine", "peak      1              2", "", "Name  second machine  ratio", "peak               6      3")
}

func TestShortenedNamesStayApart(t *testing.T) {
	table := Titled("Name", "N")
	for i, middle := range []string{"first", "other"} {
		table.Add(Text(strings.Repeat("a", 20)+middle+strings.Repeat("z", 20)), Whole(i))
	}
	if shown := strings.Join(Screen(40).tableLines(table), "\n"); !strings.Contains(shown, "first") || !strings.Contains(shown, "other") {
		t.Errorf("the names look alike:\n%s", shown)
	}
}

func TestNamesThatMoreLinesCannotTellApartShowWhereTheyDiffer(t *testing.T) {
	table, filler := Titled("Name", "N"), strings.Repeat("a", 200)
	table.Add(Text(filler+"1"+filler), Whole(1))
	table.Add(Text(filler+"2"+filler), Whole(2))
	if lines := Screen(80).tableLines(table); len(lines) != 3 || !strings.Contains(lines[1], "a1a") || !strings.Contains(lines[2], "a2a") {
		t.Errorf("got\n%s", strings.Join(lines, "\n"))
	}
}

func TestNamesThatDifferInTwoPlacesStayApart(t *testing.T) {
	var names []string
	for _, layout := range []string{"Row", "Column", "Mixed"} {
		for _, tile := range []string{"128", "256"} {
			names = append(names, strings.Repeat("k", 30)+layout+strings.Repeat("x", 99)+tile+strings.Repeat("y", 99))
		}
	}
	if short := shortNames(names, 40); len(slices.Compact(slices.Sorted(slices.Values(short)))) != 6 {
		t.Errorf("some look alike: %q", short)
	}
}

func TestAPipeKeepsALongNameWithoutPaddingTheOthers(t *testing.T) {
	table, long := Titled("Name", "N"), strings.Repeat("n", 500)
	table.Spare = []string{"N"}
	table.Add(Text(long), Whole(1))
	table.Add(Text("short"), Whole(2))
	checkLines(t, Screen(0).tableLines(table), "Name   N", long+"  1", "short  2")
}

func TestProseKeepsCommandsWhole(t *testing.T) {
	checkLines(t, Screen(40).Hang("x: ", "it has no results; run go test -run '^$' -bench . and save it, or see `ridge machines` first"),
		"x: it has no results; run", "   go test -run '^$' -bench . and save it,", "   or see `ridge machines` first")
}

func TestANoteGoesWithItsColumn(t *testing.T) {
	table := Titled("Name", "A rather long title of a column", "Another long title of a column")
	table.Add(Text("row"), Whole(1), Whole(2))
	table.Spare = []string{table.Columns[2].Title}
	var d Document
	d.AddTable(table)
	for _, title := range []string{table.Columns[1].Title, table.Columns[2].Title, "Absent"} {
		d.ExplainColumn(title, "explained")
	}
	for screen, notes := range map[Screen]int{0: 2, 100: 2, 50: 1} {
		if got := len(screen.withoutStrayNotes(&d).Blocks) - 1; got != notes {
			t.Errorf("at %d columns there are %d notes, want %d", screen, got, notes)
		}
	}
}
