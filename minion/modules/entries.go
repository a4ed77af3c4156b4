package modules

import (
	"context"
	"fmt"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/textdiff"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/minion/runtime"
)

// entryView is an entry set as one call of a function sees it. Where no daemon runs, every change is saved for the next.
type entryView struct {
	*runtime.EntrySet
	pillar   *value.Dict
	services runtime.Services
}

func viewEntries(ctx context.Context, env *runtime.Env, option string) (view entryView, err error) {
	view.services, _ = env.Jobs.(runtime.Services)
	if view.services != nil {
		view.EntrySet, view.pillar = view.services.EntrySet(option)
		return view, nil
	}
	if env.Held == nil {
		return view, fmt.Errorf("a master's %s is changed in its configuration", option)
	}
	view.pillar = env.Pillar(ctx)
	view.EntrySet, err = runtime.OpenEntrySet(env.Config, option)
	return view, err
}

// onEntries makes a function of one that works on the entries of an option.
func onEntries[A any](option, name, doc string, f func(context.Context, *runtime.Env, entryView, A) (any, error), traits ...fn.Trait) *runtime.Func {
	return fn.New(option+"."+name, doc, func(ctx context.Context, env *runtime.Env, a A) (any, error) {
		view, err := viewEntries(ctx, env, option)
		if err != nil {
			return nil, err
		}
		return f(ctx, env, view, a)
	}, append(traits, fn.InDaemon)...)
}

func (v entryView) entry(name string) any { return v.Entries(v.pillar).Get(name) }

// entryChange is what a function does to one entry.
type entryChange struct {
	name       string
	entry      any
	test, save bool
	// what completes "NAME was ...".
	what    string
	changes *value.Dict
}

// change returns Salt's report of a change.
func (v entryView) change(c entryChange) (*value.Dict, error) {
	subject := fmt.Sprintf("The entry %q of %s", c.name, v.Option)
	if c.name == "enabled" {
		subject = "All of " + v.Option
	}
	if v.pillar.Dict(v.Option).Has(c.name) {
		return entryRefusal("%s is set in pillar, and can be changed only there.", subject), nil
	}
	if c.test {
		return value.NewDict("result", true, "comment", subject+" is to be "+c.what+".", "changes", c.changes.Clone()), nil
	}
	if err := v.Set(c.name, c.entry, c.save || v.services == nil); err != nil {
		return nil, err
	}
	if v.services != nil {
		v.services.ReloadEntries()
	}
	return value.NewDict("result", true, "comment", subject+" was "+c.what+".", "changes", c.changes.Clone()), nil
}

func entryRefusal(format string, args ...any) *value.Dict {
	return value.NewDict("result", false, "comment", fmt.Sprintf(format, args...), "changes", value.NewDict())
}

func entryReport(format string, args ...any) *value.Dict {
	return value.NewDict("result", true, "comment", fmt.Sprintf(format, args...), "changes", value.NewDict())
}

func entryListing(key string, entries any, asYAML bool) (any, error) {
	if !asYAML {
		return entries, nil
	}
	return yaml.Style{SortKeys: true}.Text(value.NewDict(key, entries))
}

func entryDiff(before, after any) string {
	show := func(v any) string {
		text, _ := yaml.Style{SortKeys: true}.Format(value.Mask(v)) // an entry is data, which can be written
		return text
	}
	return value.Str(textdiff.Unified(show(before), show(after)))
}

type entryTestArgs struct {
	Test bool `arg:"test,keyword" doc:"Only say what would change."`
}

func saveEntries(_ context.Context, _ *runtime.Env, v entryView, a entryTestArgs) (any, error) {
	if a.Test {
		return entryReport("The changes of %s are to be saved.", v.Option), nil
	}
	return entryReport("The changes of %s are saved in %s.", v.Option, v.Path), v.Save()
}

func revertEntries(_ context.Context, _ *runtime.Env, v entryView, a entryTestArgs) (any, error) {
	if a.Test {
		return entryReport("The unsaved changes of %s are to be dropped.", v.Option), nil
	}
	v.Revert()
	if v.services != nil {
		v.services.ReloadEntries()
	}
	return entryReport("The unsaved changes of %s are dropped.", v.Option), nil
}

func enabledWord(enabled bool) string {
	if enabled {
		return "enabled"
	}
	return "disabled"
}
