// Package config loads Salt's configuration files. What it returns is never changed afterwards.
//
// Master and Minion hold the options that the core needs. Any other package declares its own options as an argument
// struct (see package fn) and reads them with Section.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
)

// Dir returns the configuration folder: the flag's, SALT_CONFIG_DIR or the system's.
func Dir(flag string) string { return cmp.Or(flag, os.Getenv("SALT_CONFIG_DIR"), systemDir()) }

// Files is a main configuration file merged with its drop-ins.
type Files struct {
	// Dir holds the main file.
	Dir string
	// Opts has every option that was written, and the defaults of the core's options.
	Opts *value.Dict
	// Origins names the file that last set each option.
	Origins map[string]string
	// Warnings are for the operator to read when a daemon starts.
	Warnings []string
	// Layers are the files in the order of reading. The first is the main one, even if it is not there.
	Layers []Layer
	// patterns are those of the includes.
	patterns []string
}

// Load reads dir/name, then dir/name.d/*.conf, then what "include" names. As in Salt, drop-ins merge with each other,
// maps and lists alike, and an option that they set replaces the main file's.
func Load(dir, name string) (*Files, error) {
	f, faults := LoadPartial(dir, name)
	if faults != nil {
		return nil, faults[0]
	}
	return f, nil
}

// LoadPartial is Load, but goes on without the files that are wrong.
func LoadPartial(dir, name string) (*Files, []error) {
	r := &reader{Files: &Files{Origins: map[string]string{}}}
	var err error
	r.Dir, err = filepath.Abs(dir)
	r.fail(err)
	main := filepath.Join(r.Dir, name)
	if r.Opts, err = r.read(main); !errors.Is(err, fs.ErrNotExist) {
		r.fail(err)
	}
	r.warnOfStrays(main + ".d")
	for _, patterns := range []any{cmp.Or(r.Opts.Str("default_include"), name+".d/*.conf"), r.Opts.Get("include")} {
		included := value.NewDict()
		r.stage++
		r.include(included, patterns, map[string]bool{main: true})
		if included.Has("reactor") && value.Truth(r.Opts.Get("reactor")) {
			r.warn(source.Errorf(r.Origins["reactor"], 0,
				"its reactor list replaces the one in %s, as in Salt; keep the rules in drop-ins, which merge", main))
		}
		r.Opts.Update(included)
	}
	return r.Files, r.faults
}

// reader reads the files of one configuration.
type reader struct {
	*Files
	stage  int
	faults []error
}

func (r *reader) fail(err error) {
	if err != nil {
		r.faults = append(r.faults, err)
	}
}

func (f *Files) warn(err error) { f.Warnings = append(f.Warnings, err.Error()) }

func (f *Files) warnOfStrays(dir string) {
	entries, _ := os.ReadDir(dir) // a folder that cannot be read has no strays to name
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && !strings.HasSuffix(name, ".conf") && name[0] != '.' {
			f.warn(fmt.Errorf("%s is not read, because its name does not end in .conf", filepath.Join(dir, name)))
		}
	}
}

func (r *reader) include(into *value.Dict, patterns any, seen map[string]bool) {
	list, err := fn.Convert[[]string](patterns)
	if err != nil {
		r.fail(fmt.Errorf("include: %w", err))
	}
	for _, pattern := range list {
		if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(r.Dir, pattern)
		}
		if _, err := os.ReadDir(filepath.Dir(pattern)); errors.Is(err, fs.ErrPermission) {
			r.fail(err) // Glob would pass over it in silence
		}
		r.patterns = append(r.patterns, pattern)
		paths, err := matches(pattern)
		if err != nil {
			r.fail(fmt.Errorf("include %s: %w", pattern, err))
		}
		for _, path := range paths {
			if seen[path] {
				continue
			}
			seen[path] = true
			opts, err := r.read(path)
			r.fail(err)
			more, _ := opts.Delete("include")
			value.Merge(into, opts, true)
			r.include(into, more, seen)
		}
	}
}

// read returns a file's options, which are none if it is wrong.
func (r *reader) read(path string) (*value.Dict, error) {
	layer := Layer{Path: path, Version: Version(path), stage: r.stage}
	var err error
	layer.Opts, err = ReadMap(path)
	for key := range layer.Opts.All() {
		r.Origins[value.Str(key)] = path
	}
	r.Layers = append(r.Layers, layer)
	return layer.Opts.Clone(), err
}

// ReadMap reads a YAML file that holds one map, or nothing.
func ReadMap(path string) (*value.Dict, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	v, err := yaml.Parse(path, strings.TrimSuffix(source.Decode(data), "\n")+"\n")
	if err != nil {
		return nil, err
	}
	opts, ok := v.(*value.Dict)
	if !ok && v != nil {
		return nil, source.Errorf(path, 1, "want a map of the form \"name: value\", found a %s", value.TypeName(v))
	}
	return opts.Clone(), nil
}

// Section reads the options that the struct T declares, and passes over the others.
func Section[T any](f *Files) (T, error) {
	chosen := value.NewDict()
	for _, p := range fn.Params[T]() {
		if e, ok := f.Opts.Entry(p.Name); ok {
			chosen.Put(e)
		}
	}
	section, err := fn.Bind[T](fn.Args{Keywords: chosen})
	if bad := new(fn.ArgError); errors.As(err, &bad) {
		err = f.Errorf(bad.Name, "%w", err)
	}
	return section, err
}

// Errorf returns an error at the place where an option was set.
func (f *Files) Errorf(option, format string, args ...any) error {
	e, _ := f.Opts.Entry(option)
	return optionError{source.Errorf(cmp.Or(f.Origins[option], f.Dir), e.Line, format, args...), option}
}

type optionError struct {
	error
	option string
}

func (e optionError) Unwrap() error { return e.error }

// blamed returns the option that an error is about, or "".
func blamed(err error) string {
	e, _ := errors.AsType[optionError](err)
	return e.option
}

// fillDefaults makes the defaults of T readable through Opts.
func fillDefaults[T any](f *Files) {
	for _, p := range fn.Params[T]() {
		if p.Default != "" && !f.Opts.Has(p.Name) {
			f.Opts.Set(p.Name, yaml.Argument(p.Default))
		}
	}
}
