package python

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/slots"
	"github.com/natronhq/natron/internal/lang/value"
)

// module is one file or package. Each is loaded by a call of its own, so one that hangs or crashes harms no other.
type module struct {
	moduleFile
	library  *library
	kind     string
	fromSalt bool
	// virtual is set if it may give itself another name, and aliases holds those that can be told from its text.
	virtual bool
	aliases []string
	// loaders bounds how many processes try to load it at once.
	loaders chan struct{}
	loaded  atomic.Pointer[description]
}

type description struct {
	functions []*Function
	err       error
}

// Function is a function of a custom module.
type Function struct {
	Name, Doc   string
	Params      []fn.Param
	module      *module
	description *description
}

// Takes reports whether the function has a parameter, which may be "*" or "**".
func (f *Function) Takes(name string) bool {
	return slices.ContainsFunc(f.Params, func(p fn.Param) bool { return p.Name == name })
}

// Sibling returns another function of the same file, such as "mod_watch", or nil.
func (f *Function) Sibling(name string) *Function {
	module, _, _ := strings.Cut(f.Name, ".")
	return f.description.function(module + "." + name)
}

// Call calls the function. The end of ctx kills it.
func (f *Function) Call(ctx context.Context, scope *Scope, args fn.Args) (any, error) {
	return f.module.library.call(ctx, scope, "call", f.module.place(), f.Name, value.Tuple(args.Positional), args.Keywords)
}

// Declare returns a custom function as one of a table.
func Declare[E any](f *Function, call func(context.Context, E, fn.Args) (any, error)) *fn.Func[E] {
	return fn.Dynamic(f.Name, f.Doc, call, f.Params...)
}

// moduleFile is a module's file, or the __init__.py of its folder.
type moduleFile struct{ stem, path string }

// moduleFiles lists the modules in some folders. Of those with one name it keeps the first.
func moduleFiles(folders []string) (files []moduleFile, failures error) {
	seen := map[string]bool{}
	for _, folder := range folders {
		entries, err := os.ReadDir(folder)
		if !errors.Is(err, fs.ErrNotExist) {
			failures = errors.Join(failures, err)
		}
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name())
			stem, isFile := strings.CutSuffix(entry.Name(), ".py")
			if !isFile {
				path = filepath.Join(path, "__init__.py")
			}
			if _, err := os.Stat(path); err == nil && strings.IndexAny(entry.Name(), "._") != 0 && !seen[stem] {
				seen[stem] = true
				files = append(files, moduleFile{stem, path})
			}
		}
	}
	return files, failures
}

func (l *library) newModule(kind string, file moduleFile) *module {
	return &module{library: l, kind: kind, moduleFile: file, loaders: make(chan struct{}, 4)}
}

func (l *library) scan(kind string) (modules []*module) {
	files, err := moduleFiles(l.runtime.folders(kind))
	if err != nil {
		l.runtime.log.Warn("custom modules cannot be read", "cause", err)
	}
	for _, file := range files {
		m := l.newModule(kind, file)
		// A file that cannot be read says so when it is loaded.
		if text, _ := os.ReadFile(file.path); strings.Contains(string(text), "__virtual") {
			m.virtual, m.aliases = true, aliasesIn(string(text))
		}
		modules = append(modules, m)
	}
	return modules
}

// place is how the host is told which module is meant.
func (m *module) place() value.Tuple { return value.Tuple{m.kind, m.path, m.fromSalt} }

// claims reports whether the module has the name of a function's module, or may take it.
func (m *module) claims(function string) bool {
	name, _, _ := strings.Cut(function, ".")
	return m.stem == name || slices.Contains(m.aliases, name)
}

// aliasesIn returns the quoted words on the lines that may name a module.
func aliasesIn(text string) (names []string) {
	for line := range strings.Lines(text) {
		if strings.Contains(line, "__virtual") || strings.HasPrefix(strings.TrimSpace(line), "return ") {
			parts := strings.Split(strings.ReplaceAll(line, `"`, "'"), "'")
			for i := 1; i < len(parts); i += 2 {
				if !strings.HasSuffix(parts[i-1], "[") || strings.Contains(line, "aliases") {
					names = append(names, parts[i])
				}
			}
		}
	}
	return names
}

// loading is the key under which a context says that it belongs to the loading of a module.
type loading struct{ *module }

// describe loads the module once, or with again also after a failure, whose cause may have been fixed.
func (m *module) describe(ctx context.Context, scope *Scope, again bool) *description {
	known := m.loaded.Load()
	if known != nil && (known.err == nil || !again) {
		return known
	}
	if ctx.Value(loading{m}) != nil {
		return &description{}
	}
	limit := m.library.options.LoadTimeout
	bounded, cancel := context.WithTimeoutCause(context.WithValue(ctx, loading{m}, true), limit,
		fmt.Errorf("it did not load within python_load_timeout, %v", limit))
	defer cancel()
	select {
	case m.loaders <- struct{}{}:
		defer func() { <-m.loaders }()
	case <-bounded.Done():
		return &description{err: context.Cause(bounded)}
	}
	if meanwhile := m.loaded.Load(); meanwhile != known {
		return meanwhile
	}
	// Those who wait for the module may hold every slot.
	answer, err := m.library.call(slots.Reserved(bounded), scope, "describe", m.place())
	d := &description{err: err}
	if reason, declined := value.String(answer); declined {
		d.err = errors.New(reason)
	} else if err != nil && known == nil && !m.fromSalt && ctx.Err() == nil {
		m.library.runtime.log.Warn("a custom module does not load", "file", m.library.treeNames(m.path), "cause", err)
	}
	rows, _ := value.Items(answer)
	for i := range rows {
		d.functions = append(d.functions, m.function(d, message(rows).list(i)))
	}
	if ctx.Err() == nil {
		m.loaded.Store(d)
	}
	return d
}

func (m *module) failure(d *description) error {
	return fmt.Errorf("%s did not load: %s", m.library.treeNames(m.path), d.err.Error())
}

func (m *module) function(d *description, row message) *Function {
	f := &Function{Name: row.text(0), Doc: row.text(1), module: m, description: d}
	params := row.list(2)
	for i := range params {
		p := params.list(i)
		f.Params = append(f.Params, fn.Param{Name: p.text(0), Required: p.at(1) == true, Keyword: p.at(2) == true, Default: p.text(3)})
	}
	return f
}

func (d *description) function(name string) *Function {
	if i := slices.IndexFunc(d.functions, func(f *Function) bool { return f.Name == name }); i >= 0 {
		return d.functions[i]
	}
	return nil
}

func (l *library) override(ctx context.Context, scope *Scope, kind, name string) *Function {
	for _, m := range l.of(kind) {
		if m.claims(name) {
			if f := m.describe(ctx, scope, false).function(name); f != nil {
				return f
			}
		}
	}
	return nil
}

func (l *library) find(ctx context.Context, scope *Scope, kind, name string) (*Function, error) {
	earlier := map[*module]bool{}
	for _, m := range l.of(kind) {
		if m.claims(name) {
			earlier[m] = m.loaded.Load() != nil
			if f := m.describe(ctx, scope, false).function(name); f != nil {
				return f, nil
			}
		}
	}
	var reasons error
	for _, m := range l.of(kind) {
		if again, claims := earlier[m]; claims {
			d := m.describe(ctx, scope, again)
			if f := d.function(name); f != nil {
				return f, nil
			} else if d.err != nil {
				reasons = errors.Join(reasons, m.failure(d))
			}
		}
	}
	if reasons != nil {
		return nil, fmt.Errorf("%w %w", fn.Unknown(name, nil), reasons)
	}
	var names []string
	if builtin := scope.Builtin(kind); builtin != nil {
		names = builtin.Names()
	}
	for _, m := range l.of(kind) {
		if !m.virtual && !m.claims(name) {
			continue
		}
		for _, f := range m.describe(ctx, scope, false).functions { // a name may be computed
			names = append(names, f.Name)
			if f.Name == name {
				return f, nil
			}
		}
	}
	return nil, fn.Unknown(name, names)
}

func functionsOf(ctx context.Context, scope *Scope, modules []*module) (all []*Function) {
	seen := map[string]bool{}
	for _, m := range modules {
		for _, f := range m.describe(ctx, scope, false).functions {
			if !seen[f.Name] {
				all, seen[f.Name] = append(all, f), true
			}
		}
	}
	return all
}
