package reactor_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natronhq/natron/cmd/cmdtest"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// push sends a tag once for each word, whose first letter is the host.
func (l *leader) push(tag, words string) {
	for n := range strings.FieldsSeq(words) {
		l.send(tag, "n", n, "host", n[:1])
	}
}

func textOf(job *record.Job) string { return job.Spec.Call.Kwargs.Str("text") }

func (l *leader) endJobs(text string) {
	for _, job := range bodies[*record.Job](l) {
		if textOf(job) == text {
			l.end(job)
		}
	}
}

// cancelledJobs returns the texts of the live jobs that are cancelled.
func (l *leader) cancelledJobs() string {
	var texts []string
	l.do(func(tx *store.Tx) {
		for _, jid := range tx.Jobs.Keys() {
			if job := tx.Jobs.Get(jid); job.Cancelled {
				texts = append(texts, textOf(job.Record))
			}
		}
	})
	return strings.Join(texts, " ")
}

// fates returns "N:BY" for each decision with a reason, where both are the "n" of an event.
func (l *leader) fates(reason record.Reason) string {
	names := map[uint64]string{}
	var found []string
	for _, r := range l.recorded() {
		names[r.Seq] = names[r.Cause.Seq]
		switch body := r.Body.(type) {
		case *record.Event:
			names[r.Seq] = body.Fields.Str("n")
		case *record.Decided:
			for _, d := range body.Decisions {
				if d.Reason == reason {
					found = append(found, names[r.Seq]+":"+names[d.By])
				}
			}
		}
	}
	return strings.Join(found, " ")
}

func busyRule(keys string) string {
	return " [{name: r, tag: go, key: data.host, react: salt://n.sls, " + keys + "}]"
}

func TestWhenBusy(t *testing.T) {
	for _, c := range []struct {
		keys, atFirst, cancelled, inTheEnd string
		reason                             record.Reason
		fates                              string
	}{
		{"when_busy: wait", "a1 b1", "", "a1 b1 a2", record.ReasonSuperseded, ""},
		{"when_busy: latest", "a1 b1", "", "a1 b1 a4", record.ReasonSuperseded, "a2:a3 a3:a4"},
		{"when_busy: latest, concurrency: 2", "a1 a2 b1", "", "a1 a2 b1 a4", record.ReasonSuperseded, "a3:a4"},
		{"when_busy: drop", "a1 b1", "", "a1 b1", record.ReasonBusy, "a2: a3: a4:"},
		{"when_busy: drop, concurrency: 2", "a1 a2 b1", "", "a1 a2 b1", record.ReasonBusy, "a3: a4:"},
		{"when_busy: replace", "a1 b1", "a1", "a1 b1 a4", record.ReasonSuperseded, "a1:a2 a2:a3 a3:a4"},
		{"when_busy: replace, concurrency: 2", "a1 a2 b1", "a1 a2", "a1 a2 b1 a3", record.ReasonSuperseded, "a1:a3 a2:a4"},
	} {
		for _, checkpoint := range []bool{true, false} {
			lead(t, busyRule(c.keys), echoN, func(l *leader) {
				l.push("go", "a1 a2 b1")
				l.restart(checkpoint)
				l.push("go", "a3 a4")
				l.restart(checkpoint)
				expect(t, c.keys+": while a1 runs", l.echoed(), c.atFirst)
				expect(t, c.keys+": cancelled", l.cancelledJobs(), c.cancelled)
				l.endJobs("a1")
				expect(t, c.keys+": after a1", l.echoed(), c.inTheEnd)
				expect(t, c.keys+": why", l.fates(c.reason), c.fates)
			})
		}
	}
}

func TestADroppedReactionBeginsNoThrottle(t *testing.T) {
	lead(t, busyRule("when_busy: drop, throttle: 10"), echoN, func(l *leader) {
		l.push("go", "a1")
		sleep(11 * time.Second)
		l.push("go", "a2")
		l.endJobs("a1")
		l.push("go", "a3")
		expect(t, "jobs", l.echoed(), "a1 a3")
	})
}

var slowEchoN = []string{"srv/n.sls", "{% do salt['cmd.run'](data.n) %}\n" + echoN[1]}

func TestAReactionThatIsBeingRendered(t *testing.T) {
	for _, c := range []struct{ keys, tag, atOnce, inTheEnd string }{
		{"when_busy: latest", "go", "", "a1"},
		{"when_busy: drop", "go", "", "a1"},
		{"when_busy: replace", "go", "a3", "a3"},
		{"cancel_on: {tag: up}", "up", "", ""},
	} {
		lead(t, busyRule(c.keys), slowEchoN, func(l *leader) {
			gate := make(chan struct{})
			l.called = func(call wire.Call) {
				if value.Str(call.Args.Items[0]) == "a1" {
					<-gate
				}
			}
			l.push("go", "a1")
			l.push(c.tag, "a3")
			expect(t, c.keys+": while the template hangs", l.echoed(), c.atOnce)
			close(gate)
			synctest.Wait()
			expect(t, c.keys+": after it", l.echoed(), c.inTheEnd)
			expect(t, c.keys+": failures", len(bodies[*record.ReactionFailed](l)), 0)
		})
	}
}

func TestCancelOnEndsTheWorkOfItsKey(t *testing.T) {
	for _, c := range []struct{ keys, cancelled, fates, inTheEnd string }{
		{"", "a1 a2", "a1:a! a2:a!", "a1 a2 b1 a3"},
		{", concurrency: 1", "a1", "a2:a! a1:a!", "a1 b1 a3"},
		{", debounce: 1m", "", "a2:a!", "b1 a3"},
		{", threshold: {count: 3, within: 1h}", "", "", ""},
		{", throttle: 1h", "a1", "a1:a!", "a1 b1"},
	} {
		for _, checkpoint := range []bool{true, false} {
			lead(t, busyRule("cancel_on: {tag: up}"+c.keys), echoN, func(l *leader) {
				l.push("go", "a1 a2 b1")
				l.restart(checkpoint)
				sleep(time.Second)
				l.push("up", "a! a? c!")
				l.restart(checkpoint)
				expect(t, c.keys+": cancelled", l.cancelledJobs(), c.cancelled)
				expect(t, c.keys+": why", l.fates(record.ReasonCancelled), c.fates)
				l.push("go", "a3")
				l.endJobs("a1")
				sleep(2 * time.Minute)
				expect(t, c.keys+": jobs", l.echoed(), c.inTheEnd)
			})
		}
	}
}

func TestAnEventThatCancelsDoesNotStartTheRule(t *testing.T) {
	lead(t, busyRule(`cancel_on: {when: data.n endsWith "!"}`), echoN, func(l *leader) {
		l.push("go", "a1 b1 a!")
		l.send("go", "host", "a", "n", 7)
		expect(t, "jobs", l.echoed(), "a1 b1")
		expect(t, "cancelled", l.cancelledJobs(), "a1")
		expectIn(t, "a condition that fails", bodies[*record.ReactionFailed](l)[0].Message, "cancel_on: when: ")
	})
}

func TestAnEditedRuleCancelsWhatItStartedBefore(t *testing.T) {
	lead(t, busyRule("ttl: 9"), echoN, func(l *leader) {
		l.push("go", "a1 b1")
		l.write("etc/master.d/rules.conf", "reactor:"+busyRule("cancel_on: {tag: up}"))
		sleep(time.Second)
		l.push("up", "b!")
		expect(t, "cancelled", l.cancelledJobs(), "b1")
	})
}

func TestPausesAndWhenBusy(t *testing.T) {
	for _, c := range []struct{ keys, tag, paused, resumed, inTheEnd string }{
		{"when_busy: latest", "go", "", "", "a1 a4"},
		{"when_busy: replace", "go", "", "a1", "a1 a4"},
		{"cancel_on: {tag: up}", "up", "a1", "a1", "a1"},
	} {
		lead(t, busyRule(c.keys), echoN, func(l *leader) {
			l.push("go", "a1")
			l.pause("r", "", 0)
			l.push("go", "a2 a3")
			l.restart(true)
			l.push(c.tag, "a4")
			expect(t, c.keys+": cancelled during the pause", l.cancelledJobs(), c.paused)
			l.resume("r", "", false)
			expect(t, c.keys+": cancelled after it", l.cancelledJobs(), c.resumed)
			l.endJobs("a1")
			expect(t, c.keys+": jobs", l.echoed(), c.inTheEnd)
		})
	}
}

func TestAScenarioCanExpectACancellation(t *testing.T) {
	f := newFolder(t, echoN[0], echoN[1], "etc/master.d/r.conf", "reactor:"+busyRule("debounce: 5, cancel_on: {tag: up}"))
	t.Chdir(string(f))
	for entry, want := range map[string]int{
		"{tag: up, data: {host: a}, expect: [{rule: r, cancels: a}]}": 0,
		"{tag: up, data: {host: a}, expect: []}":                      0,
		"{tag: up, data: {host: a}, expect: [{cancels: b}]}":          1,
		"{tag: up, data: {host: a}, expect: [r]}":                     1,
		"{tag: up, data: {host: b}}":                                  1,
	} {
		f.write("t.yaml", "[{tag: go, data: {host: a, n: 1}}, "+entry+", {after: 1m, expect: []}]")
		var out strings.Builder
		code := cmdtest.Main(t.Context(), []string{"natron", "rules", "test", "--file", "t.yaml", "-c", "etc"}, nil, &out, &out)
		expect(t, entry+": "+out.String(), code, want)
	}
}
