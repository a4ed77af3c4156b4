package otlp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// maxFailures is the most jobs and reactions whose failure is remembered until their end.
const maxFailures = 16384

// tracer turns records into spans. A span is exported with the record that ends it, and all else is looked up from
// there, so a sink that starts anywhere in the log gives the same spans.
type tracer struct {
	causes
	// failed holds the seqs of jobs and reactions of which a part has failed. It is complete for those from failedSince on.
	failed      map[uint64]bool
	failedSince uint64
}

// takes reports whether a record begins or ends a span.
func takes(r *record.Record) bool {
	switch r.Body.(type) {
	case *record.Match, *record.Reacted, *record.Withdrawn, *record.Job, *record.OwnJob, *record.Return, *record.JobEnd:
		return true
	}
	return r.Tag() != ""
}

// spanEndedBy returns the span that a record ends, or nil.
func (t *tracer) spanEndedBy(ctx context.Context, r *record.Record) (*span, error) {
	if t.failed == nil || len(t.failed) >= maxFailures {
		t.failed, t.failedSince = map[uint64]bool{}, r.Seq
	}
	s, begun, err := t.ending(ctx, r)
	if s == nil || err != nil {
		return nil, err
	}
	trace, err := t.traceOf(ctx, begun.root)
	if err != nil || !trace.selected {
		return nil, err
	}
	parent, err := t.resolve(ctx, begun.parent)
	s.trace, s.id, s.parent = trace.remote.Trace, trace.spanID(begun.span), trace.spanID(parent)
	s.name = cmp.Or(s.name, begun.name)
	s.attributes = slices.Concat(begun.attributes, s.attributes)
	// The length is by the log's clock, which no step of the wall clock affects.
	s.start, s.end = min(cmp.Or(s.start, begun.time), r.Time)+r.Offset, r.Wall()
	return s, err
}

// ending returns what a record says of the span that it ends, with a start by the log's clock, and what began that span.
func (t *tracer) ending(ctx context.Context, r *record.Record) (s *span, begun *cause, err error) {
	s, begun = &span{}, t.note(r)
	switch body := r.Body.(type) {
	case *record.Match, *record.Job, *record.OwnJob, *record.Run, *record.Rerun:
		return nil, nil, nil
	case *record.ReactionFailed:
		t.failed[body.Reaction] = true
		s.failure = cmp.Or(body.Message, "failed")
	case *record.Reacted:
		if begun, err = t.beginning(ctx, r, body.Reaction, "rule", body.Rule); err == nil {
			s.failure, err = t.reactionFailure(body.Reaction)
		}
	case *record.Withdrawn:
		s.attributes = s.attributes.text("natron.status", "withdrawn")
		begun, err = t.beginning(ctx, r, body.Reaction, "rule", body.Rule)
	case *record.Return:
		err = t.endReturn(ctx, r, &body.Return, s)
	case *record.JobEnd:
		if begun, err = t.beginning(ctx, r, r.Cause.Seq, "job", ""); err == nil {
			s.failure, err = t.jobFailure(r.Cause.Seq, body)
		}
	case *record.Step:
		if body.Result == nil {
			return nil, nil, nil
		}
		s.start = body.Started
		if body.Result.Failed() {
			s.failure = cmp.Or(masked(body.Result.Comment.V), body.Status())
		}
	case *record.RunEnd:
		endRun(body, s)
		begun, err = t.beginning(ctx, r, r.Cause.Seq, "run", "")
	}
	return s, begun, err
}

// beginning returns the record that began the span which r ends. If that is gone, the span has no length and no parent.
func (t *tracer) beginning(ctx context.Context, r *record.Record, seq uint64, kind, subject string) (*cause, error) {
	begun, err := t.find(ctx, seq)
	if begun == nil {
		begun = &cause{time: r.Time, root: cmp.Or(r.Cause.Root, seq), span: spanKey{seq: seq}}
		begun.begin(kind, subject)
	}
	return begun, err
}

func endRun(end *record.RunEnd, s *span) {
	mods := strings.Join(end.Mods, ",")
	if mods != "" { // the record of a retry lacks them
		s.name = "run " + mods
	}
	s.attributes = s.attributes.text("natron.jid", end.JID).text("natron.sls", mods).text("natron.status", end.Status)
	if end.Status != record.RunSucceeded {
		s.failure = end.Status
	}
}

// endReturn begins the span with its job, since a minion does not say when it began.
func (t *tracer) endReturn(ctx context.Context, r *record.Record, ret *wire.Return, s *span) error {
	if s.failure = failureOf(ret); s.failure != "" {
		t.failed[r.Cause.Seq] = true
	}
	job, err := t.find(ctx, r.Cause.Seq)
	if job != nil {
		s.start = job.time
	}
	return err
}

func failureOf(ret *wire.Return) string {
	switch {
	case ret == nil:
	case ret.Verdict != wire.Returned:
		return string(ret.Verdict)
	case ret.Code != 0:
		return fmt.Sprint("failed with code ", ret.Code)
	}
	return ""
}

func (t *tracer) jobFailure(seq uint64, end *record.JobEnd) (string, error) {
	failed, err := t.hasFailed(seq, func(s *store.State) bool {
		job := s.Job(end.JID)
		return job != nil && slices.ContainsFunc(job.Answered, func(minion string) bool { return failureOf(s.Return(end.JID, minion)) != "" })
	})
	if failed || len(end.Missing) > 0 {
		return "a target failed or did not return", err
	}
	return "", err
}

func (t *tracer) reactionFailure(seq uint64) (string, error) {
	failed, err := t.hasFailed(seq, func(s *store.State) bool { return s.FailedReactions.Get(store.SeqKey(seq)) != nil })
	if failed {
		return "the reaction failed", err
	}
	return "", err
}

// hasFailed asks the state about a job or a reaction of which the tracer may have missed a part.
func (t *tracer) hasFailed(seq uint64, inState func(*store.State) bool) (failed bool, err error) {
	if t.failed[seq] || seq >= t.failedSince || t.store == nil {
		return t.failed[seq], nil
	}
	err = t.store.View(func(s *store.State) { failed = inState(s) })
	return failed, err
}
