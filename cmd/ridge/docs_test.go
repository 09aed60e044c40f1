package main

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var consoleBlock = regexp.MustCompile("(?s)```console\n\\$ (ridge [^\n]*)\n(.*?)```")

// TestDocsShowRealOutput runs the command of each console block on a terminal of 100 columns.
// RIDGE_UPDATE=1 rewrites the blocks.
func TestDocsShowRealOutput(t *testing.T) {
	t.Chdir("../..")
	pages, err := filepath.Glob("docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	for _, page := range append(pages, "README.md") {
		content, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		shown := strings.ReplaceAll(string(content), "\r\n", "\n")
		current := consoleBlock.ReplaceAllStringFunc(shown, func(block string) string {
			command := consoleBlock.FindStringSubmatch(block)[1]
			output, status := onTerminal(t, 100, strings.TrimPrefix(command, "ridge "))
			if status != 0 {
				t.Errorf("%s: %s exits with %d", page, command, status)
			}
			return "```console\n$ " + command + "\n" + output + "```"
		})
		if current == shown {
			continue
		}
		if os.Getenv("RIDGE_UPDATE") == "" {
			t.Errorf("%s shows output that ridge no longer prints; RIDGE_UPDATE=1 go test ./cmd/ridge rewrites it", page)
		} else if err := os.WriteFile(page, []byte(current), 0o644); err != nil {
			t.Error(err)
		}
	}
}

func TestDocsLinksLeadSomewhere(t *testing.T) {
	pages, err := filepath.Glob("../../docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("found no pages: %v", err)
	}
	link := regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`)
	toAnchor := strings.NewReplacer(" ", "-", "?", "", ",", "", "`", "")
	for _, page := range append(pages, "../../README.md") {
		source, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range link.FindAllStringSubmatch(string(source), -1) {
			path := filepath.Join(filepath.Dir(page), cmp.Or(match[1], filepath.Base(page)))
			target, err := os.ReadFile(path)
			if errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s links to %s, which is missing", page, path)
			} else if match[2] != "" && !strings.Contains(toAnchor.Replace(strings.ToLower(string(target))), "#-"+match[2]+"\n") {
				t.Errorf("%s links to #%s, which is no heading of %s", page, match[2], path)
			}
		}
	}
}
