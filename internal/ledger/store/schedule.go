package store

import (
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/tree/schedule"
)

// ScheduleTables hold the places of the master's scheduled jobs, by name. Rows are never changed in place.
type ScheduleTables struct {
	Places Live[schedule.Place]
}

func (t *ScheduleTables) tables() map[string]table {
	return map[string]table{"schedule.places": &t.Places}
}

func (s *State) foldSchedule(r *record.Record) {
	switch body := r.Body.(type) {
	case *record.OwnJob:
		asJob := *r
		asJob.Body = body.Job
		s.foldJobs(&asJob)
	case *record.ScheduleTurn:
		s.Places.set(body.Name, body.Place, body.Place != nil)
	}
}
