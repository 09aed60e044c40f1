package text

import "strings"

// BaseName leaves the folders out of a path, for a figure or a page that is sent to others. It keeps a folder only where
// that names a model, or tells the file from one of the others. The path may come from another operating system.
func BaseName(path string, others ...string) string {
	split := func(path string) []string {
		return strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' })
	}
	last := func(parts []string, n int) string { return strings.Join(parts[max(len(parts)-n, 0):], "/") }
	parts, kept := split(path), 1
	if n := len(parts); n > 1 && parts[n-1] == "config.json" && !strings.HasPrefix(parts[n-2], ".") {
		kept++
	}
	for _, other := range others {
		for other != path && kept < len(parts) && last(split(other), kept) == last(parts, kept) {
			kept++
		}
	}
	return last(parts, kept)
}
