package view

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ridge/ridge/internal/base/text"
	"github.com/ridge/ridge/internal/base/units"
	"github.com/ridge/ridge/internal/view/table"
	"github.com/ridge/ridge/roofline"
)

// CheckPlans reports plans that cannot be shown.
func CheckPlans(p *roofline.Plans) error {
	if p == nil {
		return errors.New("there are no plans")
	}
	if slices.ContainsFunc(PlansOrNearest(p), func(plan roofline.Plan) bool { return !(plan.TokenSeconds > 0 && plan.TokensPerSecond > 0) }) {
		return errors.New(`a plan has no "token_seconds" or no "tokens_per_second"`)
	}
	return nil
}

// PlansOrNearest returns the plans to show.
func PlansOrNearest(p *roofline.Plans) []roofline.Plan {
	if len(p.Plans) == 0 && p.Nearest != nil {
		return []roofline.Plan{*p.Nearest}
	}
	return p.Plans
}

// Plans is the view of the ways to serve a model. Of many machines, its short table has the cheapest plan of each.
func Plans(p *roofline.Plans, top int) *View {
	all := PlansOrNearest(p)
	v := &View{
		Title:   fmt.Sprintf("Serving %s: %s", text.Shorten(p.Model, titleWidth), Request(p)),
		Verdict: Choice{p}, Caveats: p.Warnings, Data: func() *table.Table { return planData(p.Plans, p.Model) },
	}
	if len(all) == 0 {
		v.Details.AddItems(p.Notes...)
		return v
	}
	v.Points = &Points{Name: "Plans", Order: inOrder(len(all)), All: func() *table.Table { return planTable(all, p.Model) }}
	seen := map[string]bool{}
	cheapest := slices.DeleteFunc(slices.Clone(all), func(plan roofline.Plan) bool {
		defer func() { seen[plan.ID] = true }()
		return seen[plan.ID]
	})
	listed, scope := all, ""
	if len(cheapest) > mostSideBySide && top > 0 {
		listed, scope = cheapest, "Each row is its machine's cheapest plan."
	}
	shown, _ := splitTop(listed, top)
	if len(shown) < len(all) {
		scope = text.Join(" ", scope, leftOutRows(len(all)-len(shown), 0, ""))
	}
	v.Points.Top.AddFilled(planTable(shown, ""))
	v.Points.Top.AddParagraph(scope)
	v.Details.Blocks = []table.Block{{Item: `"Batch by" is what rules out a larger batch.`, Explains: "Batch by"}}
	v.Details.AddItems(slices.Concat(planFacts(shown), p.Notes)...)
	const lead = "To see the first plan's decoding step:"
	v.Hints = []string{lead + " " + commandOf(p.Model, all[0])}
	v.Details.AddCommand(lead, commandWords(p.Model, all[0]))
	return v
}

// Request words what the plans serve, and their limits.
func Request(p *roofline.Plans) string {
	parts := []string{fmt.Sprintf("%d tokens in and %d out", p.Prompt, p.Output)}
	if p.FirstTokenLimit > 0 {
		parts = append(parts, "the first within "+duration(p.FirstTokenLimit))
	}
	if p.TokenLimit > 0 {
		parts = append(parts, "one every "+duration(p.TokenLimit))
	}
	return strings.Join(parts, ", ")
}

// Choice is the verdict on plans.
type Choice struct{ *roofline.Plans }

// Paragraphs give the cheapest plan, or what stands in the way of any.
func (c Choice) Paragraphs() []string {
	switch {
	case len(c.Plans.Plans) > 0 && c.Plans.Plans[0].HourlyUSD == 0:
		return []string{"No machine has a price. The plan that uses its devices best is " + planSentences(c.Plans.Plans[0])}
	case len(c.Plans.Plans) > 0:
		return append([]string{"The cheapest plan is " + planSentences(c.Plans.Plans[0])}, c.surestParagraph()...)
	case c.Nearest == nil:
		return []string{"No plan fits in memory, on any number of devices that was tried. Narrower weights (--weight-dtype), " +
			"a narrower cache (--kv-dtype) or a host (--host) may help."}
	}
	var limits []string
	if slices.Contains(c.Unmet, "first_token") {
		limits = append(limits, "the first token within "+duration(c.FirstTokenLimit))
	}
	if slices.Contains(c.Unmet, "token") {
		limits = append(limits, "a token every "+duration(c.TokenLimit))
	}
	return []string{fmt.Sprintf("No plan gives %s.", strings.Join(limits, " and ")), "The nearest is " + planSentences(*c.Nearest)}
}

// surestParagraph names the cheapest plan that timings cover, when the very cheapest is extrapolated.
func (c Choice) surestParagraph() []string {
	i := slices.IndexFunc(c.Plans.Plans, func(p roofline.Plan) bool { return !isExtrapolated(p) && p.HourlyUSD > 0 })
	switch {
	case i == 0:
		return nil
	case i < 0:
		return []string{"That forecast is extrapolated, as are all the others that have a price."}
	}
	return []string{"That forecast is extrapolated. Of the plans that are not, the cheapest is " + planName(c.Plans.Plans[i]) + "."}
}

var batchLimits = map[string]string{"memory": "capacity", "token": "token time", "engine": "engine"}

func planName(p roofline.Plan) string {
	name := text.Join(", ", fmt.Sprintf("%d × %s", p.Devices, p.ID), parallelName(p.Parallel), fmt.Sprintf("at a batch of %d", p.Batch))
	if p.HourlyUSD > 0 {
		name += fmt.Sprintf(": an estimated %s for a million output tokens", dollars(p.USDPerMillionTokens))
	}
	if strings.HasPrefix(p.PriceBasis, "the chip's price") {
		name += ", counting only the chips' price"
	}
	return name
}

func planSentences(p roofline.Plan) string {
	times := fmt.Sprintf("By the forecast the first token takes %s and each later one %s", duration(p.FirstTokenSeconds),
		duration(p.TokenSeconds))
	if f := p.Forecast; f != nil {
		times += fmt.Sprintf(", likely %s, with %s", rangeOf(f), engineName(f.Engine))
	}
	limit := fmt.Sprintf("Its decoding is %s-bound", p.Bound) + map[string]string{
		"memory": ", and a larger batch would not fit", "token": ", and a larger batch would be too slow",
		"engine": ", at the largest batch that engines run",
	}[p.BatchLimit]
	return fmt.Sprintf("%s. %s. %s.", planName(p), times, limit)
}

// planTable has each plan's command when it is given the model.
func planTable(plans []roofline.Plan, model string) *table.Table {
	t := table.Titled("Machine", "$/M", "Devices", "Split", "Batch", "First", "Token", "Tokens/s", "Verdict", "Batch by", "Command")
	for _, p := range plans {
		name, command := briefID(p, plans), table.Unknown
		if isExtrapolated(p) {
			name += "*"
		}
		if model != "" {
			command = table.Text(commandOf(model, p))
		}
		t.Add(table.Text(name), table.Known(p.USDPerMillionTokens, units.Number), table.Whole(p.Devices), table.Text(cmp.Or(p.Parallel, "-")),
			table.Whole(p.Batch), timeCell(p.FirstTokenSeconds), timeCell(p.TokenSeconds), table.Known(p.TokensPerSecond, itemRate),
			table.Text(string(p.Bound)), table.Text(cmp.Or(batchLimits[p.BatchLimit], "choice")), command)
	}
	t.Spare = []string{"Batch by", "Verdict", "Tokens/s"}
	return t
}

// briefID leaves out a machine's overrides, unless they tell it from another.
func briefID(p roofline.Plan, plans []roofline.Plan) string {
	base := func(id string) string { return overrides.ReplaceAllString(id, "$1") }
	if slices.ContainsFunc(plans, func(other roofline.Plan) bool { return other.ID != p.ID && base(other.ID) == base(p.ID) }) {
		return p.ID
	}
	return base(p.ID)
}

var overrides = regexp.MustCompile(`:[\w.]+=.*?(\+\pL|$)`)

func isExtrapolated(p roofline.Plan) bool {
	return p.Forecast != nil && len(p.Forecast.Extrapolated) > 0
}

func planFacts(plans []roofline.Plan) []string {
	facts := []string{
		"Times are forecasts. \"First\" is one request's prefill, and \"Token\" the last and slowest decoding step, " +
			"with no wait for other requests' prefills.",
		"Tokens/s and $/M, the dollars for a million output tokens, include the prefills, and take every step to be that slow and " +
			"the devices to be always busy.",
	}
	if slices.ContainsFunc(plans, isExtrapolated) {
		facts = append(facts, "* marks a forecast that is extrapolated, and less sure.")
	}
	var bases []string
	ids := map[string][]string{}
	for _, p := range plans {
		if ids[p.PriceBasis] == nil {
			bases = append(bases, p.PriceBasis)
		}
		if !slices.Contains(ids[p.PriceBasis], p.ID) {
			ids[p.PriceBasis] = append(ids[p.PriceBasis], p.ID)
		}
	}
	for _, basis := range bases {
		if basis == "" {
			facts = append(facts, fmt.Sprintf("Without a price, and so listed last: %s.", someNames(ids[basis])))
		} else {
			facts = append(facts, fmt.Sprintf("Priced by %s: %s.", basis, someNames(ids[basis])))
		}
	}
	return append(facts, "A chip's price has no server, power or rent in it. An override such as h100:hourly=2.50 gives your own, for each "+
		"device.")
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// commandOf can be pasted into a shell.
func commandOf(model string, p roofline.Plan) string {
	return strings.Join(commandWords(model, p), " ")
}

func commandWords(model string, p roofline.Plan) []string {
	words := append([]string{"ridge", "analyze", model}, p.Arguments...)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return words
}

func planData(plans []roofline.Plan, model string) *table.Table {
	t := &table.Table{}
	for key := range strings.FieldsSeq("id devices parallel batch bound batch_limit first_token_seconds token_seconds tokens_per_second " +
		"usd_per_million_tokens hourly_usd price_basis frontier command") {
		t.Columns = append(t.Columns, table.Column{Key: key})
	}
	for _, p := range plans {
		t.Add(table.Text(p.ID), table.Whole(p.Devices), table.Text(p.Parallel), table.Whole(p.Batch), table.Text(string(p.Bound)),
			table.Text(p.BatchLimit), timeCell(p.FirstTokenSeconds), timeCell(p.TokenSeconds), table.Known(p.TokensPerSecond, units.Exact),
			table.Known(p.USDPerMillionTokens, units.Exact), table.Known(p.HourlyUSD, units.Exact), table.Text(p.PriceBasis),
			table.Text(fmt.Sprint(p.Frontier)), table.Text(commandOf(model, p)))
	}
	return t
}
