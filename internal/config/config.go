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
	"github.com/natronhq/natron/internal/source"
	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/yaml"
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
}

// Load reads dir/name, then dir/name.d/*.conf, then what "include" names. As in Salt, drop-ins merge with each other,
// maps and lists alike, and an option that they set replaces the main file's.
func Load(dir, name string) (*Files, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	f := &Files{Dir: dir, Origins: map[string]string{}}
	main := filepath.Join(dir, name)
	if f.Opts, err = f.read(main); errors.Is(err, fs.ErrNotExist) {
		f.Opts = value.NewDict()
	} else if err != nil {
		return nil, err
	}
	f.warnOfStrays(main + ".d")
	for _, patterns := range []any{cmp.Or(f.Opts.Str("default_include"), name+".d/*.conf"), f.Opts.Get("include")} {
		included := value.NewDict()
		if err := f.include(included, patterns, map[string]bool{main: true}); err != nil {
			return nil, err
		}
		if included.Has("reactor") && value.Truth(f.Opts.Get("reactor")) {
			f.warnf("%s: its reactor list replaces the one in %s, as in Salt; keep the rules in drop-ins, which merge",
				f.Origins["reactor"], main)
		}
		f.Opts.Update(included)
	}
	return f, nil
}

func (f *Files) warnf(format string, args ...any) {
	f.Warnings = append(f.Warnings, fmt.Sprintf(format, args...))
}

func (f *Files) warnOfStrays(dir string) {
	entries, _ := os.ReadDir(dir) // a folder that cannot be read has no strays to name
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && !strings.HasSuffix(name, ".conf") && name[0] != '.' {
			f.warnf("%s is not read, because its name does not end in .conf", filepath.Join(dir, name))
		}
	}
}

func (f *Files) include(into *value.Dict, patterns any, seen map[string]bool) error {
	list, err := fn.Convert[[]string](patterns)
	if err != nil {
		return fmt.Errorf("include: %w", err)
	}
	for _, pattern := range list {
		if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(f.Dir, pattern)
		}
		if _, err := os.ReadDir(filepath.Dir(pattern)); errors.Is(err, fs.ErrPermission) {
			return err // Glob would pass over it in silence
		}
		paths, err := filepath.Glob(pattern)
		if err != nil {
			return fmt.Errorf("include %s: %w", pattern, err)
		}
		for _, path := range paths {
			if seen[path] || filepath.Base(path)[0] == '.' {
				continue
			}
			seen[path] = true
			opts, err := f.read(path)
			if err != nil {
				return err
			}
			more, _ := opts.Delete("include")
			value.Merge(into, opts, true)
			if err := f.include(into, more, seen); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *Files) read(path string) (*value.Dict, error) {
	opts, err := ReadMap(path)
	for key := range opts.All() {
		f.Origins[value.Str(key)] = path
	}
	return opts, err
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
	return source.Errorf(cmp.Or(f.Origins[option], f.Dir), e.Line, format, args...)
}

// fillDefaults makes the defaults of T readable through Opts.
func fillDefaults[T any](f *Files) {
	for _, p := range fn.Params[T]() {
		if p.Default != "" && !f.Opts.Has(p.Name) {
			f.Opts.Set(p.Name, yaml.Argument(p.Default))
		}
	}
}
