package thorium

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/internal/wire"
)

// bench runs passes, and carries only their committed changes from one to the next.
type bench struct {
	*testing.T
	program *program
	rows    map[string]*value.Dict
	now     time.Time
	silent  map[string]time.Time
	last    *pass
}

func compileText(text string) (*program, error) {
	data, err := yaml.Parse("test.sls", text)
	if err != nil {
		return nil, err
	}
	declarations, err := sls.Declare(data, sls.Origin{File: "test.sls"})
	if err != nil {
		return nil, err
	}
	chunks, err := sls.Chunks(declarations)
	if err != nil {
		return nil, err
	}
	return newProgram(chunks)
}

func newBench(t *testing.T, text string) *bench {
	p, err := compileText(text)
	if err != nil {
		t.Fatal(err)
	}
	return &bench{T: t, program: p, rows: map[string]*value.Dict{}, now: time.Unix(1e9, 0), silent: map[string]time.Time{}}
}

func (b *bench) event(tag string, pairs ...any) event {
	return event{Logged: wire.Logged{Time: b.now.UnixMicro(), Tag: tag, Sender: "web1", Data: value.NewDict("data", value.NewDict(pairs...))}}
}

// expect runs a pass one second after the last, and checks which functions it starts.
func (b *bench) expect(want string, events ...event) {
	b.Helper()
	b.now = b.now.Add(time.Second)
	p := newPass(events, b.now, b.silent)
	p.before, p.accepted, b.last = b.rows, []string{"db1", "web1"}, p
	if err := errors.Join(p.run(b.Context(), b.program)...); err != nil {
		b.Fatal(err)
	}
	for _, change := range p.changes() {
		b.rows[change.Key] = change.Apply(b.rows[change.Key])
		if change.Register == nil {
			delete(b.rows, change.Key)
		}
	}
	if got, want := value.Repr(named(b.rows)), value.Repr(named(p.rows)); got != want {
		b.Fatalf("the changes give %.200s, and the pass had %.200s", got, want)
	}
	var started []string
	for _, job := range p.jobs {
		started = append(started, job.spec.Call.Fun+value.Repr(record.Arguments(job.spec.Call, false)))
	}
	if got := strings.Join(started, " "); got != want {
		b.Errorf("started %q, want %q", got, want)
	}
}

const threshold = `
errors: {reg.list: [add: code, match: app/*], check.len_gte: [value: 2]}
page: {local.cmd: [tgt: '*', func: test.ping, require: [check: errors]]}
`

func TestAnActionWaitsForNews(t *testing.T) {
	b := newBench(t, threshold)
	b.expect("", b.event("app/a", "code", 1))
	b.expect("test.ping[]", b.event("app/a", "code", "two"))
	b.expect("")
	b.expect("", b.event("salt/job/1/ret/web1"))
	b.expect("test.ping[]", b.event("app/a", "code", 3))
	if value.Marks(b.rows[Key("errors")])&value.Event == 0 {
		t.Error("the register's text is not event text")
	}
}

func TestARegisterCanBeCleared(t *testing.T) {
	for _, function := range []string{"clear", "delete"} {
		b := newBench(t, threshold+"reset: {reg."+function+": [name: errors, require: [local: page]]}")
		for range 2 {
			b.expect("", b.event("app/a", "code", 1))
			b.expect("test.ping[]", b.event("app/a", "code", 2))
			b.expect("")
		}
		b.expect("")
		if len(b.last.changes()) > 0 {
			t.Errorf("with reg.%s, an idle pass changes %v", function, b.last.changes())
		}
	}
}

func TestRegistersAreBounded(t *testing.T) {
	b := newBench(t, "all: {reg.set: [add: k, match: a]}\nfew: {reg.list: [add: k, match: 'a|b', prune: 2]}")
	var events []event
	for i := range maxItems + 5 {
		events = append(events, b.event("a", "k", i), b.event("a", "k", i))
	}
	b.expect("", events...)
	b.expect("", b.event("b", "k", "last"))
	if got := value.Repr(b.rows[Key("few")].Get("val")); got != "[{'k': 10004}, {'k': 'last'}]" || len(membersOf(b.rows[Key("all")])) != maxItems {
		t.Errorf("the list is %s, and the set has %d members", got, len(membersOf(b.rows[Key("all")])))
	}
	for i := range 8 {
		b.expect("", b.event("a", "k", strings.Repeat("x", 1<<20+i)))
	}
	if count := len(membersOf(b.rows[Key("all")])); count != 3 {
		t.Errorf("the set keeps %d members of a MiB each", count)
	}
}

func TestATimerDelaysNewsOrMakesItsOwn(t *testing.T) {
	b := newBench(t, `
seen: {reg.set: [add: k, match: a], check.contains: [value: x]}
wait: {timer.hold: [seconds: 1, require: [check: seen]]}
test.arg: {runner.cmd: [arg: [late], require: [timer: wait]]}
`)
	b.expect("", b.event("a", "k", "x"))
	b.expect("")
	b.expect("test.arg['late']")
	for range 5 {
		b.expect("")
	}
	b = newBench(t, "wait: {timer.hold: [seconds: 1]}\nkey.list_all: {wheel.cmd: [require: [timer: wait]]}")
	b.expect("")
	for range 2 {
		b.expect("")
		b.expect("key.list_all[]")
	}
}

func TestAnActionThatFeedsItselfIsCutOff(t *testing.T) {
	b := newBench(t, "echo: check.event\ntest.arg: {runner.cmd: [require: [check: echo]]}")
	next := b.event("echo")
	for range maxInChain + 1 {
		b.expect("test.arg[]", next)
		next.effect = b.last.jobs[0].cause.Effect(next.effect.Seq + 1)
	}
	p := newPass([]event{next}, b.now, nil)
	p.before = b.rows
	if err := errors.Join(p.run(t.Context(), b.program)...); err == nil || p.jobs != nil {
		t.Errorf("the loop goes on: %v", err)
	}
}

func TestOnlyWitnessedSilenceCostsAKey(t *testing.T) {
	b := newBench(t, "beats: status.reg\nsilent: {key.timeout: [delete: 2, require: [status: beats]]}")
	b.expect("", b.event("salt/beacon/web1/status/now"))
	b.now = b.now.Add(time.Hour)
	clear(b.silent) // the master was down
	for range 3 {
		b.expect("", b.event("salt/beacon/web1/status/now"))
	}
	b.expect("key.delete['db1']")
	b.expect("", b.event("salt/beacon/web1/status/now")) // the job has yet to run
}

func TestFigures(t *testing.T) {
	for operator, want := range map[string]float64{
		"add": 12, "mul": 45, "mean": 3, "median": 3, "median_low": 3, "median_high": 3, "median_grouped": 3, "mode": 3,
	} {
		if got := figure(operator, []float64{5, 3, 1, 3}); got != want {
			t.Errorf("%s is %v, want %v", operator, got, want)
		}
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	_, err := compileText("a: {reg.lst: [add: x]}\nb: {check.gt: []}\nc: {check.event: [require: [check: d]]}")
	for _, want := range []string{`test.sls:1: 'reg.lst' is not available.`, "test.sls:2: ", "test.sls:3: "} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}
