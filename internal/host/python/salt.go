package python

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
)

// HasSalt reports whether the option salt_modules is set.
func (r *Runtime) HasSalt() bool { return r != nil && r.Salt != "" }

// Installation returns the Salt of the option salt_modules, or nil.
func (r *Runtime) Installation() *Installation {
	if r == nil {
		return nil
	}
	return r.installed.Load()
}

// SaltClaims reports whether Salt or an extension may have a function, or a module. It starts no Python.
func (r *Runtime) SaltClaims(kind, name string) bool {
	return r.HasSalt() && len(r.current.Load().saltClaimants(kind, name)) > 0
}

// FindSalt returns the function of Salt or an extension, even if the site or Natron has one of that name. If there is
// none, the error wraps fn.ErrUnknown and says why.
func (r *Runtime) FindSalt(ctx context.Context, scope *Scope, kind, name string) (*Function, error) {
	if !r.HasSalt() {
		return nil, fn.Unknown(name, nil)
	}
	return r.library(scope).findSalt(ctx, scope, kind, name)
}

// SaltFunctions returns the functions of a kind that Salt has on this machine. That loads each module, which takes
// seconds. If there is a filter, only the modules that may have a name which it accepts are loaded.
func (r *Runtime) SaltFunctions(ctx context.Context, scope *Scope, kind string, filter func(module string) bool) []*Function {
	if !r.HasSalt() {
		return nil
	}
	return functionsOf(ctx, scope, r.library(scope).saltModules(kind, filter))
}

// FromSalt reports whether the function is Salt's or an extension's, and not the site's.
func (f *Function) FromSalt() bool { return f.module.fromSalt }

// saltIndex is Salt's modules of one kind.
type saltIndex struct {
	all []*module
	// byName has the modules that may load under a name. That of the file of this name is first, as in Salt.
	byName map[string][]*module
}

func (l *library) indexSalt(kind string) saltIndex {
	index := saltIndex{byName: map[string][]*module{}}
	for _, file := range l.runtime.installed.Load().Modules(kind) {
		m := l.newModule(kind, moduleFile{file.Names[0], file.Path})
		m.fromSalt, m.aliases = true, file.Names[1:]
		index.all = append(index.all, m)
		index.byName[m.stem] = []*module{m}
	}
	for _, m := range index.all {
		for _, name := range m.aliases {
			if others := index.byName[name]; name != m.stem && (len(others) == 0 || others[len(others)-1] != m) {
				index.byName[name] = append(others, m)
			}
		}
	}
	return index
}

func (l *library) saltClaimants(kind, name string) []*module {
	if index := l.salt[kind]; index != nil {
		module, _, _ := strings.Cut(name, ".")
		return index().byName[module]
	}
	return nil
}

func (l *library) saltModules(kind string, filter func(string) bool) (modules []*module) {
	if l.salt[kind] == nil {
		return nil
	}
	for _, m := range l.salt[kind]().all {
		wanted := filter == nil || filter(m.stem)
		for _, name := range m.aliases {
			wanted = wanted || filter(name)
		}
		if wanted {
			modules = append(modules, m)
		}
	}
	return modules
}

// maxReasons is how many modules of one name say why they did not load. Salt has some twenty for pkg.
const maxReasons = 4

func (l *library) findSalt(ctx context.Context, scope *Scope, kind, name string) (*Function, error) {
	claimants := l.saltClaimants(kind, name)
	earlier := make([]bool, len(claimants))
	var names []string
	for i, m := range claimants {
		earlier[i] = m.loaded.Load() != nil
		d := m.describe(ctx, scope, false)
		if f := d.function(name); f != nil {
			return f, nil
		}
		if d.hasModuleOf(name) {
			for _, f := range d.functions {
				names = append(names, f.Name)
			}
		}
	}
	for i, m := range claimants {
		if len(names) == 0 && earlier[i] { // what it needs may have been installed since
			if f := m.describe(ctx, scope, true).function(name); f != nil {
				return f, nil
			}
		}
	}
	if builtin := scope.Builtin(kind); builtin != nil && !builtin.Has(name) {
		names = append(names, builtin.Names()...)
	}
	if reasons := l.failures(kind, name); reasons != nil {
		return nil, fmt.Errorf("%w %w", fn.Unknown(name, nil), reasons)
	}
	return nil, fn.Unknown(name, names)
}

// Failures says why the modules that might have had a function did not load, or is nil. It starts no Python.
func (r *Runtime) Failures(scope *Scope, kind, name string) error {
	if r == nil {
		return nil
	}
	return r.library(scope).failures(kind, name)
}

func (l *library) failures(kind, name string) error {
	var custom, ofSalt []error
	for _, m := range l.of(kind) {
		if d := m.loaded.Load(); d != nil && d.err != nil && m.claims(name) {
			custom = append(custom, m.failure(d))
		}
	}
	for _, m := range l.saltClaimants(kind, name) {
		if d := m.loaded.Load(); d != nil && d.err != nil {
			ofSalt = append(ofSalt, m.failure(d))
		} else if d != nil && d.hasModuleOf(name) { // the others are for other machines
			return errors.Join(custom...)
		}
	}
	if more := len(ofSalt) - maxReasons; more > 0 {
		ofSalt = append(ofSalt[:maxReasons], fmt.Errorf("nor did %d more", more))
	}
	return errors.Join(append(custom, ofSalt...)...)
}

func (d *description) hasModuleOf(function string) bool {
	module, _, _ := strings.Cut(function, ".")
	return slices.ContainsFunc(d.functions, func(f *Function) bool { return strings.HasPrefix(f.Name, module+".") })
}

// findAny returns the site's function, or else Salt's.
func (l *library) findAny(ctx context.Context, scope *Scope, kind, name string) (*Function, error) {
	f, err := l.find(ctx, scope, kind, name)
	if err == nil || len(l.saltClaimants(kind, name)) == 0 {
		return f, err
	}
	return l.findSalt(ctx, scope, kind, name)
}
