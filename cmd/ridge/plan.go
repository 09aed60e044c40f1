package main

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/urfave/cli/v2"

	"github.com/ridge/ridge/internal/base/units"
	"github.com/ridge/ridge/report"
	"github.com/ridge/ridge/study"
)

func planCommand() *cli.Command {
	searched := []string{
		"batch", "seq", "phase", "devices", "parallel", "micro-batch", "interleave", "recompute", "lora", "zero", "input", "level", "logits",
	}
	return &cli.Command{
		Name:      "plan",
		Usage:     "find the cheapest machines, splits and batches that serve a model within limits on time",
		ArgsUsage: "MODEL",
		Description: "A model is a decoder: a built-in name (see ridge models), a config.json or a GGUF file.\n\n" + examples(
			"ridge plan llama-3.1-70b --prompt 2000 --output 500 --token-time 25ms --first-token 2s",
			"ridge plan deepseek-v3 --prompt 4000 --output 1000 -m h200:hourly=3.50 -m b200:hourly=6 --plot plans.png"),
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "prompt", Usage: "serve prompts of `N` tokens"},
			&cli.StringFlag{Name: "output", Usage: "answer each with `N` tokens"},
			&cli.StringFlag{Name: "first-token", Usage: "give the first token within `TIME`, such as 2s"},
			&cli.StringFlag{Name: "token-time", Usage: "give each later token within `TIME`, such as 25ms"},
			&cli.StringSliceFlag{
				Name: "machine", Aliases: []string{"m"}, DefaultText: "the whole catalogue",
				Usage: "try `MACHINE`: a catalogue name or a file, with any overrides",
			},
			hostFlag(), engineFlag("the usual one for each machine"), roofsFlag(), topFlag(), formatFlag(),
		}, without(workloadFlags(), searched...), figureFlags(""), []cli.Flag{reportFlag()}),
		Action: runPlan,
	}
}

func runPlan(c *cli.Context) error {
	const example = "try ridge plan llama-3.1-70b --prompt 2000 --output 500"
	if c.NArg() != 1 {
		return usagef("plan takes one model; %s", example)
	}
	if !c.IsSet("prompt") || !c.IsSet("output") {
		return usagef("plan needs both --prompt and --output, the tokens of a request and of its answer; %s", example)
	}
	prompt, promptErr := wholeFlag(c, "prompt", 1)
	output, outputErr := wholeFlag(c, "output", 1)
	first, firstErr := timeFlag(c, "first-token")
	each, eachErr := timeFlag(c, "token-time")
	_, topErr := topRows(c)
	options, optionsErr := studyOptions(c)
	if err := cmp.Or(promptErr, outputErr, firstErr, eachErr, topErr, optionsErr, checkOutputs(c)); err != nil {
		return err
	}
	source, err := openWorkload(c, c.Args().First())
	if err != nil {
		return err
	}
	plans, err := study.Plan(c.Context, source, study.Service{
		Prompt: int64(prompt), Output: int64(output), FirstTokenSeconds: first, TokenSeconds: each, Machines: c.StringSlice("machine"),
	}, options)
	if err != nil {
		return err
	}
	plans.Warnings = append(plans.Warnings, replacedFlags(c.App)...)
	return show(c, report.Plans(plans))
}

// timeFlag is 0 when the flag is not given. A bare number could mean seconds or milliseconds, and is refused.
func timeFlag(c *cli.Context, name string) (float64, error) {
	if !c.IsSet(name) {
		return 0, nil
	}
	if _, err := strconv.ParseFloat(c.String(name), 64); err == nil {
		return 0, usagef("--%s: %q has no unit; write it like 25ms or 2s", name, c.String(name))
	}
	seconds, err := units.ParsePositive(c.String(name), units.Seconds)
	return seconds, badFlag(name, err)
}
