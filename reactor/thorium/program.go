package thorium

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/pyre"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/internal/tree/top"
)

// program is a compiled tree.
type program struct {
	plan requisite.Plan
	// patterns are those of every state that reads events.
	patterns []pattern
	// timed is set if a state's result depends on the clock.
	timed bool
}

// pattern matches tags as Salt's Thorium does: as a glob, or else as a regular expression for the whole tag.
type pattern struct {
	text   string
	regexp *pyre.Regexp
}

func patternOf(text string) pattern {
	p := pattern{text: text}
	if strings.ContainsAny(text, `.+()|\^$[{`) {
		p.regexp, _ = pyre.Compile("(?:"+text+`)\Z`, 0) // many a glob is no regular expression
	}
	return p
}

func (p *pattern) SetArg(e value.Entry) error {
	text, err := fn.Convert[string](e.Value)
	*p = patternOf(text)
	return err
}

func (p pattern) matches(tag string) (bool, error) {
	if matched := glob.Match(p.text, tag); matched || p.regexp == nil {
		return matched, nil
	}
	return p.regexp.Matches(tag)
}

// concerns reports whether a state may read an event. One that cannot be judged in time is left to that state, which
// then fails.
func (p *program) concerns(tag string) bool {
	if tag == "" {
		return false
	}
	matched, err := pyre.Any(p.patterns, func(p pattern) (bool, error) { return p.matches(tag) })
	return matched || err != nil
}

func (e *Engine) load(ctx context.Context) (*program, error) {
	renderer := e.Renderer(ctx)
	tops, err := top.States(ctx, renderer, top.Options{File: e.Top, Strategy: "merge", DefaultTop: "base"}, e.Env)
	if err != nil {
		return nil, err
	}
	selected, err := tops.Select(e.Self, e.Env)
	if err != nil {
		return nil, err
	}
	if len(selected) == 0 {
		return nil, fmt.Errorf("no %s in thorium_roots gives %s anything", e.Top, e.Self.ID)
	}
	chunks, err := sls.Compile(ctx, renderer, sls.Request{Top: selected})
	if err != nil {
		return nil, err
	}
	return newProgram(chunks)
}

func newProgram(chunks []sls.Chunk) (*program, error) {
	plan, faults := requisite.Build(chunks, false)
	p := &program{plan: plan}
	for i := range plan {
		step := &plan[i]
		f, err := Functions().Find(step.Chunk.Function())
		switch {
		case step.Fault != "":
			err = errors.New(step.Fault)
		case step.Role != requisite.Ordinary:
			err = errors.New("prereq and listen have no meaning in Thorium")
		case err == nil:
			err = f.Check(fn.Args{Keywords: step.Chunk.Args})
		}
		if err != nil {
			faults = errors.Join(faults, step.Chunk.Origin.Errorf("%w", err))
		}
		switch function := step.Chunk.Function(); {
		case function == "timer.hold" || function == "key.timeout":
			p.timed = true
		case function == "status.reg":
			p.patterns = append(p.patterns, patternOf(statusTags))
		case function == "check.event":
			p.patterns = append(p.patterns, patternOf(step.Chunk.Args.Str("name")))
		case step.Chunk.State == "reg" && step.Chunk.Args.Has("match"):
			p.patterns = append(p.patterns, patternOf(step.Chunk.Args.Str("match")))
		}
	}
	return p, faults
}
