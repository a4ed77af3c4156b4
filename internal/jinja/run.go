package jinja

import (
	"context"
	"slices"

	"github.com/natronhq/natron/internal/value"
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
	ctx          context.Context
	env          *Env
	file         string
	line         int
	steps, depth int
	main         value.Builder
	out          *value.Builder // main, or what a macro or block is capturing
	top          *value.Builder // main while the outermost template writes, whose lines origins records
	origins      []origin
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

// Attr makes the scope of an imported template its module.
func (s *scope) Attr(name string) (any, bool) {
	if i := slices.Index(s.names, name); i >= 0 {
		return s.values[i], true
	}
	return nil, false
}

func (*scope) TypeName() string { return "module" }

func (r *run) lookup(s *scope, name string) any {
	for ; s != nil; s = s.parent {
		if v, ok := s.Attr(name); ok {
			return v
		}
	}
	if v, ok := r.env.Vars[name]; ok {
		if lazy, ok := v.(Lazy); ok {
			v = lazy()
			r.env.Vars[name] = v
		}
		return v
	}
	if v, ok := globals[name]; ok {
		return v
	}
	return undefined{"the variable '" + name + "' is not defined"}
}

// undefined is the value of what is not there. It may be passed on and tested, and any other use is a fault. The zero
// value, which an "if" without "else" gives, prints as nothing.
type undefined struct{ fault string }

func (undefined) TypeName() string { return "undefined" }

func (undefined) String() string { return "Undefined" }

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

func (r *run) step() {
	if r.steps++; r.steps > maxSteps {
		fail("the template took more than %d steps", maxSteps)
	}
	if r.steps%1024 == 0 {
		must(0, r.ctx.Err())
	}
}

// nested runs part of another template, or a macro. After a fault, file and line stay where it happened.
func (r *run) nested(file string, f func()) {
	if r.depth++; r.depth > maxDepth {
		fail("macros and includes are nested more than %d deep", maxDepth)
	}
	outerFile, outerLine, outerTop := r.file, r.line, r.top
	r.file, r.top = file, nil
	f()
	r.file, r.line, r.top = outerFile, outerLine, outerTop
	r.depth--
}

// capture returns what a body writes.
func (r *run) capture(body statement, s *scope) any {
	outer := r.out
	r.out = &value.Builder{}
	body(r, s)
	text := r.out.Value()
	r.out = outer
	return text
}

func (r *run) note(literal bool) {
	if r.out == r.top {
		r.origins = append(r.origins, origin{r.out.Len(), r.line, literal})
	}
}

func (r *run) print(v any) {
	r.note(false)
	switch v = defined(v); v.(type) {
	case nil, float64, *value.List, *value.Dict, value.Tuple:
		if r.env.KeepTypes && value.Marks(v) == 0 {
			r.out.WriteSpan(value.Repr(v), value.Span{Value: &value.Box{V: value.Copy(v)}})
			break
		}
		r.out.Write(value.Copy(v))
	default:
		r.out.Write(v)
	}
	checkSize(r.out.Len())
}

func checkSize(bytes int) {
	if bytes > maxSize {
		fail("the template made a text of more than %d MiB", maxSize>>20)
	}
}

func checkItems(count int) {
	if count > maxItems {
		fail("the template made a list of more than %d items", maxItems)
	}
}
