package reactions

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// recordsPerStretch is how much of the log a search for decisions reads forward, before it steps further back.
const recordsPerStretch = 500

// SearchDecisions reads the log backwards for a rule's decisions. A page ends with a record, so it may exceed its limit
// by the items of one event.
func (s *Service) SearchDecisions(ctx context.Context, asked wire.RuleSearch) (value.Box, error) {
	var rows []any
	before := s.store.Latest() + 1
	if asked.Before != 0 {
		before = min(before, asked.Before)
	}
	for began := time.Now(); before > 1; {
		found, first, err := s.decidedBefore(ctx, before, asked)
		if err != nil {
			return value.Box{}, err
		}
		for _, r := range slices.Backward(found) {
			if len(rows) >= asked.Limit {
				return page(rows, r.Seq+1), nil
			}
			rows = append(rows, s.decisionRows(ctx, r, asked)...)
		}
		before = first
		if before > 1 && time.Since(began) > searchTime {
			return page(rows, before), nil
		}
	}
	return page(rows, 0), nil
}

func isWanted(d record.Decision, asked wire.RuleSearch) bool {
	return d.Rule == asked.Rule && (asked.Text == "" || string(d.Reason) == asked.Text)
}

// decidedBefore returns the wanted records of one stretch of the log, and that stretch's first seq. That is 1 if nothing
// earlier is kept.
func (s *Service) decidedBefore(ctx context.Context, before uint64, asked wire.RuleSearch) (found []*record.Record, first uint64, err error) {
	first = before - min(before-1, recordsPerStretch)
	for after := first - 1; after+1 < before; {
		records, last, err := s.store.Skim(ctx, after, func(e record.Encoded) bool { return e.Is((*record.Decided)(nil)) })
		if gap := new(store.Gap); errors.As(err, &gap) {
			after = gap.First - 1
			if !gap.Damaged {
				first = 1
			}
			continue
		} else if err != nil {
			return nil, 0, err
		}
		for _, r := range records {
			decided, ok := r.Body.(*record.Decided)
			if ok && r.Seq < before && slices.ContainsFunc(decided.Decisions, func(d record.Decision) bool { return isWanted(d, asked) }) {
				found = append(found, r)
			}
		}
		after = last
	}
	return found, first, nil
}

func (s *Service) decisionRows(ctx context.Context, r *record.Record, asked wire.RuleSearch) (rows []any) {
	event := s.eventOf(ctx, r)
	for _, d := range slices.Backward(r.Body.(*record.Decided).Decisions) {
		if !isWanted(d, asked) {
			continue
		}
		row := d.Fields(r.Offset)
		row.Set("time", wire.Stamp(r.Wall()))
		if event != nil {
			row.Update(value.NewDict("seq", event.Seq, "tag", event.Tag()))
		}
		rows = append(rows, row)
	}
	return rows
}

// eventOf returns the event that a decision is about, directly or through a reaction, or nil if that cannot be read.
func (s *Service) eventOf(ctx context.Context, r *record.Record) *record.Record {
	for r.Tag() == "" {
		if r.Cause.Seq == 0 {
			return nil
		}
		records, err := s.store.Read(ctx, r.Cause.Seq-1)
		if err != nil {
			return nil
		}
		r = records[0]
	}
	return r
}
