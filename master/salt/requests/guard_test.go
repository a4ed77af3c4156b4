package requests

import (
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/salt/guards"
	agent "github.com/natronhq/natron/minion"
)

func TestFreeTextInPillarIsJudgedForEachTarget(t *testing.T) {
	m := newMaster(t, "", "salt/app.sls", "/a:\n  file.managed:\n    - contents: {{ pillar.text if grains.id == 'bare' else pillar.text | json }}")
	own := must(agent.NewHost(m.jobs.Config.AsMinion(), m.log)).Own
	m.jobs.Guard, m.jobs.Inspector = guards.Check, &guards.Inspector{Term: t.Context(), Store: m.jobs.Store, Files: own.Files, Pillars: own.Pillar}
	join := func(id string) {
		m.client(id, sessionVersion, record.Accepted).ask("_pillar", "grains", value.NewDict("kernel", "Linux"))
	}
	newSpec := func(target string) *wire.Spec {
		inline := value.NewDict("text", value.Marked("a: b", value.Event))
		return &wire.Spec{Kind: wire.Local, Call: wire.Call{Fun: "state.apply", Kwargs: value.NewDict("mods", "app", "pillar", inline)}, Target: value.Box{V: target}}
	}
	want := func(spec *wire.Spec, refusal string, resolve ...*wire.Spec) {
		t.Helper()
		_, err := jobs.Decide(m.jobs, func(tx *store.Tx) (*record.Job, error) { return m.jobs.Plan(tx, *spec) }, resolve...)
		if (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("got %v, want %q", err, refusal)
		}
	}

	join("web")
	all := newSpec("*")
	want(all, "is in inline pillar")
	want(all, "", all)
	join("bare")
	want(all, "try again")
	want(all, "not sent to bare", all)
	want(all, "changes the YAML", all)
	m.client("new", sessionVersion, record.Accepted)
	unknown := newSpec("new")
	want(unknown, "grains are not known", unknown)
}
