package reactor_test

import (
	"testing"

	"github.com/natronhq/natron/internal/ledger/record"
)

func TestMaxTargetsIsTheAuthors(t *testing.T) {
	const fromEvent = "comes from the event"
	for written, want := range map[string]string{
		"3": "", "{{ 1 + 2 }}": "", "{{ (data.n - 47) | safe }}": "", "{% if data.n %}3{% else %}4{% endif %}": "",
		"0": "above 0", "many": "above 0", "": "above 0",
		"{{ data.text }}": fromEvent, "1{{ data.text }}": fromEvent, "{{ data.n }}": fromEvent, "{{ data.text | int }}": fromEvent,
		"{% set n = data.n %}{{ n }}": fromEvent,
	} {
		lead(t, " [go: salt://n.sls]", []string{"srv/n.sls", echo("say", "x") + "    - max_targets: " + written + "\n"}, func(l *leader) {
			l.send("go", "text", "50", "n", 50)
			if want == "" {
				expect(t, "the job's limit", bodies[*record.Job](l)[0].Spec.MaxTargets, 3)
				return
			}
			expect(t, written+": jobs", l.echoed(), "")
			expectIn(t, written, bodies[*record.ReactionFailed](l)[0].Message, want)
		})
	}
}

func TestMaxTargetsOnARunnerIsNotIgnored(t *testing.T) {
	file := "run: {runner.state.orchestrate: [{args: [mods: x]}, {max_targets: 2}]}"
	lead(t, " [go: salt://n.sls]", []string{"srv/n.sls", file}, func(l *leader) {
		l.send("go")
		expect(t, "jobs", len(bodies[*record.Job](l)), 0)
		expectIn(t, "the failure", bodies[*record.ReactionFailed](l)[0].Message, "put it on the steps")
	})
}
