package jinja

import (
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/volatile"
)

// Dependent is an Object that answers alike for as long as its inputs are the same, unless it calls volatile.Note.
type Dependent interface {
	// Inputs describes them, or is nil if it cannot.
	Inputs() any
	HasInputs(inputs any) bool
}

// evaluation is an imported template that has run, with all that it read. A later render that would read the same takes
// its module. Only one render has it at a time, and it is not kept if that one changes any of its lists or dicts.
type evaluation struct {
	module  *module
	options evaluationOptions
	// variables are those that it read from outside itself.
	variables map[variableName]any
	files     []loadedFile
	// modules are those that it imported without context.
	modules map[*Template]*module
	// work and depth are what it counted towards the limits.
	work, depth int
	// containers are the lists and dicts that the module can reach.
	containers map[any]bool
	// spoiled is set while it is recorded, if it cannot be used again.
	spoiled  bool
	template *Template
}

type evaluationOptions struct{ withContext, keepTypes, allowUndefined bool }

// variableName says whether the importer's scopes were searched, or only Env.Vars.
type variableName struct {
	name     string
	inScopes bool
}

// What an evaluation keeps of variables that are not scalars.
type (
	absent       struct{}
	sharedSource struct{ *value.Dict }
	inputs       struct{ any }
)

// firstInputs is a variable with the inputs that it had when the template first named it.
type firstInputs struct {
	Dependent
	first any
}

type loadedFile struct {
	name    any
	from    string
	found   Source
	missing bool
}

// maxEvaluations bounds those that one render uses, since each change of a list or a dict is shown to all of them.
const maxEvaluations = 32

// importModule runs a template whose scope has the parent s, or takes the module of an earlier render.
func (r *run) importModule(t *Template, s *scope, withContext bool) *module {
	if r.recording != nil || len(r.evaluations) == maxEvaluations {
		return r.runModule(t, s)
	}
	options := evaluationOptions{withContext, r.env.KeepTypes, r.env.AllowUndefined}
	e, _ := t.evaluations.Get().(*evaluation)
	if dir := r.env.Dir; e != nil && e.options == options && e.holds(r, s) {
		r.charge(e.work)
		e.module.scope.parent = s
		for inner, m := range e.modules {
			r.keepModule(inner, m)
		}
	} else {
		r.env.Dir = dir
		e = &evaluation{options: options, template: t}
		e.record(r, s)
	}
	if !e.spoiled {
		r.evaluations = append(r.evaluations, e)
	}
	return e.module
}

// record runs the template.
func (e *evaluation) record(r *run, s *scope) {
	e.module, e.variables, e.depth = newModule(e.template, s), map[variableName]any{}, r.depth
	work := r.work
	r.recording = e
	noted := volatile.During(r.ctx, func() { r.fill(e.module, e.template) })
	r.recording, e.work = nil, r.work-work
	e.spoiled = e.spoiled || noted || !e.findContainers() || !e.describeVariables()
}

func (e *evaluation) findContainers() bool {
	w := &containerWalk{found: map[any]bool{}, outside: e.module.scope.parent}
	e.containers = w.found
	return w.add(e.module, 0) && !slices.ContainsFunc(slices.Collect(maps.Values(e.modules)), func(m *module) bool { return !w.add(m, 0) })
}

// describeVariables replaces the values of the variables with what a later render can compare.
func (e *evaluation) describeVariables() bool {
	for name, v := range e.variables {
		switch v := v.(type) {
		case nil, bool, int64, string, absent:
		case *sharedDict:
			// What the module has changed, or has in common with the variable, a later render would not get.
			own := &containerWalk{found: map[any]bool{}}
			if !v.unchanged() || !own.add(v, 0) || own.meets(e.containers) {
				return false
			}
			e.variables[name] = sharedSource{v.source}
		case firstInputs:
			described := v.Inputs()
			if described == nil || !v.HasInputs(v.first) {
				return false
			}
			e.variables[name] = inputs{described}
		default:
			return false
		}
	}
	return true
}

// holds reports whether the template would run as it did.
func (e *evaluation) holds(r *run, s *scope) bool {
	if r.depth > e.depth {
		return false
	}
	for inner := range e.modules {
		if r.modules[inner] != nil {
			return false
		}
	}
	for _, file := range e.files {
		if found, err := r.findFrom(file.name, file.from); !file.matches(found, err) {
			return false
		}
	}
	for name, described := range e.variables {
		from := s
		if !name.inScopes {
			from = nil
		}
		if !fits(r.variable(from, name.name), described) {
			return false
		}
	}
	return true
}

func (f loadedFile) matches(found Source, err error) bool {
	if f.missing {
		return errors.Is(err, fs.ErrNotExist)
	}
	return err == nil && found.Name == f.found.Name && found.Text == f.found.Text
}

func fits(v, described any) bool {
	switch described := described.(type) {
	case sharedSource:
		d, ok := v.(*sharedDict)
		return ok && d.source == described.Dict && d.unchanged()
	case inputs:
		d, ok := v.(Dependent)
		return ok && d.HasInputs(described.any)
	}
	return v == described
}

// noteVariable is told of each variable that is looked for in a scope while the template runs.
func (e *evaluation) noteVariable(s *scope, name string, v any) {
	for ; s != nil; s = s.parent {
		if _, found := s.get(name); found {
			return
		}
		if s == e.module.scope {
			break
		}
	}
	key := variableName{name, s != nil}
	if d, ok := v.(Dependent); ok {
		if _, noted := e.variables[key]; noted {
			return
		}
		v = firstInputs{d, d.Inputs()}
	}
	e.variables[key] = v
}

// The methods below accept nil, which is the recording of a render that makes none.

func (e *evaluation) noteFile(name any, from string, found Source, err error) {
	if e != nil {
		e.files = append(e.files, loadedFile{name, from, found, err != nil})
	}
}

// noteModule is told of each template that is imported without context, and whether that ran it.
func (e *evaluation) noteModule(t *Template, m *module, ran bool) {
	switch {
	case e == nil:
	case !ran:
		e.spoiled = e.spoiled || e.modules[t] == nil
	case e.modules == nil:
		e.modules = map[*Template]*module{t: m}
	default:
		e.modules[t] = m
	}
}

// changing comes before a list or a dict is changed in place.
func (r *run) changing(container any) {
	r.evaluations = slices.DeleteFunc(r.evaluations, func(e *evaluation) bool { return e.containers[container] })
}

// passing comes before the host gets a value, which it may change.
func (r *run) passing(v any) {
	if len(r.evaluations) == 0 || isPlain(v) {
		return
	}
	w := &containerWalk{found: map[any]bool{}}
	whole := w.add(v, 0)
	r.evaluations = slices.DeleteFunc(r.evaluations, func(e *evaluation) bool { return !whole || w.meets(e.containers) })
}

// releaseEvaluations leaves them to later renders, at the end of one that has succeeded.
func (r *run) releaseEvaluations() {
	for _, e := range r.evaluations {
		e.module.scope.parent = nil
		e.template.evaluations.Put(e)
	}
}
