package main

import (
	"cmp"
	"regexp"
	"strconv"

	"github.com/urfave/cli/v2"

	"github.com/ridge/ridge/internal/base/units"
	"github.com/ridge/ridge/internal/forecast"
	"github.com/ridge/ridge/internal/setting"
	"github.com/ridge/ridge/internal/view/page"
	"github.com/ridge/ridge/roofline"
	"github.com/ridge/ridge/study"
	"github.com/ridge/ridge/workload"
)

// workloadFlags are the flags that say how a workload is counted.
func workloadFlags() []cli.Flag {
	const category = "Workload:"
	var flags []cli.Flag
	for _, f := range setting.Flags {
		switch {
		case f.IsSwitch:
			flags = append(flags, &cli.BoolFlag{Name: f.Name, Usage: f.Usage, Category: category, DisableDefaultText: true})
		case f.Repeats:
			flags = append(flags, &cli.StringSliceFlag{Name: f.Name, Usage: f.Usage, Category: category})
		default:
			flags = append(flags, &cli.StringFlag{Name: f.Name, Usage: f.Usage, Category: category})
		}
	}
	level := &cli.StringFlag{Name: "level", Usage: "time bytes at `LEVEL`: L1, L2, L3 or main (default: main)", Category: category}
	return append(flags, level)
}

// groupFlags are for the commands that show one analysis's ops.
func groupFlags() []cli.Flag {
	const category = "Workload:"
	return []cli.Flag{
		&cli.StringFlag{Name: "by", Usage: "sum the ops by `GROUPING`: module, annotation or kind", Category: category},
		&cli.StringFlag{Name: "depth", Usage: "tell apart `N` levels of modules or annotations (default: 1)", Category: category},
	}
}

func workloadOptions(c *cli.Context) (workload.Options, error) {
	depth, err := wholeFlag(c, "depth", 1)
	options := workload.Options{Explain: c.Bool("explain"), By: c.String("by"), Depth: depth}
	if err != nil {
		return options, err
	}
	for _, f := range setting.Flags {
		if !c.IsSet(f.Name) {
			continue
		}
		values := []string{c.String(f.Name)}
		if f.Repeats {
			values = c.StringSlice(f.Name)
		}
		for _, value := range values {
			if err := f.Set(&options, value); err != nil {
				return options, badFlag(f.Name, err)
			}
		}
	}
	options, err = options.Normalize()
	return options, usage(err)
}

func levelFlag(c *cli.Context) (roofline.Level, error) {
	if !c.IsSet("level") {
		return roofline.Main, nil
	}
	level, err := roofline.ParseLevel(c.String("level"))
	return level, badFlag("level", err)
}

// openWorkload opens a workload, where "-" is standard input.
func openWorkload(c *cli.Context, spec string) (*workload.Source, error) {
	if spec == "-" {
		return workload.Read(c.App.Reader, "standard input")
	}
	return workload.Open(spec)
}

// detailFlags ask for more about a workload.
func detailFlags() []cli.Flag {
	return []cli.Flag{
		engineFlag("the usual one for the workload and the machine"),
		switchFlag("explain", "show how each op's counts, bound and forecast were made"),
		&cli.StringFlag{Name: "sweep", Usage: "also run over `RANGE`, such as batch=1..1024, seq=512,8192 or, with --host, fast=0..100"},
		&cli.StringFlag{Name: "tokens", Usage: "give the days, device-hours and cost of a run of `N` tokens, such as 300B"},
	}
}

func engineFlag(defaultText string) cli.Flag {
	return &cli.StringFlag{
		Name: "engine", DefaultText: defaultText,
		Usage: "forecast the time in `ENGINE`: library, pytorch, pytorch-compile, vllm, sglang, trtllm or llama.cpp",
	}
}

func checkEngine(c *cli.Context) error {
	_, err := forecast.ParseEngine(c.String("engine"))
	return badFlag("engine", err)
}

var billions = regexp.MustCompile(`[bB]\s*$`)

// studyOptions reads the flags of workloadFlags, detailFlags and roofsFlag.
func studyOptions(c *cli.Context) (options study.Options, err error) {
	var workloadErr, levelErr, machineErr error
	options.Workload, workloadErr = workloadOptions(c)
	options.Level, levelErr = levelFlag(c)
	options.DefaultMachine, machineErr = machineOptions(c)
	options.Engine, options.Stops = c.String("engine"), c.String("report") != "" || page.IsPath(c.String("output"))
	if c.IsSet("sweep") {
		options.Sweep, err = study.ParseSweep(c.String("sweep"))
	}
	var tokensErr error
	if c.IsSet("tokens") {
		options.Tokens, tokensErr = units.ParsePositive(billions.ReplaceAllString(c.String("tokens"), "G"), units.Count)
	}
	return options, cmp.Or(badFlag("sweep", err), badFlag("tokens", tokensErr), workloadErr, levelErr, machineErr, checkEngine(c))
}

// applicableOptions is studyOptions for a command whose workload is optional. Without one it reads
// only the flags that still apply, and the rest get a warning, whatever their values.
func applicableOptions(c *cli.Context) (options study.Options, err error) {
	if c.IsSet("workload") {
		return studyOptions(c)
	}
	options.DefaultMachine, err = machineOptions(c)
	if err == nil && c.IsSet("dtype") {
		options.Workload.DType, err = roofline.ParseDType(c.String("dtype"))
		err = badFlag("dtype", err)
	}
	return options, err
}

func openStudy(c *cli.Context, spec string, options study.Options) (*study.Study, error) {
	source, err := openWorkload(c, spec)
	if err != nil {
		return nil, err
	}
	return study.New(c.Context, source, options)
}

const defaultTop = 20

func topFlag() cli.Flag {
	return &cli.StringFlag{Name: "top", Value: strconv.Itoa(defaultTop), Usage: "list the first `N` ops, plans or nodes; 0 lists all"}
}

func topRows(c *cli.Context) (int, error) {
	if !c.IsSet("top") {
		return defaultTop, nil
	}
	top, err := units.ParseWhole(c.String("top"), 0)
	return int(top), badFlag("top", err)
}
