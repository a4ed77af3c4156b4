package connect

import (
	"slices"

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

// setup returns what the sink's driver is given.
func (r *sinkRunner) setup() Setup {
	setup := r.master.setup(SinkKind, r.name)
	if r.options.When != "" || !slices.Contains(r.options.Tags, "*") {
		setup.Selects = func(entry *record.Record) bool {
			_, chosen := r.choose(entry)
			return chosen
		}
	}
	return setup
}
