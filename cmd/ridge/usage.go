package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/setting"
	"github.com/ridge/ridge/machine"
)

// usageError is a mistake on the command line, as against a failure of the work.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func isUsage(err error) bool {
	_, isFlag := errors.AsType[usageError](err)
	return isFlag || errors.Is(err, machine.ErrOverride)
}

// usage marks err as bad usage. It passes nil through.
func usage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

func usagef(format string, args ...any) error { return usage(fmt.Errorf(format, args...)) }

// badFlag names the flag whose value caused err. It passes nil through.
func badFlag(name string, err error) error {
	if err == nil {
		return nil
	}
	return usagef("--%s: %w", name, err)
}

// longFlag matches where package flag writes a long flag with one dash.
var longFlag = regexp.MustCompile(`(flag |argument: )(-\w[\w-])`)

func flagError(c *cli.Context, err error, _ bool) error {
	help := c.Command.HelpName + " --help"
	typed, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -")
	if !unknown {
		return usagef("%s; see %s", longFlag.ReplaceAllString(err.Error(), "$1-$2"), help)
	}
	var names []string
	for _, flag := range c.Command.Flags {
		names = append(names, flag.Names()[0])
	}
	if closest := closestFlag(typed, names); closest != "" {
		return usagef("unknown flag --%s; did you mean --%s?", typed, closest)
	}
	return usagef("unknown flag --%s; see %s", typed, help)
}

// closestFlag prefers a flag that starts with the typed word: --weights means --weight-dtype, although --height is spelt more alike.
func closestFlag(typed string, names []string) string {
	word, closest := strings.TrimSuffix(typed, "s"), text.Closest(typed, names)
	longer := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, word+"-") })
	if closest == word || longer < 0 {
		return closest
	}
	return names[longer]
}

// flagsFirst moves a command's flags before its arguments, where urfave/cli stops reading them. It warns of each
// value that a later one replaces.
func flagsFirst(app *cli.App, args []string) (ordered, warnings []string) {
	if len(args) < 2 || app.Command(args[1]) == nil {
		return args, nil
	}
	command, rest := app.Command(args[1]), args[2:]
	head := slices.Clone(args[:2])
	var flags, positional []string
	values := setting.Values{}
	for i := 0; i < len(rest); i++ {
		arg := rest[i]
		switch {
		case arg == "--":
			positional, i = append(positional, rest[i+1:]...), len(rest)
		case len(arg) > 1 && arg[0] == '-':
			flags = append(flags, arg)
			name, value, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
			flag := findFlag(command, name)
			if flag == nil {
				continue
			}
			if !hasValue && flag.TakesValue() {
				if i++; i == len(rest) {
					return append(head, flags...), nil // so that the missing value is reported
				}
				flags, value = append(flags, rest[i]), rest[i]
			} else if !hasValue {
				value = "true"
			}
			if _, repeats := flag.(*cli.StringSliceFlag); !repeats {
				for _, warning := range values.Note(flag.Names()[0], value) {
					warnings = append(warnings, warning+severalHint[flag.Names()[0]])
				}
			}
		case len(positional) == 0 && command.Command(arg) != nil:
			command, head = command.Command(arg), append(head, arg)
		default:
			positional = append(positional, arg)
		}
	}
	if len(positional) == 0 || slices.Contains(flags, "--help") || slices.Contains(flags, "-h") {
		return append(head, flags...), warnings
	}
	return slices.Concat(head, flags, []string{"--"}, positional), warnings
}

// severalHint says how to get what a second value was probably meant for.
var severalHint = map[string]string{"machine": "; ridge compare takes several machines"}

func findFlag(command *cli.Command, name string) cli.DocGenerationFlag {
	for _, flag := range command.Flags {
		if valued, ok := flag.(cli.DocGenerationFlag); ok && slices.Contains(flag.Names(), name) {
			return valued
		}
	}
	return nil
}

func takesValue(command *cli.Command, name string) bool {
	flag := findFlag(command, name)
	return flag != nil && flag.TakesValue()
}

// noArguments refuses arguments to a command that takes only flags.
func noArguments(c *cli.Context) error {
	if c.Args().Present() {
		return usagef("unexpected argument %q; see %s --help", c.Args().First(), c.Command.HelpName)
	}
	return nil
}
