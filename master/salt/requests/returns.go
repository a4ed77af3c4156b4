package requests

import (
	"context"
	"errors"
	"slices"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/intake"
)

// returns commits one return, or a list of them.
func (s *Service) returns(ctx context.Context, r *request) (any, error) {
	loads := returnsIn(r.load)
	var sent intake.Request
	// A job of the master's takes one return from a minion, so only a minion's own jobs can be stored twice.
	if slices.ContainsFunc(loads, isOwnJob) {
		var err error
		if sent, err = r.resendable(); err != nil {
			return nil, err
		}
	}
	for _, item := range loads {
		load, _ := item.(*value.Dict)
		if err := r.checkReturn(load); err != nil {
			s.refuse(r, err)
			continue
		}
		ret := returnOf(load)
		switch {
		case isOwnJob(load):
			ret.JID = ""
			sent.Items = append(sent.Items, wire.Item{Return: ret, Report: reportOf(load)})
		case s.services.Answered == nil || !s.services.Answered(r.caller, ret.JID, load):
			sent.Items = append(sent.Items, wire.Item{Return: ret})
		}
	}
	return true, s.commit(ctx, r, sent)
}

func returnsIn(load *value.Dict) []any {
	if loads, isList := value.Items(load.Get("load")); isList {
		return loads
	}
	return []any{load}
}

// isJobsReturn reports whether a request has only returns of the master's jobs, which can be committed any number of times.
func isJobsReturn(load *value.Dict) bool {
	return load.Str("cmd") == "_return" && !slices.ContainsFunc(returnsIn(load), isOwnJob)
}

func (r *request) checkReturn(load *value.Dict) error {
	switch {
	case !load.Has("jid") || !load.Has("return"):
		return errors.New(`a return lacks "jid" or "return"`)
	case load.Has("resource_id"):
		return errors.New("a minion's resources are not supported")
	}
	return r.checkID(load)
}

// isOwnJob reports whether a return is that of salt-call, of startup_states or of the minion's schedule.
func isOwnJob(item any) bool {
	load, _ := item.(*value.Dict)
	jid := load.Str("jid")
	return jid == "req" || jid == "nocache" || load.Has("schedule")
}

func returnOf(load *value.Dict) *wire.Return {
	ret := &wire.Return{JID: load.Str("jid"), Verdict: wire.Returned, Value: value.Box{V: load.Get("return")}, Code: exitCode(load.Get("retcode"))}
	if ret.Code == 0 && load.Get("success") == false {
		ret.Code = 1
	}
	// A minion names this format when it puts an error's message in place of the result.
	_, isText := ret.Value.V.(string)
	ret.Raised = ret.Code != 0 && isText && load.Str("out") == "nested"
	return ret
}

// exitCode returns a retcode, or the first that is not 0 if a job had several functions.
func exitCode(retcode any) int {
	codes, _ := value.Items(retcode)
	switch retcode := retcode.(type) {
	case int64:
		return int(retcode)
	case *value.Dict:
		codes = nil
		for _, code := range retcode.All() {
			codes = append(codes, code)
		}
	}
	for _, code := range codes {
		if code, _ := code.(int64); code != 0 {
			return int(code)
		}
	}
	return 0
}

func reportOf(load *value.Dict) *wire.Report {
	given, isList := value.Items(load.Get("fun_args"))
	if !isList {
		given, _ = value.Items(load.Get("arg"))
	}
	args := fn.Args{Keywords: value.NewDict()}
	for _, arg := range given {
		if keywords, _ := arg.(*value.Dict); keywords.Has("__kwarg__") {
			args.Keywords.Update(keywords)
		} else {
			args.Positional = append(args.Positional, arg)
		}
	}
	args.Keywords.Delete("__kwarg__")
	return &wire.Report{Call: wire.CallOf(load.Str("fun"), args), Schedule: load.Str("schedule"), Metadata: load.Dict("metadata")}
}
