package requests

import (
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

func TestPillar(t *testing.T) {
	m := newMaster(t, "", "pillar/top.sls", "base: {'*': [app]}", "pillar/app.sls", "app: {host: {{ grains.id }}, os: {{ grains.os }} }",
		"pillar-dev/top.sls", "dev: {'*': [app]}", "pillar-dev/app.sls", "app: dev")
	c := m.client("web", sessionVersion, record.Accepted)
	ask := func(fields ...any) any {
		return c.ask("_pillar", append(fields, "grains", value.NewDict("id", "db", "os", "Debian"))...)
	}
	const usual = "{'app': {'host': 'web', 'os': 'Debian'}}"
	m.want(ask("pillarenv", "base"), usual)
	m.want(ask("pillarenv", "dev"), "{'app': 'dev'}")
	m.want(ask("pillarenv", "base", "pillar_override", value.NewDict("app", value.NewDict("os", "given"))), "{'app': {'host': 'web', 'os': 'given'}}")
	m.want(ask("ext", value.NewDict("cmd_yaml", "id")).(*value.Dict).Keys()[0], "'_errors'")
	must(0, m.jobs.Store.View(func(state *store.State) {
		m.want(state.Describe("web").Pillar, usual)
		m.want(state.Minions.Get("web").Grains, "{'id': 'web', 'os': 'Debian'}")
	}))
}
