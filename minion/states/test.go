package states

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

func testStates() []*Func {
	return []*Func{
		pretender("test.nop", "Do nothing.", false, false),
		pretender("test.succeed_without_changes", "Succeed, and report no change.", false, false),
		pretender("test.succeed_with_changes", "Succeed, and report a change.", true, false),
		pretender("test.fail_without_changes", "Fail, and report no change.", false, true),
		pretender("test.fail_with_changes", "Fail, and report a change.", true, true),
		New("test.configurable_test_state", "End as the arguments say.", testConfigurable, fn.Repeatable),
		New("test.show_notification", "Show a text.", testNotification, fn.Repeatable),
		New("test.check_pillar", "Fail unless pillar keys are there, and of the right types.", testCheckPillar, fn.Repeatable),
	}
}

type pretendArgs struct {
	Name    fn.Text     `arg:"name,required" doc:"Any name."`
	Comment any         `arg:"comment" doc:"The result's comment."`
	More    *value.Dict `arg:"**" doc:"Have no effect."`
}

func pretender(name, doc string, changes, fails bool) *Func {
	return New(name, doc, func(_ context.Context, env *Env, a pretendArgs) (Plan, error) {
		if a.Comment == nil && fails {
			a.Comment = "Failure!"
		} else if a.Comment == nil {
			a.Comment = "Success!"
		}
		return pretend(env, Report{Comment: a.Comment, Failed: fails}, changes), nil
	}, fn.Repeatable)
}

// pretend returns the plan that ends in a report. One without changes of its own tells of those that it watches.
func pretend(env *Env, report Report, changes bool) Plan {
	switch {
	case changes:
		report.Changes = value.NewDict("testing", value.NewDict("old", "Unchanged", "new", "Something pretended to change"))
	case env.Watched && !report.Failed:
		changed := value.NewList()
		for _, chunk := range env.Changed {
			changed.Items = append(changed.Items, value.Concat(chunk.State, ": ", chunk.ID.V))
		}
		report.Changes = value.NewDict("Requisites with changes", changed)
		report.Comment = "Something that it watches has changed."
	default:
		return Plan{Report: report}
	}
	predicted := report
	predicted.Failed = false
	return Plan{Report: predicted, Apply: func(context.Context) (Report, error) { return report, nil }}
}

// chance is True, False or Random.
type chance bool

func (c *chance) SetArg(e value.Entry) error {
	if strings.EqualFold(value.Str(e.Value), "random") {
		*c = rand.IntN(2) == 0
		return nil
	}
	b, err := fn.Convert[bool](e.Value)
	*c = chance(b)
	if err != nil {
		return errors.New("want True, False or Random")
	}
	return nil
}

type configurableArgs struct {
	Name     fn.Text  `arg:"name,required" doc:"Any name."`
	Changes  chance   `arg:"changes" default:"True" doc:"Whether it reports a change: True, False or Random."`
	Result   chance   `arg:"result" default:"True" doc:"Whether it succeeds: True, False or Random."`
	Comment  any      `arg:"comment" doc:"The result's comment."`
	Warnings []string `arg:"warnings" doc:"The result's warnings."`
}

func testConfigurable(_ context.Context, env *Env, a configurableArgs) (Plan, error) {
	return pretend(env, Report{Comment: a.Comment, Failed: !bool(a.Result) && !env.Test, Warnings: a.Warnings}, bool(a.Changes)), nil
}

type notificationArgs struct {
	Name fn.Text     `arg:"name,required" doc:"Any name."`
	Text any         `arg:"text,required" doc:"The result's comment."`
	More *value.Dict `arg:"**" doc:"Have no effect."`
}

func testNotification(_ context.Context, env *Env, a notificationArgs) (Plan, error) {
	return pretend(env, Report{Comment: a.Text}, false), nil
}

type checkPillarArgs struct {
	Name       fn.Text  `arg:"name,required" doc:"Any name."`
	Present    []string `arg:"present" doc:"Keys that must be there."`
	Boolean    []string `arg:"boolean" doc:"Keys that must be True or False."`
	Integer    []string `arg:"integer" doc:"Keys that must be whole numbers."`
	String     []string `arg:"string" doc:"Keys that must be text."`
	Listing    []string `arg:"listing" doc:"Keys that must be lists."`
	Dictionary []string `arg:"dictionary" doc:"Keys that must be maps."`
	Verbose    bool     `arg:"verbose" doc:"Name the keys that pass too."`
}

func testCheckPillar(ctx context.Context, env *Env, a checkPillarArgs) (Plan, error) {
	var lines []string
	failed, checked, pillar := false, 0, env.Pillar(ctx)
	for _, group := range []struct {
		keys []string
		like any
	}{
		{a.Present, nil}, {a.Boolean, false}, {a.Integer, int64(0)}, {a.String, ""},
		{a.Listing, value.NewList()}, {a.Dictionary, value.NewDict()},
	} {
		for _, key := range group.keys {
			checked++
			switch v, _ := value.Traverse(pillar, key, ":"); {
			case v == nil:
				failed = true
				lines = append(lines, fmt.Sprintf("The pillar key %q is missing.", key))
			case group.like != nil && value.TypeName(v) != value.TypeName(group.like):
				failed = true
				lines = append(lines, fmt.Sprintf("The pillar key %q is a %s, want a %s.", key, value.TypeName(v), value.TypeName(group.like)))
			case a.Verbose:
				lines = append(lines, fmt.Sprintf("The pillar key %q is as it should be.", key))
			}
		}
	}
	if checked == 0 {
		return Plan{}, errors.New("no key is named")
	}
	return Plan{Report: Report{Comment: strings.Join(lines, "\n"), Failed: failed}}, nil
}
