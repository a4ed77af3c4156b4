package states

import (
	"context"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/modules"
)

func iniStates() []*Func {
	return []*Func{
		New("ini.options_present", "Set options in an INI file.", iniOptionsPresent, fn.Repeatable),
		New("ini.options_absent", "Remove options from an INI file.", iniOptionsAbsent, fn.Repeatable),
		New("ini.sections_present", "Add sections to an INI file.", iniSectionsPresent, fn.Repeatable),
		New("ini.sections_absent", "Remove sections from an INI file.", iniSectionsAbsent, fn.Repeatable),
	}
}

type iniArgs struct {
	fileNameArg
	modules.INISeparator
}

// plan plans an edit. One that adds makes a missing file, and one that removes has nothing to do then.
func (a iniArgs) plan(ctx context.Context, env *Env, adds bool, change func(*modules.INI) (*value.Dict, error)) (Plan, error) {
	var changes *value.Dict
	edit := a.Edit(a.path(), func(ini *modules.INI) (err error) {
		changes, err = change(ini)
		return err
	})
	edit.Create = adds
	return editPlan{FileEdit: edit, mayBeMissing: true, changes: func() *value.Dict { return changes }}.plan(ctx, env)
}

func iniOptionsPresent(ctx context.Context, env *Env, a struct {
	iniArgs
	Sections *value.Dict `arg:"sections" doc:"Maps of options by section, and options outside any."`
	Strict   bool        `arg:"strict" doc:"Remove the other options of those sections, and those outside any."`
}) (Plan, error) {
	return a.plan(ctx, env, a.Sections.Len() > 0, func(ini *modules.INI) (*value.Dict, error) { return ini.Update(a.Sections, a.Strict) })
}

func iniOptionsAbsent(ctx context.Context, env *Env, a struct {
	iniArgs
	Sections *value.Dict `arg:"sections" doc:"Lists of options by section. A key without a list is an option outside any."`
}) (Plan, error) {
	return a.plan(ctx, env, false, func(ini *modules.INI) (*value.Dict, error) {
		changes := value.NewDict()
		for section, v := range a.Sections.All() {
			keys := listOrOne(v)
			if options, ok := v.(*value.Dict); ok {
				keys = options.Keys()
			} else if _, isList := value.Items(v); !isList {
				if old := ini.RemoveOption("", value.Str(section)); old != nil {
					changes.Set(section, old)
					continue
				}
			}
			for _, key := range keys {
				if old := ini.RemoveOption(value.Str(section), value.Str(key)); old != nil {
					value.Merge(changes, value.NewDict(section, value.NewDict(key, old)), false)
				}
			}
		}
		return changes, nil
	})
}

type iniSectionsArgs struct {
	iniArgs
	Sections []string `arg:"sections" doc:"Names of the sections."`
}

func iniSectionsPresent(ctx context.Context, env *Env, a iniSectionsArgs) (Plan, error) {
	sections := value.NewDict()
	for _, name := range a.Sections {
		sections.Set(name, value.NewDict())
	}
	return a.plan(ctx, env, sections.Len() > 0, func(ini *modules.INI) (*value.Dict, error) { return ini.Update(sections, false) })
}

func iniSectionsAbsent(ctx context.Context, env *Env, a iniSectionsArgs) (Plan, error) {
	return a.plan(ctx, env, false, func(ini *modules.INI) (*value.Dict, error) {
		changes := value.NewDict()
		for _, name := range a.Sections {
			if options := ini.RemoveSection(name); options != nil {
				changes.Set(name, options)
			}
		}
		return changes, nil
	})
}
