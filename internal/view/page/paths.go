package page

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/view"
	"github.com/ridge/ridge/roofline"
)

var (
	// overrides follow a machine's name or path, and may hold a unit such as GB/s.
	overrides = regexp.MustCompile(`:[\w.]+=.*`)
	// paired is a device and its host. Any other "+" is part of a folder's name or of a number.
	paired = regexp.MustCompile(`^([^/\\+]+|.+?\.\w+|.+?:[\w.]+=.*?)\+([\pL./~\\].*)$`)
	// unreadable is the warning about a file that a comparison could not open.
	unreadable = regexp.MustCompile(`^left out (?:the host: )?(?:open )?(.+?):\s`)
	// unranked is the warning about the machines that cannot run a workload.
	unranked = regexp.MustCompile(`^left out (.+?): for one, `)
)

// specPaths returns what may be paths in a machine as it was typed.
func specPaths(spec string) []string {
	if parts := paired.FindStringSubmatch(spec); parts != nil {
		return []string{overrides.ReplaceAllString(parts[1], ""), overrides.ReplaceAllString(parts[2], "")}
	}
	return []string{overrides.ReplaceAllString(spec, "")}
}

// machinePaths has the id, which is a path when two files gave the same one.
func machinePaths(m *roofline.Machine) []string {
	if m == nil {
		return nil
	}
	paths := append(machinePaths(m.Host), specPaths(m.ID)...)
	if m.Calibration != nil {
		paths = append(paths, m.Calibration.Timings)
	}
	return paths
}

func comparisonPaths(c *roofline.Comparison) []string {
	paths := []string{view.PathOf(c.Workload)}
	for _, m := range c.Machines {
		paths = append(paths, machinePaths(m.Machine)...)
	}
	for _, warning := range c.Warnings {
		if match := unranked.FindStringSubmatch(warning); match != nil {
			for id := range strings.SplitSeq(match[1], ", ") {
				paths = append(paths, specPaths(id)...)
			}
		} else if match := unreadable.FindStringSubmatch(warning); match != nil {
			paths = append(paths, match[1])
		}
	}
	return paths
}

func planPaths(plans *roofline.Plans) []string {
	paths := []string{plans.Model}
	for _, plan := range append(slices.Clip(plans.Plans), *cmp.Or(plans.Nearest, &roofline.Plan{})) {
		for _, argument := range plan.Arguments {
			paths = append(paths, specPaths(argument)...)
		}
	}
	return paths
}

// withoutFolders returns a copy of a result that names each of some files by its base name, since a page is made to be sent.
// It has to come before the view, which shortens names and writes them into sentences.
func withoutFolders[Result any](result *Result, paths []string) *Result {
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	slices.SortStableFunc(paths, func(a, b string) int { return len(b) - len(a) }) // one path may be part of another
	var pairs []string
	for _, path := range paths {
		if name := text.BaseName(path, paths...); name != path {
			pairs = append(pairs, path, name)
		}
	}
	if pairs != nil {
		replaceIn(reflect.ValueOf(&result).Elem(), strings.NewReplacer(pairs...))
	}
	return result
}

// replaceIn rewrites the strings under a value, and copies all that it shares on the way. It leaves out the ops, which name no file.
func replaceIn(v reflect.Value, replacer *strings.Replacer) {
	replaced := func(old reflect.Value) reflect.Value {
		fresh := reflect.New(old.Type()).Elem()
		fresh.Set(old)
		replaceIn(fresh, replacer)
		return fresh
	}
	switch kind := v.Kind(); {
	case !v.CanSet() || v.IsZero():
	case kind == reflect.String:
		v.SetString(replacer.Replace(v.String()))
	case kind == reflect.Pointer:
		v.Set(replaced(v.Elem()).Addr())
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).Name != "Ops" {
				replaceIn(v.Field(i), replacer)
			}
		}
	case kind == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			replaceIn(v.Index(i), replacer)
		}
	case kind == reflect.Map:
		fresh := reflect.MakeMap(v.Type())
		for key, value := range v.Seq2() {
			fresh.SetMapIndex(key, replaced(value))
		}
		v.Set(fresh)
	}
}
