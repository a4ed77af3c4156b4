package connect_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/master/connect"
	"github.com/natronhq/natron/master/events"
)

const (
	oneSink  = "[{name: a, fake: }]"
	twoSinks = "[{name: a, fake: }, {name: b, fake: {server: b}}]"
)

var errAway = errors.New("the server is away")

func TestASinkGetsWhatItAsksForWithoutSecrets(t *testing.T) {
	sinks := `[{name: a, tag: [x/*, y], when: data.n > 1, fake: }, {name: b, when: data.key == "hunter22", fake: {server: b}}]`
	withSinks(t, sinks, func(s *sinkSite) {
		s.fire("x/1 y z", "n", 2, "key", value.Marked("hunter22", value.Secret))
		s.fire("x/small", "n", 1)
		s.fire("x/text", "n", "two")
		s.fire("x/2", "n", 3)
		s.wantTags(&s.a, "x/1 y x/2")
		s.wantTags(&s.b, "")
		if got := string(s.a.events[0].AppendJSON(nil)); !strings.Contains(got, `"key":"`+value.Masked) {
			s.Errorf("the event is %s", got)
		}
		if status := s.wantState("a", connect.Up); status.Events != 3 || status.Refused != 1 || status.Lag != 0 || !strings.Contains(status.LastError, "when failed") {
			s.Errorf("the status is %+v", status)
		}
	})
}

func TestASinkThatIsDownLosesNothingAndDelaysNoOther(t *testing.T) {
	withSinks(t, twoSinks, func(s *sinkSite) {
		s.a.answers(func(e connect.Event) error { return map[string]error{"2": errAway}[e.Tag] })
		s.fire("1 2 3")
		s.wantTags(&s.b, "1 2 3")
		s.pass(10 * time.Minute)
		if status := s.wantState("a", connect.Down); status.Lag < 2 || status.LagSeconds != 600 || status.Failures < 20 || status.Failures > 40 {
			s.Errorf("the status is %+v", status)
		}
		s.restart(twoSinks)
		s.fire("4")
		s.a.answers(nil)
		s.pass(time.Second)
		s.wantTags(&s.a, "1 2 3 4")
		s.wantTags(&s.b, "1 2 3 4")
		s.wantState("a", connect.Up)
	})
}

func TestASinkThatPanicsIsDown(t *testing.T) {
	withSinks(t, oneSink, func(s *sinkSite) {
		s.a.answers(func(connect.Event) error { panic("a bug") })
		s.fire("1")
		s.wantState("a", connect.Down)
		s.a.answers(nil)
		s.pass(time.Second)
		s.wantTags(&s.a, "1")
	})
}

func TestASinkWaitsAsLongAsItIsAsked(t *testing.T) {
	withSinks(t, oneSink, func(s *sinkSite) {
		s.a.fails(&connect.BusyError{Err: errAway, Wait: 5 * time.Minute})
		s.fire("1")
		s.a.answers(nil)
		s.pass(5*time.Minute - time.Second)
		s.wantState("a", connect.Throttled)
		s.wantTags(&s.a, "")
		s.pass(time.Second)
		s.wantTags(&s.a, "1")
	})
}

func TestARefusalIsReportedOnce(t *testing.T) {
	withSinks(t, twoSinks, func(s *sinkSite) {
		refusal := &connect.RefusedError{Err: errors.New("too large")}
		s.a.answers(func(e connect.Event) error { return map[string]error{"bad": refusal}[e.Tag] })
		s.fire("1 bad 3")
		s.wantTags(&s.a, "1 3 natron/sink/a/refused")
		report, bad := s.b.events[3], s.b.events[1]
		if report.Cause != bad.Seq || report.Data.Get("seq") != int64(bad.Seq) || report.Data.Str("tag") != "bad" || report.Data.Str("error") != "too large" {
			s.Errorf("the report is %s", report.AppendJSON(nil))
		}
		s.restart(twoSinks)
		if status := s.wantState("a", connect.Up); status.Refused != 0 {
			s.Errorf("it was refused again: %+v", status)
		}
	})
}

func TestSinksThatRefuseEverythingComeToRest(t *testing.T) {
	withSinks(t, twoSinks, func(s *sinkSite) {
		s.a.fails(&connect.RefusedError{Err: errAway})
		s.b.fails(&connect.RefusedError{Err: errAway})
		s.fire("1")
		s.pass(time.Minute)
		if status := s.wantState("a", connect.Up); status.Refused != 3 || status.Lag != 0 {
			s.Errorf("the status is %+v, want the event and two reports refused", status)
		}
	})
}

func TestAnIdleMasterWritesNothingAndHoldsNoRecords(t *testing.T) {
	withSinks(t, "[{name: a, fake: }, {name: b, tag: none, fake: }, {name: down, tag: none, fake: {url: 'sdb://v/url'}}]", func(s *sinkSite) {
		s.fire("1")
		s.pass(time.Minute)
		frames := s.log.size()
		s.pass(time.Hour)
		if s.log.size() != frames {
			s.Errorf("the log has grown from %d to %d frames", frames, s.log.size())
		}
		subscribers, err := events.New(s.store, nil).Subscribers(s.Context())
		s.must(err)
		for _, subscriber := range subscribers {
			if subscriber.After < s.a.events[0].Seq || subscriber.Name != "sink/down" && subscriber.Behind != 0 {
				s.Errorf("retention would keep the log for %+v", subscriber)
			}
		}
	})
}

func TestManyEventsTakeFewCallsAndCommits(t *testing.T) {
	withSinks(t, oneSink, func(s *sinkSite) {
		before := s.log.size()
		for range 20 {
			s.fire(strings.Repeat("e ", 1000))
		}
		s.pass(time.Second)
		if commits := s.log.size() - before - 20; len(s.a.events) != 20_000 || s.a.calls > 40 || commits > 2 {
			s.Errorf("%d events took %d calls and %d commits", len(s.a.events), s.a.calls, commits)
		}
	})
}

func TestWhereASinkBegins(t *testing.T) {
	withSinks(t, "[]", func(s *sinkSite) {
		s.fire("old")
		s.restart("[{name: a, fake: }, {name: b, start: oldest, fake: {server: b}}]")
		s.fire("new")
		s.wantTags(&s.a, "new")
		s.wantTags(&s.b, "old new")
	})
}

func TestASinkGoesOnAfterRecordsThatAreGone(t *testing.T) {
	withSinks(t, oneSink, func(s *sinkSite) {
		s.restart("[]")
		s.fire("gone")
		gone := s.log.size()
		s.fire("kept")
		s.afterReplay = func(st *store.Store) *store.Store {
			s.must(st.Save())
			s.log.trimmed = gone
			st, err := st.Reopen()
			s.must(err)
			st.Attach(&s.log)
			return st
		}
		s.restart("[{name: a, fake: }, {name: b, start: oldest, fake: {server: b}}]")
		s.wantTags(&s.a, "kept")
		s.wantTags(&s.b, "kept")
		if a, b := s.wantState("a", connect.Up), s.wantState("b", connect.Up); !strings.Contains(a.LastError, "gone") || b.LastError != "" {
			s.Errorf("only a has missed records, and the errors are %q and %q", a.LastError, b.LastError)
		}
	})
}

func TestARemovedSinkKeepsItsPlaceForANewName(t *testing.T) {
	withSinks(t, oneSink, func(s *sinkSite) {
		s.fire("1")
		s.pass(time.Second)
		s.restart("[]")
		s.fire("2")
		if status := s.wantState("a", connect.Removed); status.Lag != 1 {
			s.Errorf("the status is %+v", status)
		}
		for range 2 {
			s.restart("[{name: renamed, previous_name: a, fake: }]")
			s.pass(time.Second)
			s.wantTags(&s.a, "1 2")
		}
		if all, _ := s.service.Status(s.Context()); len(all) != 1 {
			s.Errorf("the connections are %+v", all)
		}
	})
}

func TestAnEventForWhichWhenFailsIsReportedOnce(t *testing.T) {
	const sinks = "[{name: a, when: data.n > 1, fake: }, {name: b, tag: natron/*, fake: {server: b}}]"
	withSinks(t, sinks, func(s *sinkSite) {
		s.a.fails(errAway)
		s.fire("first", "n", 2)
		s.fire("text text", "n", "two")
		s.fire("last", "n", 2)
		s.restart(sinks)
		s.a.answers(nil)
		s.pass(time.Minute)
		s.restart(sinks)
		s.wantTags(&s.a, "first last")
		s.wantTags(&s.b, "natron/sink/a/refused natron/sink/a/refused")
		if report := s.b.events[0]; report.Data.Str("tag") != "text" || !strings.HasPrefix(report.Data.Str("error"), "when failed: ") {
			s.Errorf("the report is %s", report.AppendJSON(nil))
		}
	})
}

// readBack fires the event that a source makes of what a sink has sent.
func (s *sinkSite) readBack(topic string, sent connect.Event) {
	s.fire("natron/source/in/message/"+topic, "payload", sent.Document(), "headers", value.NewDict(connect.ViaHeader, sent.Via))
}

func TestAnEventThatComesBackPassesEachSinkOnce(t *testing.T) {
	withSinks(t, twoSinks, func(s *sinkSite) {
		s.fire("1")
		s.readBack("a", s.a.events[0])
		s.readBack("ab", s.b.events[1])
		headers := value.NewDict(connect.ViaHeader, s.a.events[0].Via)
		s.fire("natron/source/in/invalid/large", "text", string(s.a.events[0].AppendJSON(nil)[:20]), "headers", headers)
		s.fire("natron/source/in/message/answer", "payload", value.NewDict("ok", true), "headers", headers)
		s.wantTags(&s.a, "1 natron/source/in/message/answer")
		s.wantTags(&s.b, "1 natron/source/in/message/a natron/source/in/invalid/large natron/source/in/message/answer")
	})
}

func TestAReportThatComesBackGetsNoReport(t *testing.T) {
	withSinks(t, "[{name: a, when: data.n > 1, fake: }, {name: b, fake: {server: b}}]", func(s *sinkSite) {
		s.fire("1")
		s.readBack("b", s.b.events[1])
		s.wantTags(&s.b, "1 natron/sink/a/refused")
	})
}

func TestSecretsAreResolvedAtEachAttemptAndNeverShown(t *testing.T) {
	withSinks(t, "[{name: a, fake: {password: 'sdb://v/pw', url: 'x://me:in%20url@host/'}}]", func(s *sinkSite) {
		s.fire("1")
		s.a.mu.Lock()
		s.a.password = "the new one"
		s.a.mu.Unlock()
		for _, step := range []struct {
			password any
			want     string
		}{
			{nil, "sdb://v/pw has no value"},
			{`the "old" one`, `the password "**********" is wrong for x://me:**********@host/`},
		} {
			s.setSDB("sdb://v/pw", step.password)
			if got := s.wantState("a", connect.Down).LastError; got != step.want {
				s.Errorf("the error is %s, want %s", got, step.want)
			}
		}
		s.setSDB("sdb://v/pw", "the new one")
		s.wantTags(&s.a, "1")
		if log := s.logged.String(); !strings.Contains(log, "sealed") || strings.Contains(log, " one") || strings.Contains(log, "in%20url") {
			s.Errorf("the log is\n%s", log)
		}
	})
}

func (s *sinkSite) setSDB(address string, v any) {
	s.mu.Lock()
	s.sdb = map[string]any{address: v}
	s.mu.Unlock()
	s.pass(time.Minute)
}

func TestWrongSinksAreRefused(t *testing.T) {
	for sinks, want := range map[string]string{
		"{name: a, fake: {password: hunter22}}":                    "want a list",
		"[hunter22]":                                               "item 1: it is a str",
		"[{fake: }]":                                               `"name" is missing`,
		"[{name: a/b, fake: }]":                                    "letters, digits",
		"[{name: a, fake: }, {name: a, fake: }]":                   "used twice",
		"[{name: a, fkae: {password: hunter22}}]":                  "want one of fake, other",
		"[{name: a, fake: , other: }]":                             "want one",
		"[{name: a, fake: hunter22}]":                              "want a map of its options",
		"[{name: a, tags: x, fake: }]":                             `no argument "tags"`,
		"[{name: a, tag: [], fake: }]":                             `"tag" is empty`,
		"[{name: a, when: nope > 1, fake: }]":                      "nope",
		"[{name: a, start: first, fake: }]":                        "want now or oldest",
		"[{name: a, previous_name: b, fake: }, {name: b, fake: }]": "still in use",
		"[{name: a, fake: {pasword: hunter22}}]":                   `no argument "pasword"`,
		"[{name: a, fake: {password: [hunter22]}}]":                "want text",
		"[{name: a, fake: {tls: {cert: c}}}]":                      "both cert and key",
		"[{name: a, fake: {tls: {cafile: c}}}]":                    `no argument "cafile"`,
		"[{name: a, fake: {tls: {key: '-----BEGIN hunter22'}}}]":   "both cert and key",
		"[{name: a, fake: {url: ['https://chat/hunter22']}}]":      "want text",
		"[{name: a, fake: {url: {'https://chat/x': hunter22}}}]":   "want text",
		"[{name: a, fake: {tls: {cert: c, key: [hunter22]}}}]":     "want text",
		"[{name: a, fake: {tls: maybe}}]":                          "want True, False or a map",
	} {
		if _, err := (&sinkSite{T: t}).read(sinks); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter22") {
			t.Errorf("%s gives %v, want %s", sinks, err, want)
		}
	}
}
