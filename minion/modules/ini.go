package modules

import (
	"context"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

func iniFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("ini.get_ini", "Return an INI file's sections and options.", iniGet, fn.ReadOnly),
		fn.New("ini.get_section", "Return the options of a section.", iniGetSection, fn.ReadOnly),
		fn.New("ini.get_option", "Return an option's value, or None.", iniGetOption, fn.ReadOnly),
		fn.New("ini.set_option", "Set options, and return the changes.", iniSetOption, fn.Repeatable),
		fn.New("ini.remove_option", "Remove an option, and return its value.", iniRemoveOption, fn.Repeatable),
		fn.New("ini.remove_section", "Remove a section, and return its options.", iniRemoveSection, fn.Repeatable),
	}
}

type iniFileArg struct {
	File FilePath `arg:"file_name,required" doc:"The file."`
}

type iniSectionArg struct {
	Section any `arg:"section,required" doc:"The section, or None for what comes before the first."`
}

func (a iniSectionArg) name() string {
	if a.Section == nil {
		return ""
	}
	return value.Str(a.Section)
}

// INISeparator is an argument of everything that reads an INI file.
type INISeparator struct {
	Separator string `arg:"separator" default:"=" doc:"What stands between an option and its value."`
}

// Edit returns the edit that a function makes to an INI file.
func (s INISeparator) Edit(path string, change func(*INI) error) FileEdit {
	return FileEdit{Path: path, Change: func(text string) (string, error) {
		ini := parseINI(text, s.Separator)
		err := change(ini)
		return ini.String(), err
	}}
}

func (s INISeparator) read(path FilePath) (*INI, error) {
	text, _, err := readTextFile(string(path))
	if safefile.Missing(err) {
		err = nil
	}
	text, _ = plainLines(text, false)
	return parseINI(text, s.Separator), err
}

func iniGet(_ context.Context, _ *runtime.Env, a struct {
	iniFileArg
	INISeparator
}) (*value.Dict, error) {
	ini, err := a.read(a.File)
	all := ini.Options("")
	for _, s := range ini.sections[1:] {
		all.Set(s.name, ini.Options(s.name))
	}
	return all, err
}

type iniSectionArgs struct {
	iniFileArg
	iniSectionArg
	INISeparator
}

type iniOptionArgs struct {
	iniFileArg
	iniSectionArg
	Option string `arg:"option,required" doc:"The option."`
	INISeparator
}

func iniGetSection(_ context.Context, _ *runtime.Env, a iniSectionArgs) (*value.Dict, error) {
	ini, err := a.read(a.File)
	return ini.Options(a.name()), err
}

func iniGetOption(_ context.Context, _ *runtime.Env, a iniOptionArgs) (any, error) {
	ini, err := a.read(a.File)
	return ini.Options(a.name()).Get(a.Option), err
}

func iniSetOption(ctx context.Context, env *runtime.Env, a struct {
	iniFileArg
	Sections *value.Dict `arg:"sections" doc:"Maps of options by section, and options outside any."`
	INISeparator
}) (changes *value.Dict, err error) {
	edit := a.Edit(string(a.File), func(ini *INI) (err error) {
		changes, err = ini.Update(a.Sections, false)
		return err
	})
	edit.Create = true
	_, err = EditFile(ctx, env, edit, false)
	return changes, err
}

func iniRemoveOption(ctx context.Context, env *runtime.Env, a iniOptionArgs) (old any, err error) {
	_, err = EditFile(ctx, env, a.Edit(string(a.File), func(ini *INI) error {
		old = ini.RemoveOption(a.name(), a.Option)
		return nil
	}), false)
	return old, err
}

func iniRemoveSection(ctx context.Context, env *runtime.Env, a iniSectionArgs) (old any, err error) {
	_, err = EditFile(ctx, env, a.Edit(string(a.File), func(ini *INI) error {
		if options := ini.RemoveSection(a.name()); options != nil {
			old = options
		}
		return nil
	}), false)
	return old, err
}
