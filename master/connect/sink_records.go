package connect

import (
	"fmt"
	"slices"

	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// take returns what the sink is given for a record, if anything. A driver with Records applies tag and when itself.
func (r *sinkRunner) take(entry *record.Record) (Event, bool) {
	wanted := r.endpoint.driver.Records
	switch {
	case wanted == nil:
		return r.choose(entry)
	case !wanted(entry):
		return Event{}, false
	case entry.Tag() == "":
		return Event{Logged: wire.Logged{Seq: entry.Seq, Time: entry.Wall(), Data: value.NewDict()}, Record: entry}, true
	}
	event := entry.Event()
	event.Data = value.Mask(event.Data).(*value.Dict)
	return Event{Logged: event, Record: entry}, true
}

// choose returns a record's event if the sink wants it, or has to report that it cannot tell.
func (r *sinkRunner) choose(entry *record.Record) (Event, bool) {
	tag := entry.Tag()
	if tag == "" || !slices.ContainsFunc(r.options.Tags, func(pattern string) bool { return glob.Match(pattern, tag) }) {
		return Event{}, false
	}
	logged, wanted, err := r.filter(entry)
	via, looped := r.via(logged)
	event := Event{Logged: logged, Record: entry, Via: via}
	if err != nil && !isReport(tag) {
		event.whenErr = fmt.Errorf("when failed: %w", err)
	}
	return event, !looped && (wanted || event.whenFailed())
}

// setup returns what the sink's driver is given.
func (r *sinkRunner) setup() Setup {
	setup := r.master.setup(SinkKind, r.name)
	if r.options.When != "" || !slices.Contains(r.options.Tags, "*") {
		setup.Selects = func(entry *record.Record) bool {
			event, chosen := r.choose(entry)
			if event.whenFailed() {
				r.health.update(func(s *Status) { s.setError(fmt.Errorf("the event %d was not sent: %w", entry.Seq, event.whenErr)) })
			}
			return chosen && !event.whenFailed()
		}
	}
	return setup
}
