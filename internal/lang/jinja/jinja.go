// Package jinja is a Jinja engine with Python's value semantics, in which marked text stays marked.
//
// A template compiles to closures, once for each content. Inside the package a fault is a panic with a failure, which
// Compile and Render turn into an error with file and line.
package jinja

import (
	"context"
	"fmt"
	"sort"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/panics"
)

// Func is a function that a template can call. Its keyword arguments may be nil.
type Func func(args []any, kwargs *value.Dict) (any, error)

// TypeName names the type in messages.
func (Func) TypeName() string { return "function" }

// Lazy is a variable whose value is made when a template first reads it.
type Lazy func() any

// Object is a value whose attributes and items the host supplies, such as "salt".
type Object interface {
	Attr(name string) (any, bool)
}

// Explainer may know why it lacks a name.
type Explainer interface {
	WhyMissing(name string) error
}

// Env is what a render can see.
type Env struct {
	// Vars are the variables. A render may change the map, and the lists and dicts in it.
	Vars map[string]any
	// Load finds the template that the one named from imports or includes. Its error wraps fs.ErrNotExist if there
	// is none.
	Load func(name, from string) (Source, error)
	// Dir is for a Load that remembers a folder from one call to the next. What it writes here is undone if the
	// template that it found is not used.
	Dir string
	// LoadLocal, if set, is asked for a template that Load does not find, unless the name has event text in it.
	LoadLocal func(name, from string) (Source, error)
	// KeepTypes makes None, floats, lists and dicts that are printed as a whole YAML value arrive unchanged. It is
	// for templates that handle events, where such values carry no mark of their own.
	KeepTypes bool
	// AllowUndefined makes what is not defined empty, and no fault.
	AllowUndefined bool
}

// Source is a template that another one names.
type Source struct {
	Name, Text string
	// Vars take the place of Env.Vars of the same names, unless the template is given its importer's context.
	Vars map[string]any
}

// Syntax holds Jinja's options for white space.
type Syntax struct {
	// TrimBlocks drops the line break after a tag or a comment.
	TrimBlocks bool
	// LstripBlocks drops the indentation before a tag or a comment.
	LstripBlocks bool
	// KeepTrailingNewline keeps the last line break of a template that is included or imported.
	KeepTrailingNewline bool
}

// Template is a compiled template. It is safe for concurrent use.
type Template struct {
	name        string
	body        statement
	blocks      map[string]*block
	uses        []Use
	syntax      Syntax
	lastNewline bool
	// evaluations has the *evaluation that no render is using.
	evaluations sync.Pool
}

// Output is a rendered template.
type Output struct {
	// Text is a string or a *value.Text.
	Text    any
	origins []origin
	// breaks are the offsets of the text's line breaks, once Line has needed them.
	breaks []int
}

// origin says that the output from an offset on came from a line of the template.
type origin struct {
	offset, line int
	literal      bool
}

// Line returns the template's line that wrote the output at an offset.
func (o *Output) Line(offset int) int {
	i := sort.Search(len(o.origins), func(i int) bool { return o.origins[i].offset > offset })
	if i == 0 {
		return 1
	}
	from, text := o.origins[i-1], value.Str(o.Text)
	if !from.literal {
		return from.line
	}
	const near = 256
	if offset-from.offset < near {
		return from.line + strings.Count(text[from.offset:min(offset, len(text))], "\n")
	}
	if o.breaks == nil {
		o.breaks = make([]int, 0, strings.Count(text, "\n"))
		for at, c := range []byte(text) {
			if c == '\n' {
				o.breaks = append(o.breaks, at)
			}
		}
	}
	return from.line + sort.SearchInts(o.breaks, offset) - sort.SearchInts(o.breaks, from.offset)
}

type cacheKey struct {
	name, text string
	syntax     Syntax
}

// maxCached bounds the bytes of source whose compiled form is kept.
const maxCached = 16 << 20

var cache struct {
	sync.Mutex
	templates map[cacheKey]*Template
	bytes     int
}

// Compile returns the template for a text. The name appears in errors and is given to Env.Load.
func Compile(name, text string) (*Template, error) { return Syntax{}.Compile(name, text) }

// Compile returns the template for a text. The options hold for what it imports too.
func (syntax Syntax) Compile(name, text string) (_ *Template, err error) {
	key := cacheKey{name, text, syntax}
	cache.Lock()
	t := cache.templates[key]
	cache.Unlock()
	if t != nil {
		return t, nil
	}
	lastNewline := strings.HasSuffix(text, "\n")
	if !syntax.KeepTrailingNewline {
		text = strings.TrimSuffix(text, "\n")
	}
	p := &parser{lexer: lexer{Syntax: syntax, text: text, line: 1, atLineStart: true}, file: name}
	defer rescue(&err, func() (string, int) { return name, p.errorLine() })
	t = &Template{name: name, body: p.template(), syntax: syntax, lastNewline: lastNewline}
	t.blocks, t.uses = p.blocks, p.uses
	cache.Lock()
	defer cache.Unlock()
	cache.bytes += len(text) + 256
	if cache.templates == nil || cache.bytes > maxCached {
		cache.templates, cache.bytes = map[cacheKey]*Template{}, len(text)
	}
	cache.templates[key] = t
	return t, nil
}

// Render runs the template. The output ends in a line break if the source did.
func (t *Template) Render(ctx context.Context, env *Env) (_ Output, err error) {
	r := &run{ctx: ctx, env: env, library: standard(), syntax: t.syntax, file: t.name}
	r.out, r.top = &r.main, &r.main
	defer rescue(&err, func() (string, int) { return r.file, r.line })
	r.execute(t, &scope{})
	if t.lastNewline {
		r.main.WriteString("\n")
	}
	r.releaseEvaluations()
	return Output{Text: r.main.Value(), origins: r.origins}, nil
}

// Filter applies one of the filters that templates have, for a function that does the same.
func Filter(ctx context.Context, name string, v any, args ...any) (result any, err error) {
	defer rescue(&err, nil)
	r := &run{ctx: ctx, env: &Env{}, library: standard()}
	return applyFilter(name, v, &call{run: r, args: args}), nil
}

type failure struct{ err error }

func fail(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(failure{err})
	}
	return v
}

func rescue(err *error, place func() (string, int)) {
	caught := recover()
	if caught == nil {
		return
	}
	f, ok := caught.(failure)
	if !ok {
		f.err = fmt.Errorf("the template engine failed: %w", panics.Report(caught))
	}
	*err = f.err
	if place != nil {
		file, line := place()
		*err = &source.Error{File: file, Line: line, Err: f.err}
	}
}
