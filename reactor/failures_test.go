package reactor_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/reactor"
)

// search returns the tags of a page of failures, and the search as it ended.
func (l *leader) search(asked wire.RuleSearch) (tags []string, s reactor.FailureSearch) {
	for s.RuleSearch = asked; !s.Done; {
		l.do(func(tx *store.Tx) { s.Step(tx.State, l.Rules()) })
	}
	for _, row := range s.Rows {
		tags = append(tags, row.(*value.Dict).Str("tag"))
	}
	return tags, s
}

func (l *leader) dismiss(ids ...uint64) (count int, err error) {
	l.do(func(tx *store.Tx) { count, err = reactor.Dismiss(tx, ids, "ann", record.Cause{}) })
	return count, err
}

func TestFailuresAreSearchedInPages(t *testing.T) {
	lead(t, " [a/*: salt://Absent.sls, b/*: salt://other.sls]", nil, func(l *leader) {
		l.send("b/first")
		for i := range 450 {
			l.send(fmt.Sprint("a/", i))
		}
		tags, first := l.search(wire.RuleSearch{Limit: 2})
		expect(t, "the first page", []any{tags, first.Exhausted}, "[[a/449 a/448] false]")
		tags, _ = l.search(wire.RuleSearch{Limit: 2, Text: "aBSENT.sls", Before: first.Before})
		expect(t, "the second", tags, "[a/447 a/446]")
		tags, last := l.search(wire.RuleSearch{Limit: 1, Rule: "b/*"})
		expect(t, "the oldest", []any{tags, last.Exhausted}, "[[b/first] true]")
	})
}

func TestADismissalLasts(t *testing.T) {
	lead(t, " [go/*: salt://absent.sls]", nil, func(l *leader) {
		l.send("go/1")
		l.send("go/2")
		id := bodies[*record.ReactionFailed](l)[0].Reaction
		_, err := l.dismiss(id, 9999)
		expectIn(t, "an unknown id", err, "no failed reaction 9999")
		expect(t, "dismissed", must(l.dismiss(id, id)), 1)
		for _, checkpoint := range []bool{true, false} {
			l.restart(checkpoint)
			tags, _ := l.search(wire.RuleSearch{Limit: 9})
			expect(t, "open", tags, "[go/2]")
			l.do(func(tx *store.Tx) { expect(t, "listed", len(reactor.Failures(tx.State, 9).Items), 1) })
			expect(t, "dismissed again", must(l.dismiss(id)), 0)
			_, err = l.retry(id, 1)
			expectIn(t, "a retry", err, "dismissed by ann")
		}
	})
}

func TestTheOutcomeOfARetry(t *testing.T) {
	lead(t, " [go: salt://late.sls]", nil, func(l *leader) {
		status := func(id uint64) (outcome string) {
			l.do(func(tx *store.Tx) { outcome = must(reactor.RetryOutcome(tx.State, id)).Str("status") })
			return outcome
		}
		l.send("go")
		first := bodies[*record.ReactionFailed](l)[0].Reaction
		second := must(l.retry(first, 1))
		expect(t, "without the file", status(first), "failed")

		l.write("srv/late.sls", echo("found", "found"))
		rule := reactor.Request{Scope: reactor.Scope{Rule: "go"}}
		l.do(func(tx *store.Tx) { must(l.Pause(tx, rule, false, "", 0)) })
		must(l.retry(second, 2))
		expect(t, "under a pause", status(second), "held")
		l.do(func(tx *store.Tx) { must(l.Resume(tx, rule, false)) })
		expect(t, "after it", status(second), "ended")
	})
}

func TestProblemsLastAsLongAsTheirCause(t *testing.T) {
	lead(t, " [go: salt://a.sls]", []string{"srv/a.sls", ""}, func(l *leader) {
		problems := func(kind string) string {
			sleep(time.Second)
			return value.Repr(must(l.Problems(t.Context())).Get(kind))
		}
		l.write("srv/a.sls", "\n{% if %}")
		expectIn(t, "a file that broke later", problems("broken"), "'file': 'a.sls', 'line': 2")
		l.write("etc/master.d/rules.conf", "reactor:\n  - {tag: go, react: salt://a.sls, throtle: 1}")
		expectIn(t, "an edit", problems("refused"), "rules.conf', 'line': 2")

		l.write("srv/a.sls", "")
		l.write("etc/master.d/rules.conf", "reactor: [go: salt://a.sls]")
		expectIn(t, "the mended file", problems("broken"), "'count': 0")
		expectIn(t, "the mended edit", problems("refused"), "'count': 0")
	})
}
