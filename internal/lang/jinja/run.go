package jinja

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

type (
	expression func(*run, *scope) any
	statement  func(*run, *scope) flow
	// target assigns a value to what stands left of "=", or after "for".
	target func(*run, *scope, any)
)

type flow int

const (
	flowOn flow = iota
	flowBreak
	flowContinue
)

// run is the state of one render.
type run struct {
	ctx         context.Context
	env         *Env
	library     *library
	syntax      Syntax
	page        *page
	modules     map[*Template]*module // those imported without context, which run once
	evaluations []*evaluation         // those whose modules it uses and has not changed
	recording   *evaluation           // the one that is running
	file        string
	line        int
	work, depth int
	main        value.Builder
	out         *value.Builder // main, or what a macro or block is capturing
	top         *value.Builder // main while the outermost template writes, whose lines origins records
	origins     []origin
}

type scope struct {
	names  []string
	values []any
	parent *scope
}

func (s *scope) set(name string, v any) {
	if i := slices.Index(s.names, name); i >= 0 {
		s.values[i] = v
		return
	}
	s.names, s.values = append(s.names, name), append(s.values, v)
}

func (s *scope) get(name string) (any, bool) {
	if i := slices.Index(s.names, name); i >= 0 {
		return s.values[i], true
	}
	return nil, false
}

// variable returns a value from the scopes or from Env.Vars, or else absent. It may be a *sharedDict.
func (r *run) variable(s *scope, name string) any {
	for ; s != nil; s = s.parent {
		if v, ok := s.get(name); ok {
			return v
		}
	}
	v, ok := r.env.Vars[name]
	switch late := v.(type) {
	case Lazy:
		v = late()
		r.env.Vars[name] = v
	case Shared:
		v = share(late())
		r.env.Vars[name] = v
	}
	if !ok {
		return absent{}
	}
	return v
}

func (r *run) lookup(s *scope, name string) any { return unshared(r.lookupShared(s, name)) }

// lookupShared is lookup for what stands before a subscript.
func (r *run) lookupShared(s *scope, name string) any {
	v := r.variable(s, name)
	if r.recording != nil {
		r.recording.noteVariable(s, name, v)
	}
	if !isType[absent](v) {
		return v
	}
	if v, ok := r.library.globals[name]; ok {
		return v
	}
	if name == "self" {
		return r.page
	}
	return r.lenient(undefined{"the variable '" + name + "' is not defined"})
}

// lenient makes an undefined value harmless, if the render allows that.
func (r *run) lenient(v any) any {
	if _, missing := v.(undefined); missing && r.env.AllowUndefined {
		return undefined{}
	}
	return v
}

// undefined is the value of what is not there. It may be passed on and tested, and any other use is a fault. The zero
// value, which an "if" without "else" gives, prints as nothing.
type undefined struct{ fault string }

func (undefined) TypeName() string { return "undefined" }

func (undefined) String() string { return "Undefined" }

// NotData says why the value cannot be stored or sent.
func (u undefined) NotData() error {
	return errors.New(strings.TrimSuffix("a value is undefined: "+u.fault, ": "))
}

func defined(v any) any {
	if u, ok := v.(undefined); ok {
		if u.fault != "" {
			fail("%s", u.fault)
		}
		return ""
	}
	return v
}

func truth(v any) bool { return value.Truth(defined(v)) }

// nested runs part of another template, or a macro. After a fault, file and line stay where it happened.
func (r *run) nested(file string, f func()) {
	r.descend()
	outerFile, outerLine, outerTop := r.file, r.line, r.top
	r.file, r.top = file, nil
	f()
	r.file, r.line, r.top = outerFile, outerLine, outerTop
	r.depth--
}

func (r *run) descend() {
	r.depth++
	if r.depth > maxDepth {
		fail("macros and includes are nested more than %d deep", maxDepth)
	}
}

// capture returns what a body writes.
func (r *run) capture(body statement, s *scope) any {
	outer := r.out
	r.out = &value.Builder{}
	body(r, s)
	text := r.out.Value()
	r.out = outer
	r.made(text)
	return text
}

func (r *run) note(literal bool) {
	if r.out == r.top {
		if r.origins == nil {
			r.origins = make([]origin, 0, 8)
		}
		r.origins = append(r.origins, origin{r.out.Len(), r.line, literal})
	}
}

func (r *run) print(v any) {
	r.note(false)
	text := r.text(v)
	switch v.(type) {
	case nil, float64, *value.List, *value.Dict, value.Tuple:
		if s, unmarked := text.(string); unmarked && r.env.KeepTypes {
			r.out.WriteSpan(s, value.Span{Value: &value.Box{V: value.Copy(v)}})
			text = ""
		}
	}
	write(r.out, text)
}

// text is Python's str. Its result is a string or a *value.Text.
func (r *run) text(v any) any {
	switch v := defined(v).(type) {
	case string, *value.Text:
		return v
	case *module:
		return v.text
	case *value.List, *value.Dict, value.Tuple:
		return printed(value.Repr(r.whole(v)), v)
	default:
		return value.Repr(v)
	}
}

// printed is value.Printed for a value that the template may go on to change.
func printed(s string, v any) any {
	if value.Marks(v) == 0 {
		return s
	}
	return value.Printed(s, value.Copy(v))
}
