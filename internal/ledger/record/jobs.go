package record

import (
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

var jobKinds = []func() Body{kind[Job], kind[Return], kind[JobEnd], kind[JobWait], kind[JobHold], kind[JobSent], kind[JobCancel]}

// Job is the decision to run a function.
type Job struct {
	JID  string    `cbor:"1,keyasint"`
	Spec wire.Spec `cbor:"2,keyasint"`
	// Minions are the resolved targets, in the order of their turns. A job on the master has the one target "".
	Minions []string `cbor:"3,keyasint"`
	// AtOnce is how many of them have their turn at a time.
	AtOnce int `cbor:"4,keyasint"`
	// Owner is who waits for the job's end inside the master.
	Owner Owner `cbor:"5,keyasint,omitzero"`
	// Unknown are the ids of a list that have no accepted key.
	Unknown []string `cbor:"6,keyasint,omitempty"`
}

// Owner is the step of a run, or the reaction, that started a job.
type Owner struct {
	Run      string `cbor:"1,keyasint,omitempty"`
	Step     int    `cbor:"2,keyasint,omitempty"`
	Reaction uint64 `cbor:"3,keyasint,omitempty"`
	// Rule is the reaction's rule, and Key the value of that rule's key.
	Rule string `cbor:"4,keyasint,omitempty"`
	Key  string `cbor:"5,keyasint,omitempty"`
}

// Return is a verdict. It repeats the job's call, so that its event can be read without the job.
type Return struct {
	Return wire.Return `cbor:"1,keyasint"`
	Where  wire.Kind   `cbor:"2,keyasint"`
	Call   wire.Call   `cbor:"3,keyasint"`
	User   string      `cbor:"4,keyasint,omitempty"`
	// Extra holds further keys of the event, such as "schedule".
	Extra *value.Dict `cbor:"5,keyasint,omitempty"`
	// References stand for parts of the value, if that is a run's result.
	References []Reference `cbor:"6,keyasint,omitempty"`
}

// JobEnd says that every target of a job has a verdict.
type JobEnd struct {
	JID   string    `cbor:"1,keyasint"`
	Where wire.Kind `cbor:"2,keyasint"`
	// Missing holds the verdicts other than "returned", by minion.
	Missing map[string]wire.Verdict `cbor:"3,keyasint,omitempty"`
	Owner   Owner                   `cbor:"4,keyasint,omitzero"`
}

// JobWait says that a job on the master waits for a slot, or that it no longer does and is about to begin.
type JobWait struct {
	JID     string `cbor:"1,keyasint"`
	Waiting bool   `cbor:"2,keyasint,omitempty"`
}

func (*JobWait) Kind() string { return "job.wait" }

// JobSent says that some of Salt's minions may have a job, and so must not be sent it again.
type JobSent struct {
	JID     string   `cbor:"1,keyasint"`
	Minions []string `cbor:"2,keyasint"`
}

func (*JobSent) Kind() string { return "job.sent" }

// JobHold stops a batch from giving further minions their turn, or lets it go on.
type JobHold struct {
	JID  string `cbor:"1,keyasint"`
	Held bool   `cbor:"2,keyasint,omitempty"`
}

// JobCancel says that a rule has cancelled a live job of one of its reactions, or the run that the job has begun.
type JobCancel struct {
	JID string `cbor:"1,keyasint"`
}

func (*JobCancel) Kind() string { return "job.cancel" }

func (*JobHold) Kind() string { return "job.hold" }
func (*Job) Kind() string     { return "job" }
func (*Return) Kind() string  { return "return" }
func (*JobEnd) Kind() string  { return "job.end" }

var tagPrefixes = map[wire.Kind]string{wire.Local: "salt/job/", wire.Runner: "salt/run/", wire.Wheel: "salt/wheel/"}

func jobTag(where wire.Kind, jid, rest string) string {
	if prefix := tagPrefixes[where]; prefix != "" {
		return prefix + jid + rest
	}
	return ""
}

// Arguments lists a call's arguments as Salt's events do, with the keywords as a last dict.
func Arguments(call wire.Call, flagKeywords bool) *value.List {
	args := call.Arguments()
	list := value.NewList(append([]any{}, args.Positional...)...)
	if keywords := args.Keywords.Clone(); keywords.Len() > 0 {
		if flagKeywords {
			keywords.Set("__kwarg__", true)
		}
		list.Items = append(list.Items, keywords)
	}
	return list
}

func (j *Job) Tag() string { return jobTag(j.Spec.Kind, j.JID, "/new") }

func (j *Job) Data(*Record) *value.Dict {
	s := &j.Spec
	if s.Kind != wire.Local {
		return value.NewDict("fun", string(s.Kind)+"."+s.Call.Fun, "jid", j.JID, "user", s.User, "fun_args", Arguments(s.Call, false))
	}
	return value.NewDict("jid", j.JID, "tgt_type", s.TargetType, "tgt", s.Target.V, "user", s.User, "fun", s.Call.Fun,
		"arg", Arguments(s.Call, true), "minions", j.Minions, "missing", value.Strings(j.Unknown))
}

func (r *Return) Tag() string {
	switch {
	case r.Where != wire.Local:
		return jobTag(r.Where, r.Return.JID, "/ret")
	case r.Return.Verdict == wire.Expired || r.Return.Verdict == wire.Lost:
		return "" // the minion did not answer, and the job's end says so
	}
	return jobTag(r.Where, r.Return.JID, "/ret/"+r.Return.Minion)
}

func (r *Return) Data(*Record) *value.Dict {
	ret := r.Return.ForReaders(r.Call)
	if r.Where != wire.Local {
		return value.NewDict("fun", string(r.Where)+"."+r.Call.Fun, "jid", ret.JID, "user", r.User,
			"fun_args", Arguments(r.Call, false), "return", ret.Value.V, "success", ret.Code == 0)
	}
	data := value.NewDict("cmd", "_return", "id", ret.Minion, "success", ret.Code == 0, "return", ret.Value.V,
		"retcode", ret.Code, "jid", ret.JID, "fun", r.Call.Fun, "fun_args", Arguments(r.Call, false))
	if out := Outputter(r.Call.Fun); out != "" {
		data.Set("out", out)
	}
	data.Update(r.Extra)
	return data
}

// Outputter returns the format that Salt names beside a function's result, or "". Rules and dashboards know a state run by
// it.
func Outputter(function string) string {
	switch function {
	case "state.apply", "state.highstate", "state.single", "state.sls", "state.sls_id", "state.template_str", "state.test", "state.top",
		"state.template", "state.request", "state.run_request":
		return "highstate"
	}
	return ""
}

func (e *JobEnd) Tag() string {
	if e.Where != wire.Local {
		return ""
	}
	return "natron/job/" + e.JID + "/end"
}

func (e *JobEnd) Data(*Record) *value.Dict {
	missing := map[string]any{}
	for minion, verdict := range e.Missing {
		missing[minion] = string(verdict)
	}
	return value.NewDict("jid", e.JID, "missing", missing)
}
