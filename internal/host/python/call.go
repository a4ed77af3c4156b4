package python

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"weak"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/slots"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
)

// Scope is what a call sees.
type Scope struct {
	// Session is nil for a call whose __context__ is its own.
	Session *Session
	// Test is __opts__["test"].
	Test bool
	// Globals are further variables, such as __env__.
	Globals *value.Dict
	// Umask, unless it is empty, is that of the call, in octal.
	Umask string
	// Data returns "grains", "pillar" or "opts", when a module first reads it. A dict that a process already has is
	// not sent again, so it must not change.
	Data func(ctx context.Context, name string) (*value.Dict, error)
	// Builtin returns the functions of a kind that are written in Go, or nil. The kind "host" serves the salt package.
	Builtin func(kind string) *Table
}

// Table is functions that Python can call.
type Table struct {
	Has   func(name string) bool
	Names func() []string
	Call  func(ctx context.Context, name string, args fn.Args) (any, error)
}

// TableOf returns a table whose functions are called by way of call.
func TableOf[E any](table fn.Table[E], call func(context.Context, *fn.Func[E], fn.Args) (any, error)) *Table {
	return &Table{
		Has: func(name string) bool { return table[name] != nil }, Names: table.Names,
		Call: func(ctx context.Context, name string, args fn.Args) (any, error) {
			f, err := table.Find(name)
			if err != nil {
				return nil, err
			}
			return call(ctx, f, args)
		},
	}
}

// waiting is a process that waits for the answer to a question. A call that is made for that answer runs inside it,
// and so shares its __context__.
type waiting struct {
	process chan *process
	session *Session
}

// waitingIn is the key of a context's *waiting.
type waitingIn struct{ *library }

func (l *library) call(ctx context.Context, scope *Scope, request ...any) (any, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if outer, ok := ctx.Value(waitingIn{l}).(*waiting); ok {
		select {
		case p := <-outer.process:
			defer func() { outer.process <- p }()
			if !p.broken {
				result, _, err := p.converse(ctx, scope, scope.Session == outer.session, request)
				return result, err
			}
		default:
		}
	}
	ctx, release, err := slots.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	p := l.take(scope.Session)
	if p == nil {
		if p, err = start(l); err != nil {
			return nil, err
		}
	}
	defer l.put(p)
	result, keeps, err := p.converse(ctx, scope, scope.Session != nil && p.owner.Value() == scope.Session, request)
	p.owner = (weak.Pointer[Session]{})
	if keeps && scope.Session != nil {
		p.owner = weak.Make(scope.Session)
		if scope.Session.Steady && l == l.runtime.current.Load() {
			scope.Session.library.Store(l)
		}
	}
	return result, err
}

// converse makes one call and answers its questions. It also reports whether the call left anything in __context__.
func (p *process) converse(ctx context.Context, scope *Scope, resumes bool, request value.Tuple) (result any, keeps bool, err error) {
	stop, concluded := context.AfterFunc(ctx, p.kill), false
	defer func() { p.broken = !stop() || !concluded || p.broken }()
	if err = p.send("request", resumes, scope.Test, scope.Globals, scope.Umask, request); errors.Is(err, errUnsendable) {
		concluded = true
		return nil, resumes, err
	}
	for err == nil {
		var m message
		if m, err = p.receive(); err != nil {
			break
		}
		switch m.text(0) {
		case "done":
			concluded = true
			result, err = fn.WithCode(m.at(2), m.number(3))
			return result, m.at(1) == true, err
		case "failed":
			concluded, err = true, errors.New(p.library.treeNames(m.text(2)))
			if m.text(3) != "" {
				err = &source.Error{File: p.library.treeNames(m.text(3)), Line: m.number(4), Err: err}
			}
			return nil, m.at(1) == true, err
		case "log":
			p.library.runtime.log.Log(ctx, slog.Level(m.number(1)), p.library.treeNames(m.text(2)))
		default:
			err = p.reply(ctx, scope, m)
		}
	}
	if ctx.Err() != nil {
		return nil, false, context.Cause(ctx)
	}
	return nil, false, p.abandon(err)
}

func (p *process) reply(ctx context.Context, scope *Scope, question message) error {
	w := &waiting{process: make(chan *process, 1), session: scope.Session}
	w.process <- p
	answer, refusal := p.answer(context.WithValue(ctx, waitingIn{p.library}, w), scope, question)
	<-w.process
	if p.broken {
		return errors.New("a call inside this one ended it")
	}
	if refusal == nil {
		refusal = p.send("answer", answer)
		if !errors.Is(refusal, errUnsendable) {
			return refusal
		}
	}
	return p.send("refusal", refusal.Error())
}

func (p *process) answer(ctx context.Context, scope *Scope, question message) (any, error) {
	kind, name := question.text(1), question.text(2)
	if question.text(0) == "data" {
		data, err := scope.Data(ctx, kind)
		if err != nil || data != nil && data == p.sent[kind] {
			return nil, err
		}
		p.sent[kind] = data
		return value.From(data), nil
	}
	builtin := scope.Builtin(kind)
	switch question.text(0) {
	case "find":
		return p.library.locate(ctx, scope, builtin, kind, name), nil
	case "find_in_salt":
		return p.library.locateInSalt(ctx, scope, builtin, kind, name), nil
	case "names":
		var names []string
		if builtin != nil {
			names = builtin.Names()
		}
		for _, f := range functionsOf(ctx, scope, slices.Concat(p.library.of(kind), p.library.saltModules(kind, nil))) {
			names = append(names, f.Name)
		}
		slices.Sort(names)
		return value.Strings(slices.Compact(names)), nil
	}
	if builtin == nil {
		return nil, fmt.Errorf("%s is out of reach: only a state can call states, and only the master runners and clients", name)
	}
	keywords, _ := question.at(4).(*value.Dict)
	return fn.Tolerate(builtin.Call(ctx, name, fn.Args{Positional: question.list(3), Keywords: keywords}))
}

// locate returns a Python function's module, True for a built-in one, or why there is neither.
func (l *library) locate(ctx context.Context, scope *Scope, builtin *Table, kind, name string) any {
	f := l.override(ctx, scope, kind, name)
	if f == nil && builtin != nil && builtin.Has(name) {
		return true
	} else if f == nil {
		var err error
		if f, err = l.findAny(ctx, scope, kind, name); err != nil {
			return err.Error()
		}
	}
	return f.module.place()
}
