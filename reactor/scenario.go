package reactor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
)

// scenarioStep is one entry of a file of events.
type scenarioStep struct {
	After  time.Duration `arg:"after" doc:"Time that passes before the event."`
	At     *Moment       `arg:"at" doc:"Date and time of the event, in place of after."`
	Tag    string        `arg:"tag" doc:"The event's tag. Without one, only time passes."`
	Data   *value.Dict   `arg:"data" doc:"The event's data."`
	ID     string        `arg:"id" doc:"Minion that sends it."`
	Grains *value.Dict   `arg:"grains" doc:"That minion's grains."`
	Expect *[]any        `arg:"expect" doc:"All that is dispatched in that time and for the event."`
}

// expectable are the keys of an expectation.
var expectable = []string{"rule", "id", "type", "fun", "tgt", "tgt_type", "arg", "kwarg", "error", "cancels"}

// Scenario runs a YAML list of events with the reactions that they are expected to have. It returns a row for each
// entry, and whether every one went as expected.
func (t *Trial) Scenario(ctx context.Context, name, text string, now time.Time) (rows *value.List, passed bool, err error) {
	list, err := yaml.Parse(name, text)
	if err != nil {
		return nil, false, err
	}
	entries, _ := value.Items(list)
	if len(entries) == 0 {
		return nil, false, source.Errorf(name, 1, "want a list of events, each with tag, data and expect")
	}
	rows, passed = value.NewList(), true
	for i, entry := range entries {
		step, line, err := readStep(entry)
		if err != nil {
			return nil, false, source.Errorf(name, line, "entry %d: %w", i+1, err)
		}
		if now, err = step.time(now, i == 0); err != nil {
			return nil, false, source.Errorf(name, line, "entry %d: %w", i+1, err)
		}
		outcomes := t.Advance(ctx, now)
		if step.Tag != "" {
			outcomes = append(outcomes, t.Send(ctx, NewEvent(step.Tag, step.Data, step.ID, now), step.Grains)...)
		}
		missing, unexpected := compare(step.Expect, outcomes)
		ok := len(missing)+len(unexpected) == 0
		rows.Items = append(rows.Items, value.NewDict("line", line, "tag", step.Tag, "passed", ok,
			"missing", missing, "unexpected", unexpected, "rules", outcomes))
		passed = passed && ok
	}
	return rows, passed, nil
}

// time returns when the step happens. The clock may be set back only by the first.
func (s *scenarioStep) time(now time.Time, first bool) (time.Time, error) {
	switch {
	case s.At == nil:
		return now.Add(s.After), nil
	case s.At.Before(now) && !first:
		return now, fmt.Errorf("at is before %s, which the clock has reached; the first entry needs an at too", now.Format(time.RFC3339))
	}
	return s.At.Time, nil
}

func readStep(entry any) (step scenarioStep, line int, err error) {
	fields, _ := entry.(*value.Dict)
	if fields.Len() == 0 {
		return step, 0, fmt.Errorf("%s is not a map with tag, data and expect", value.Show(entry))
	}
	line = fields.Entries()[0].Line
	switch step, err = fn.Bind[scenarioStep](fn.Args{Keywords: fields}); {
	case err != nil:
	case step.At != nil && fields.Has("after"):
		err = errors.New("it has both at and after")
	case step.Tag != "":
		err = wire.Operator().CheckEvent(step.Tag, step.Data)
	case step.After == 0 && step.At == nil || step.Data != nil:
		err = errors.New("it needs a tag, or only after or at, and expect")
	}
	if err != nil || !fields.Has("expect") {
		return step, line, err
	}
	if step.Expect == nil {
		step.Expect = new([]any)
	}
	for i, wanted := range *step.Expect {
		keys, isMap := wanted.(*value.Dict)
		if !isMap {
			(*step.Expect)[i] = value.NewDict("rule", value.Str(wanted))
		}
		for _, key := range keys.Keys() {
			if key := value.Str(key); !slices.Contains(expectable, key) {
				return step, line, fmt.Errorf("expect has no key %q%s", key, source.Suggest(key, expectable))
			}
		}
	}
	return step, line, nil
}

// compare pairs expectations with reactions and errors, in any order. Without expectations, only errors count as failures.
func compare(expect *[]any, rows []any) (missing, unexpected []any) {
	var wanted, got []any
	if expect != nil {
		wanted = *expect
	}
	cancellationsCount := slices.ContainsFunc(wanted, func(want any) bool { return want.(*value.Dict).Has("cancels") })
	for _, row := range rows {
		row := row.(*value.Dict)
		if cancellationsCount && row.Has("cancels") {
			got = append(got, value.NewDict("rule", row.Get("rule"), "cancels", row.Get("cancels")))
		}
		reactions, _ := value.Items(row.Get("reactions"))
		for i := 0; i < len(reactions) && expect != nil; i++ {
			reaction := value.NewDict("rule", row.Get("rule"))
			reaction.Update(reactions[i].(*value.Dict))
			got = append(got, reaction)
		}
		faults, _ := value.Items(row.Get("errors"))
		for _, fault := range faults {
			got = append(got, value.NewDict("rule", row.Get("rule"), "error", fault))
		}
	}
	// A loose expectation gives way to a later one, if it can be paired with something else.
	partners := make([]any, len(got))
	var pair func(want any, tried []bool) bool
	pair = func(want any, tried []bool) bool {
		for i := range got {
			if !tried[i] && satisfies(got[i].(*value.Dict), want.(*value.Dict)) {
				tried[i] = true
				if partners[i] == nil || pair(partners[i], tried) {
					partners[i] = want
					return true
				}
			}
		}
		return false
	}
	for _, want := range wanted {
		if !pair(want, make([]bool, len(got))) {
			missing = append(missing, want)
		}
	}
	for i := range got {
		if partners[i] == nil {
			unexpected = append(unexpected, got[i])
		}
	}
	return missing, unexpected
}

func satisfies(got, want *value.Dict) bool {
	want = want.Clone()
	if got.Has("error") != want.Has("error") || !strings.Contains(got.Str("error"), want.Str("error")) {
		return false
	}
	if got.Has("cancels") != want.Has("cancels") || got.Str("cancels") != want.Str("cancels") {
		return false
	}
	want.Delete("error")
	want.Delete("cancels")
	return includes(got, want)
}

// includes is equality, but for a map, which may have keys beyond the wanted ones.
func includes(got, want any) bool {
	wanted, isMap := want.(*value.Dict)
	given, alsoMap := got.(*value.Dict)
	if !isMap || !alsoMap {
		return value.Equal(got, want)
	}
	return !slices.ContainsFunc(wanted.Entries(), func(e value.Entry) bool { return !given.Has(e.Key) || !includes(given.Get(e.Key), e.Value) })
}
