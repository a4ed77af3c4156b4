package simulation

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/orchestrate"
)

// statedReturn is how a test has some calls answered. The nil one is a success at once.
type statedReturn struct {
	returnKeys
	line int
	// hasValue tells a stated None from no statement.
	hasValue bool
	uses     int
}

type returnKeys struct {
	// These choose the calls.
	Step  string      `arg:"step"`
	Fun   string      `arg:"fun"`
	ID    string      `arg:"id"`
	Arg   []any       `arg:"arg"`
	Kwarg *value.Dict `arg:"kwarg"`
	Times *int        `arg:"times"`
	// These are the answer.
	After   time.Duration `arg:"after"`
	Return  any           `arg:"return"`
	Changes *value.Dict   `arg:"changes"`
	Fail    bool          `arg:"fail"`
	Skip    bool          `arg:"skip"`
	Lost    bool          `arg:"lost"`
}

func (r *reader) statedReturn(written any) (*statedReturn, error) {
	keys, err := bind[returnKeys](r, "a return", written)
	if err != nil {
		return nil, err
	}
	s := &statedReturn{returnKeys: keys, line: r.line, hasValue: written.(*value.Dict).Has("return")}
	switch answers := s.hasValue || s.Changes != nil || s.Fail; {
	case s.Times != nil && *s.Times < 1:
		return nil, errors.New("times is below 1")
	case s.After >= century:
		return nil, errors.New("after is a century or more")
	case s.hasValue && s.Changes != nil:
		return nil, errors.New("a return has either return or, for states, changes")
	case s.Skip && (answers || s.Lost), s.Lost && answers:
		return nil, errors.New("skip and lost go with no other answer")
	}
	return s, nil
}

// asked is a call that needs an answer.
type asked struct {
	// step has the id and the address of the step that makes it, and is nil for a template.
	step []string
	// minion is "" on the master.
	minion string
	call   wire.Call
	// isState is set for a state on the master.
	isState bool
	// nests is set for a call that begins a nested run. A return that names no step and no function leaves that to run.
	nests bool
}

func (s *statedReturn) matches(a asked) bool {
	switch {
	case s.Times != nil && s.uses >= *s.Times, s.Step != "" && !slices.Contains(a.step, s.Step):
		return false
	case s.ID != "" && (a.minion == "" || !glob.Match(s.ID, a.minion)):
		return false
	case s.Skip && a.isState, s.Skip && a.call.Fun == orchestrate.StatedGuards:
	case s.Skip:
		return false
	case s.Fun == "": // what a step does beside its work, and what a template calls, is answered only by name
		if a.step == nil || a.nests && s.Step == "" || a.call.Fun == orchestrate.StatedGuards || a.call.Fun == orchestrate.StatedCheck {
			return false
		}
	}
	args := a.call.Arguments()
	return (s.Fun == "" || glob.Match(s.Fun, a.call.Fun)) &&
		(s.Arg == nil || differences("", value.NewList(args.Positional...), value.NewList(s.Arg...)) == nil) &&
		(s.Kwarg == nil || differences("", args.Keywords.Clone(), s.Kwarg) == nil)
}

// stated returns the first of the test's returns that matches a call, or nil, and counts its use.
func (p *player) stated(a asked) *statedReturn {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.returns, func(s *statedReturn) bool { return s.matches(a) })
	if i < 0 {
		return nil
	}
	p.returns[i].uses++
	return p.returns[i]
}

// forTemplate is stated for a call that a template or a slot makes. The player may be nil.
func (p *player) forTemplate(call wire.Call) *statedReturn {
	if p == nil {
		return nil
	}
	return p.stated(asked{call: call})
}

// delay returns the time of an answer.
func (s *statedReturn) delay() int64 {
	if s == nil {
		return 0
	}
	return s.After.Microseconds()
}

// result returns what a function gives. Unless the test states a value, that is a given one, or the result of one state.
func (s *statedReturn) result(call wire.Call, otherwise any) (any, error) {
	s = cmp.Or(s, &statedReturn{})
	result, code := otherwise, 0
	if s.Fail {
		code = 1
	}
	switch {
	case s.hasValue:
		result = s.Return
	case record.Outputter(call.Fun) == "highstate":
		state := s.stateResult()
		if call.Kwargs.Get("test") == true && state.Changed() && !s.Fail {
			state.Status = requisite.WouldChange
		}
		entry := state.Dict()
		entry.Set("__id__", "stated")
		result = value.NewDict("test_|-stated_|-stated_|-nop", entry)
	case s.Fail:
		result = false
	}
	return fn.WithCode(result, code)
}

// stateResult returns the answer as a state's. It is nil if the return is.
func (s *statedReturn) stateResult() *requisite.Result {
	switch {
	case s == nil:
		return nil
	case s.Skip:
		return &requisite.Result{
			Status: requisite.Skipped, Comment: value.Box{V: "Not run, because of its guards."}, Extra: value.NewDict("skip_watch", true),
		}
	case s.Fail || s.Lost:
		return &requisite.Result{Status: requisite.Failed, Comment: value.Box{V: "It fails, as the test states."}, Changes: s.Changes.DeepCopy()}
	}
	return &requisite.Result{Status: requisite.Succeeded, Comment: value.Box{V: "It succeeds, as the test states."}, Changes: s.Changes.DeepCopy()}
}

// verdict returns the answer to a job.
func (s *statedReturn) verdict(jid, minion string, call wire.Call) *wire.Return {
	ret := wire.ReturnOf(jid, fn.Conclude(s.result(call, true)))
	if s != nil && s.Lost && minion == "" {
		ret = wire.NoReturn(jid, wire.Interrupted, "The job was interrupted, as the test states.")
	} else if s != nil && s.Lost {
		ret = wire.Unanswered(jid, wire.Lost, "The job is lost, as the test states.")
	} else if report, _ := ret.Value.V.(*value.Dict); minion != "" && (report.Get("result") == false || report.Get("success") == false) {
		ret.Code = max(ret.Code, 1) // as a minion judges it
	}
	ret.Minion = minion
	return ret
}
