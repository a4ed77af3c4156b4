package metrics

import (
	"strings"

	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/reactor"
)

func describePauses(e *exposition, s *store.State) {
	pauses := reactor.Pauses(s, reactor.Scope{})
	e.gauge("natron_paused", "Whether the master is paused.", oneIf(s.MasterPause() != nil))
	held := map[string]int{"reactions": 0, "runs": 0, "scheduled_jobs": 0, "thorium_actions": 0}
	for _, pause := range pauses {
		held["reactions"] += pause.Reactions
		held["runs"] += pause.Runs
		held["scheduled_jobs"] += pause.Schedules
		held["thorium_actions"] += pause.Actions
	}
	e.counts("natron_held", "gauge", "Work that a pause holds.", "kind", held)
	each := func(name, help string, of func(*wire.Pause) float64) {
		e.family(name, "gauge", help)
		for i := range pauses {
			p := &pauses[i]
			labels := []string{
				labelPair("rule", p.Rule), labelPair("key", p.Key), labelPair("state", p.State), labelPair("user", p.User), labelPair("reason", p.Reason),
			}
			e.sample("{"+strings.Join(labels, ",")+"}", of(p))
		}
	}
	each("natron_pause_start_time_seconds", "When a pause or mute began, in Unix time.", func(p *wire.Pause) float64 { return float64(p.Since / 1e6) })
	each("natron_pause_end_time_seconds", "When it ends, in Unix time, or 0.", func(p *wire.Pause) float64 { return float64(p.Until / 1e6) })
}
