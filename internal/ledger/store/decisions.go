package store

import "github.com/natronhq/natron/internal/ledger/record"

func (s *State) foldDecided(r *record.Record, decided *record.Decided) {
	for i := range decided.Decisions {
		d := &decided.Decisions[i]
		counts := s.ruleCounts(d.Rule)
		if counts.Reasons == nil {
			counts.Reasons = map[record.Reason]int{}
		}
		counts.Reasons[d.Reason] += max(d.Items, 1)
		counts.Last = r.Time
		if d.Reason == record.ReasonShadow {
			counts.Shadowed = d.Detail
		}
	}
}
