package requests

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

func (m *master) events() *value.Dict {
	events := value.NewDict()
	for _, event := range committed[*record.Event](m) {
		events.Set(event.Name, event.Fields)
	}
	return events
}

func TestEventsHaveSaltsShapes(t *testing.T) {
	m := newMaster(t, "")
	c := m.client("web", sessionVersion, record.Accepted)
	c.ask("_minion_event", "tag", "salt/minion/web/start", "data", "started", "pretag", nil, "grains", value.NewDict("os", "Debian"))
	m.want(m.events(), "{'salt/minion/web/start': {'cmd': '_minion_event', 'id': 'web', 'tag': 'salt/minion/web/start', "+
		"'data': 'started', 'pretag': None, 'grains': {'os': 'Debian'}}}")

	event := func(tag string) *value.Dict {
		return value.NewDict("tag", tag, "data", value.NewDict("id", "db", "load", 1.5))
	}
	m.want(c.ask("_minion_event", "events", value.NewList(
		event("salt/beacon/db/load/"), event("salt/job/1/prog/web/0"), "no event", event("salt/beacon/web/load/"))), "True")
	m.want(m.events(), "{'salt/beacon/web/load/': {'id': 'web', 'load': 1.5}}")
	m.wantLog("may not send the tag")
}

func TestAResentEventIsStoredOnce(t *testing.T) {
	m := newMaster(t, "")
	c := m.client("web", sessionVersion, record.Accepted)
	wantStored := func(what string, want int) {
		t.Helper()
		if got := len(committed[*record.Event](m)); got != want {
			t.Errorf("%s: %d events, want %d", what, got, want)
		}
	}
	send := func(tag string, fields ...any) { c.ask("_minion_event", append(fields, "tag", tag, "data", "same")...) }

	send("twice")
	send("twice")
	wantStored("the same event after the answer to the first", 2)

	var senders sync.WaitGroup
	for range 20 {
		senders.Go(func() { send("together") })
	}
	senders.Wait()
	wantStored("the same event from several processes", 20)

	gone, cancel := context.WithCancel(t.Context())
	cancel()
	must(m.handle(gone, c.envelope("_minion_event", "tag", "unanswered", "data", "same")))
	send("unanswered")
	wantStored("an event whose answer was lost", 1)
	send("unanswered")
	wantStored("the same after the answer to the second attempt", 1)

	send("overtaken")
	if _, err := m.handle(gone, c.envelope("_minion_event", "tag", "overtaken", "data", "same")); err == nil {
		t.Error("an attempt that was not stored was acknowledged")
	}
	wantStored("an attempt that is read after the next", 1)

	passedOn := c.envelope("_minion_event", "tag", "passed/on", "data", "same")
	must(m.handle(t.Context(), passedOn))
	must(m.handle(t.Context(), passedOn))
	wantStored("one attempt that arrives twice", 1)

	send("stamped", "_stamp", "2027-01-02T10:00:00.000001")
	send("stamped", "_stamp", "2027-01-02T10:00:00.000001")
	wantStored("an event with its time", 1)
}

func (m *master) startJob(target string) string {
	spec := wire.Spec{Kind: wire.Local, Call: wire.Call{Fun: "test.ping"}, Target: value.Box{V: target}, TTL: time.Hour}
	return must(store.Decide(m.jobs.Store, func(tx *store.Tx) (*record.Job, error) {
		return m.jobs.Start(tx, spec, record.Cause{}, record.Owner{})
	})).JID
}

func (m *master) returns() *value.List {
	returns := value.NewList()
	for _, r := range committed[*record.Return](m) {
		returns.Items = append(returns.Items, value.NewList(r.Return.Minion, value.Mask(r.Return.Value.V), int64(r.Return.Code)))
	}
	return returns
}

func TestReturns(t *testing.T) {
	m := newMaster(t, "")
	web, db := m.client("web", oldestVersion, record.Accepted), m.client("db", sessionVersion, record.Accepted)
	jid := m.startJob("web")
	db.ask("_return", "jid", jid, "return", "not its job")
	db.ask("_return", "load", value.NewList(value.NewDict("id", "web", "jid", jid, "return", "not its id")))
	web.ask("_return", "jid", jid, "return", "first", "retcode", int64(2))
	web.ask("_return", "jid", jid, "return", "again")
	m.want(m.returns(), "[['web', 'first', 2]]")

	web.ask("_return", "load", value.NewList(
		value.NewDict("jid", m.startJob("web"), "return", false, "success", false),
		value.NewDict("jid", m.startJob("web"), "return", nil, "retcode", value.NewDict("a", int64(0), "b", int64(3)))))
	m.want(m.returns(), "[['web', False, 1], ['web', None, 3]]")

	var deep any
	for range wire.MaxDepth + 1 {
		deep = value.NewList(deep)
	}
	web.ask("_return", "jid", m.startJob("web"), "return", deep)
	if got := value.Repr(m.returns()); !strings.HasPrefix(got, "[['web', 'The master cannot store the return") {
		t.Errorf("a return that is too deep gave %s", got)
	}

	m.services.Answered = func(wire.Caller, string, *value.Dict) bool { return true }
	web.ask("_return", "jid", m.startJob("web"), "return", true)
	m.want(m.returns(), "[]")
}

func TestSecretsAreMarkedInWhatComesBack(t *testing.T) {
	m := newMaster(t, "")
	c := m.client("web", sessionVersion, record.Accepted)
	m.services.Secrets.Learn("web", value.NewDict("password", value.Marked("correct horse", value.Secret)))
	c.ask("_return", "jid", m.startJob("web"), "return", "it is correct horse")
	returned := m.returns()
	c.ask("_minion_event", "tag", "app", "data", "it is correct horse")
	shown := value.Repr(value.Mask(value.NewList(returned, m.events())))
	if strings.Contains(shown, "horse") || strings.Count(shown, "it is ") != 2 {
		t.Errorf("readers see %s", shown)
	}
}

func TestAMinionsOwnJobs(t *testing.T) {
	m := newMaster(t, "")
	c := m.client("web", sessionVersion, record.Accepted)
	args := value.NewList("a", value.NewDict("__kwarg__", true, "b", "c"))
	for range 2 {
		c.ask("_return", "jid", "20270102100000000001", "schedule", "nightly", "fun", "test.arg", "fun_args", args, "return", true, "_stamp", "once")
	}
	c.ask("_return", "jid", "req", "fun", "test.ping", "return", true)
	got := value.NewList()
	for _, r := range committed[*record.Return](m) {
		got.Items = append(got.Items, value.NewList(r.User, r.Call.Fun, record.Arguments(r.Call, false), r.Extra))
	}
	m.want(got, "[['minion:web', 'test.arg', ['a', {'b': 'c'}], {'schedule': 'nightly'}], ['minion:web', 'test.ping', [], {}]]")
}
