package store

import (
	"maps"
	"strconv"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// State is the fold of the log. The fold reads no configuration, file or clock.
type State struct {
	Position
	senders Archive[Sent]
	// Refreshes holds the last call of each function that every master repeats.
	Refreshes Live[Refresh]
	AccessTables
	JobTables
	ReactionTables
	RunTables
	MineTables
	CloudTables
	ScheduleTables
	ThoriumTables
	APITables
	SaltTables
	PauseTables
	LossTables
	targets targetIndex
	// hasReferences is set once a record with references has been folded, so that the checkpoint needs format 3.
	hasReferences bool
	// frame is the one being folded.
	frame *record.Frame
}

// Position is the point in the log for which a state stands.
type Position struct {
	// Log is the position of the last frame's end.
	Log uint64 `cbor:"1,keyasint"`
	// Seq and Time are those of the last record.
	Seq  uint64 `cbor:"2,keyasint"`
	Time int64  `cbor:"3,keyasint"`
	// LastJID is the greatest job id so far.
	LastJID string `cbor:"4,keyasint"`
	// Led is when the last leader began.
	Led   int64 `cbor:"5,keyasint"`
	Sweep Sweep `cbor:"6,keyasint,omitzero"`
	// Restored is the seq of the last record.Restored.
	Restored uint64       `cbor:"7,keyasint,omitempty"`
	Clock    ClockHistory `cbor:"12,keyasint,omitzero"`
}

// Minion is what the master knows of an accepted minion.
type Minion struct {
	Grains *value.Dict `cbor:"1,keyasint,omitempty"`
	// Time is when the grains were stored. Rows of earlier releases lack it.
	Time int64 `cbor:"2,keyasint,omitempty"`
}

// Share makes it a sharingRow.
func (m *Minion) Share(like *Minion) { m.Grains.Share(like.Grains) }

// Refresh is a record.Refresh and its seq.
type Refresh struct {
	Call wire.Call `cbor:"1,keyasint"`
	Seq  uint64    `cbor:"2,keyasint"`
}

// Sent is the last record that was committed under one sender's epoch.
type Sent struct {
	Counter uint64 `cbor:"1,keyasint"`
	Time    int64  `cbor:"2,keyasint"`
	// JID is set if that record was a job.
	JID string `cbor:"3,keyasint,omitempty"`
}

// tables returns every table under its stored name.
func (s *State) tables() map[string]table {
	all := map[string]table{"senders": &s.senders, "refreshes": &s.Refreshes}
	maps.Copy(all, s.AccessTables.tables())
	maps.Copy(all, s.JobTables.tables())
	maps.Copy(all, s.ReactionTables.tables())
	maps.Copy(all, s.RunTables.tables())
	maps.Copy(all, s.MineTables.tables())
	maps.Copy(all, s.CloudTables.tables())
	maps.Copy(all, s.ScheduleTables.tables())
	maps.Copy(all, s.ThoriumTables.tables())
	maps.Copy(all, s.APITables.tables())
	maps.Copy(all, s.SaltTables.tables())
	maps.Copy(all, s.PauseTables.tables())
	maps.Copy(all, s.LossTables.tables())
	return all
}

func senderKey(sender string, epoch uint64) string {
	return sender + "/" + strconv.FormatUint(epoch, 16)
}

// LastSent returns what a sender last committed in an epoch. Numbers up to its counter are repeats.
func (s *State) LastSent(sender string, epoch uint64) Sent {
	if sent := s.senders.Get(senderKey(sender, epoch)); sent != nil {
		return *sent
	}
	return Sent{}
}

func (s *State) fold(r *record.Record) {
	s.foldClock(r)
	if r.Number != (wire.Number{}) {
		sent := &Sent{Counter: r.Number.Counter, Time: r.Time}
		if job, ok := r.Body.(*record.Job); ok {
			sent.JID = job.JID
		}
		s.senders.put(senderKey(r.Sender, r.Number.Epoch), sent)
	}
	switch body := r.Body.(type) {
	case *record.Lead:
		s.Led = r.Time
	case *record.Refresh:
		s.Refreshes.put(body.Call.Fun, &Refresh{Call: body.Call, Seq: r.Seq})
	case *record.Restored:
		s.Restored = r.Seq
	case *record.Expire:
		s.sweep(body, r.Time)
	}
	s.foldAccess(r)
	s.foldJobs(r)
	s.foldReactions(r)
	s.foldRuns(r)
	s.foldMine(r)
	s.foldCloud(r)
	s.foldSchedule(r)
	s.foldThorium(r)
	s.foldAPI(r)
	s.foldSalt(r)
	s.foldPauses(r)
	s.foldLosses(r)
	s.Seq, s.Time = r.Seq, r.Time
}
