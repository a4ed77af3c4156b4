// Package fn declares typed functions and binds callers' arguments to them.
//
// A function's arguments are a struct whose fields, in order, are its positional parameters:
//
//	type restartArgs struct {
//		Name    string        `arg:"name,required" doc:"Service to restart."`
//		Timeout time.Duration `arg:"timeout" default:"30s" doc:"How long to wait."`
//	}
//
// After the name, an arg tag may have "required", and "keyword" for a parameter that is never positional. The name "*"
// on a []any takes the remaining positional arguments, and "**" on a *value.Dict the remaining keywords. An embedded
// struct adds its fields in place. A blank field `_ fn.Lacks arg:"a,b"` names arguments that Salt honours and Natron
// lacks, which are errors; `_ fn.Ignores` names those that are accepted and have no effect.
//
// Field types are string, bool, int, int64, float64, time.Duration, []string, []any, *value.Dict, any, a type whose
// pointer is a Setter, or a pointer to one of those, which stays nil unless a value is given. A string drops the marks
// of its text: what is passed on, stored or printed belongs in a Text or an any.
package fn

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/panics"
)

// Args are the arguments of one call. Either part may be nil.
type Args struct {
	Positional []any
	Keywords   *value.Dict
	// Warn, if set, turns a keyword that the function does not know from an error into a warning.
	Warn func(message string)
}

// Call returns positional arguments.
func Call(positional ...any) Args {
	return Args{Positional: value.From(positional).(*value.List).Items}
}

// With returns the arguments with more keywords, given as alternating names and values.
func (a Args) With(pairs ...any) Args {
	a.Keywords = a.Keywords.Clone()
	a.Keywords.Update(value.NewDict(pairs...))
	return a
}

// Trait is something that callers may rely on about a function.
type Trait uint8

// The traits.
const (
	// ReadOnly functions change nothing.
	ReadOnly Trait = 1 << iota
	// Repeatable functions may be run again after a crash cut them off. ReadOnly implies it.
	Repeatable
	// Reveals marks a function whose caller asks for pillar, and so is shown secrets.
	Reveals
	// Atomic marks a runner that never blocks and whose only effects are records. It runs inside the commit that
	// records its call and its completion.
	Atomic
	// InDaemon marks an execution function that salt-call hands to the running minion, if there is one.
	InDaemon
	// Everywhere marks a runner that updates what a master keeps on its own machine. The others of a cluster repeat it.
	Everywhere
	// Pure marks an execution function whose result follows from its arguments, the configuration, grains and pillar. It
	// calls volatile.Note whenever it reads anything else. What templates make of such results is used again.
	Pure
)

// Func is a function whose implementation is given an E.
type Func[E any] struct {
	Name, Doc string
	params    func() []Param
	traits    Trait
	bind      func(Args) (any, error)
	call      func(context.Context, E, any) (any, error)
}

// New declares a function. Every command pays for every declaration when it starts, so A is not looked at before the
// function is used: Params panics if it is not a valid argument struct.
func New[E, A, R any](name, doc string, f func(context.Context, E, A) (R, error), traits ...Trait) *Func[E] {
	declared := &Func[E]{Name: name, Doc: doc, params: Params[A]}
	declared.bind = func(args Args) (any, error) { return Bind[A](args) }
	declared.call = func(ctx context.Context, env E, args any) (any, error) { return f(ctx, env, args.(A)) }
	for _, trait := range traits {
		declared.traits |= trait
	}
	return declared
}

// Dynamic declares a function that binds its own arguments, such as one written in Python. Its params only
// describe it.
func Dynamic[E any](name, doc string, f func(context.Context, E, Args) (any, error), params ...Param) *Func[E] {
	return &Func[E]{
		Name: name, Doc: doc, params: func() []Param { return params },
		bind: func(args Args) (any, error) { return args, nil },
		call: func(ctx context.Context, env E, args any) (any, error) { return f(ctx, env, args.(Args)) },
	}
}

// Params returns the function's parameters. The caller does not change them.
func (f *Func[E]) Params() []Param { return f.params() }

// Is reports whether the function has a trait.
func (f *Func[E]) Is(trait Trait) bool {
	return f.traits&trait != 0 || trait == Repeatable && f.traits&ReadOnly != 0
}

// Alias returns the same function under another name.
func (f *Func[E]) Alias(name string) *Func[E] {
	alias := *f
	alias.Name = name
	return &alias
}

// Check binds the arguments and calls nothing.
func (f *Func[E]) Check(args Args) error {
	if _, err := f.bind(args); err != nil {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	return nil
}

// Call binds the arguments and calls the function. A panic in it fails this call alone.
func (f *Func[E]) Call(ctx context.Context, env E, args Args) (result any, err error) {
	if result, err = f.bindAndCall(ctx, env, args); err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, scrub(err, args))
	}
	return result, nil
}

func (f *Func[E]) bindAndCall(ctx context.Context, env E, args Args) (_ any, err error) {
	defer panics.Recover(&err)
	if ctx, err = descend(ctx); err != nil {
		return nil, err
	}
	bound, err := f.bind(args)
	if err != nil {
		return nil, err
	}
	result, err := f.call(ctx, env, bound)
	if err != nil {
		return nil, err
	}
	return value.From(result), nil
}

// scrubbed is an error with another message.
type scrubbed struct {
	error
	message string
}

func (s scrubbed) Error() string { return s.message }
func (s scrubbed) Unwrap() error { return s.error }

// scrub masks the secrets of a call in its error, which may quote an argument that was bound without its marks.
func scrub(err error, args Args) error {
	if given := (value.Tuple{value.Tuple(args.Positional), args.Keywords}); value.Marks(given)&value.Secret != 0 {
		return scrubbed{err, value.Scrub(err.Error(), given)}
	}
	return err
}

// Table holds functions by name.
type Table[E any] map[string]*Func[E]

// NewTable returns a table of the given groups. It panics if a name is used twice.
func NewTable[E any](groups ...[]*Func[E]) Table[E] {
	table := Table[E]{}
	for _, f := range slices.Concat(groups...) {
		if table[f.Name] != nil {
			panic("fn: " + f.Name + " is declared twice")
		}
		table[f.Name] = f
	}
	return table
}

// Names returns the functions' names in order.
func (t Table[E]) Names() []string { return slices.Sorted(maps.Keys(t)) }

// ErrUnknown is wrapped by the error for a function that does not exist.
var ErrUnknown = errors.New("is not available.")

// Unknown returns the error for a name that does not exist, with the nearest of those that do. It begins with Salt's
// words, which tools look for.
func Unknown(name string, known []string) error {
	hint := strings.Replace(source.Suggest(name, known), "; did", " Did", 1)
	return fmt.Errorf("'%s' %w%s", name, ErrUnknown, hint)
}

// Find returns the function of a name, or an error that suggests a spelling.
func (t Table[E]) Find(name string) (*Func[E], error) {
	if f := t[name]; f != nil {
		return f, nil
	}
	return nil, Unknown(name, t.Names())
}

// Signature returns the function's name and parameters, as in "cmd.run(cmd, cwd=, *args)".
func (f *Func[E]) Signature() string {
	words := make([]string, len(f.Params()))
	for i, p := range f.Params() {
		switch words[i] = p.Name; {
		case p.Name == "*":
			words[i] = "*args"
		case p.Name == "**":
			words[i] = "**kwargs"
		case !p.Required:
			words[i] += "=" + p.Default
		}
	}
	return f.Name + "(" + strings.Join(words, ", ") + ")"
}

// Exit is the error of a function that has a result to show although it failed, like a command that exits with 3.
type Exit struct {
	Code   int
	Result any
}

func (e *Exit) Error() string {
	return fmt.Sprintf("exit code %d: %s", e.Code, value.Str(value.Mask(e.Result)))
}

// WithCode returns a result, and with a code other than 0 makes it a failure.
func WithCode(result any, code int) (any, error) {
	if code == 0 {
		return result, nil
	}
	return nil, &Exit{Code: code, Result: value.From(result)}
}

// Outcome is what a caller learns from a call.
type Outcome struct {
	// Result is the function's result, or the message if it has none.
	Result any
	Code   int
	// Raised is true if the function gave no result.
	Raised bool
}

// Conclude turns what Call returned into an outcome.
func Conclude(result any, err error) Outcome {
	var exit *Exit
	switch {
	case err == nil:
		return Outcome{Result: result}
	case errors.As(err, &exit):
		return Outcome{Result: exit.Result, Code: exit.Code}
	}
	return Outcome{Result: err.Error(), Code: 1, Raised: true}
}

// Tolerate returns the result of a call even if its exit code is not 0, as templates and other functions see it.
func Tolerate(result any, err error) (any, error) {
	if outcome := Conclude(result, err); !outcome.Raised {
		return outcome.Result, nil
	}
	return nil, err
}
