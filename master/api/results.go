package api

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// retcodeHeader holds what the salt command would exit with, since Salt's answers have no place for that.
const retcodeHeader = "Natron-Retcode"

const (
	codeFailed  = 1
	codeNoMatch = 2
)

// outcome is what the commands of a request have come to.
type outcome struct {
	results []any
	code    int
}

func (o *outcome) add(result any, code int) {
	o.results, o.code = append(o.results, result), max(o.code, code)
}

func codeOf(ret wire.Return) int {
	if ret.Code != 0 {
		return codeFailed
	}
	return 0
}

func (x *exchange) welcome() error {
	return x.reply(http.StatusOK, value.NewDict("return", "Welcome", "clients", clientNames()))
}

// execute runs the authorised commands, one after the other.
func (x *exchange) execute() ([]any, error) {
	var o outcome
	for _, c := range x.commands {
		started, err := x.submit(c, false)
		switch {
		case err != nil:
		case started.JID == "":
			o.add(value.NewDict(), codeNoMatch)
		case c.spec.Kind != wire.Local:
			err = x.awaitMaster(c, started.JID, &o)
		case c.client.async:
			answer := value.NewDict("jid", started.JID, "minions", started.Minions)
			if started.Unknown != nil {
				answer.Set("missing", value.Strings(started.Unknown))
			}
			o.add(answer, min(len(started.Unknown), codeFailed))
		default:
			err = x.awaitMinions(c, started, &o)
		}
		if err != nil {
			return nil, err
		}
	}
	x.w.Header().Set(retcodeHeader, strconv.Itoa(o.code))
	return o.results, nil
}

func (x *exchange) runCommands() error {
	results, err := x.execute()
	if err != nil {
		return err
	}
	return x.reply(http.StatusOK, value.NewDict("return", results))
}

func (x *exchange) startJobs() error {
	results, err := x.execute()
	if err != nil {
		return err
	}
	links := value.NewList()
	for _, result := range results {
		if jid := result.(*value.Dict).Str("jid"); jid != "" {
			links.Items = append(links.Items, value.NewDict("href", x.config.RootPrefix+"/jobs/"+jid))
		}
	}
	return x.reply(http.StatusAccepted, value.NewDict("return", results, "_links", value.NewDict("jobs", links)))
}

// await calls f with each verdict of a job. If the wait is broken off, the error says how to find the job again.
func (x *exchange) await(jid string, limit time.Duration, f func(wire.Return)) error {
	ctx := x.r.Context()
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	err := x.client.Await(ctx, jid, func(ret wire.Return) error {
		f(ret)
		return nil
	})
	switch {
	case err == nil:
		return nil
	case errors.Is(err, context.DeadlineExceeded):
		return refuse(http.StatusGatewayTimeout, "the job has not ended in time, and goes on; see /jobs/%s", jid)
	case errors.Is(err, context.Canceled):
		err = errors.New("the master is stopping")
	}
	return refuse(http.StatusServiceUnavailable, "%v; the job is stored, see /jobs/%s", err, jid)
}

// awaitMinions gives every target once. A batch has an item for each, in the order of their verdicts.
func (x *exchange) awaitMinions(c *command, started wire.Started, o *outcome) error {
	all, code := value.NewDict(), 0
	take := func(ret wire.Return) {
		result := ret.Value.V
		if c.fullReturn {
			result = value.NewDict("ret", result, "retcode", ret.Code, "jid", ret.JID, "verdict", string(ret.Verdict))
		} else if ret.Verdict == wire.Expired || ret.Verdict == wire.Lost {
			result = false
		}
		all.Set(ret.Minion, result)
		code = max(code, codeOf(ret))
	}
	err := x.await(started.JID, 0, take)
	for _, id := range started.Unknown {
		ret := wire.Unanswered(started.JID, wire.Expired, "The job never started: no accepted key has this id.")
		ret.Minion = id
		take(*ret)
	}
	if c.client.name != "local_batch" {
		o.add(all, code)
		return err
	}
	for id, result := range all.All() {
		o.add(value.NewDict(id, result), code)
	}
	return err
}

func (x *exchange) awaitMaster(c *command, jid string, o *outcome) error {
	tag := "salt/run/" + jid
	if c.spec.Kind == wire.Wheel {
		tag = "salt/wheel/" + jid
	}
	if c.client.async {
		o.add(value.NewDict("tag", tag, "jid", jid), 0)
		return nil
	}
	return x.await(jid, c.wait, func(ret wire.Return) {
		answer := &record.Return{Return: ret, Where: c.spec.Kind, Call: c.spec.Call, User: c.spec.User}
		event := (&record.Record{Time: clock.Now().UnixMicro(), Body: answer}).Event()
		event.Data.Set("return", ret.Value.V) // the caller gets what readers of the event may not
		switch {
		case c.spec.Kind == wire.Wheel:
			event.Data.Set("tag", tag)
			o.add(value.NewDict("tag", tag, "data", event.Data), codeOf(ret))
		case c.fullReturn:
			o.add(value.NewDict("tag", event.Tag, "data", event.Data), codeOf(ret))
		default:
			o.add(ret.Value.V, codeOf(ret))
		}
	})
}
