package reactor_test

import (
	"testing"

	"github.com/natronhq/natron/internal/wire"
)

func TestAPlainReactionSharesItsEventsCommit(t *testing.T) {
	lead(t, "\n  - a: [salt://a.sls]\n", []string{"srv/a.sls", echo("one", "n{{ data.n }}")}, func(l *leader) {
		before := len(l.log.all)
		l.send("a", "n", 1)
		l.send("a", "n", 2)
		expect(t, "jobs", l.echoed(), "n1 n2")
		expect(t, "frames", len(l.log.all)-before, 2)
		l.restart(false)
		expect(t, "jobs after a replay", l.echoed(), "n1 n2")
	})
}

func TestATemplateCallsNothingBeforeItsEventIsCommitted(t *testing.T) {
	template := "{% if salt['cmd.run'] is defined %}{% do salt['cmd.run']('true') %}\n" + echo("one", "called") + "{% endif %}\n"
	lead(t, "\n  - a: [salt://a.sls]\n", []string{"srv/a.sls", template}, func(l *leader) {
		before := len(l.log.all)
		var committed []int
		l.called = func(wire.Call) { committed = append(committed, len(l.log.all)-before) }
		l.send("a")
		expect(t, "frames at each call", committed, []int{1})
		expect(t, "jobs", l.echoed(), "called")
	})
}
