package record

import (
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

var coreKinds = []func() Body{kind[Lead], kind[Tick], kind[Event], kind[Key], kind[Grains], kind[Expire], kind[Restored], kind[Refresh]}

// Lead is a master's first record as leader. The time since the record before it passed without a leader.
type Lead struct {
	Master string `cbor:"1,keyasint"`
	// Steady gives the log's time to any process on the leader's machine, for as long as clock.Boot returns Boot.
	Boot   string       `cbor:"2,keyasint,omitempty"`
	Steady clock.Steady `cbor:"3,keyasint,omitempty"`
	// ByWallClock is set if only the wall clock has measured the time without a leader.
	ByWallClock bool `cbor:"4,keyasint,omitempty"`
}

// Tick shows that there was a leader at its time.
type Tick struct{}

// Expire has the fold forget finished work from before a time, in Unix microseconds. Live work never expires. A table
// may give up a bounded slice for each such record: the leader repeats it for as long as any row is deleted.
type Expire struct {
	Before int64 `cbor:"1,keyasint"`
	// RunsBefore, if set, takes the place of Before for ended runs, and their jobs stay for as long as they do.
	RunsBefore *int64 `cbor:"2,keyasint,omitempty"`
	// LogBegins, if set, is the time of the log's first record. A job stays if a record from then on has a Reference to it.
	LogBegins int64 `cbor:"3,keyasint,omitempty"`
}

// Restored follows the last record of a backup whose master may have gone on. What was unfinished then may have been done
// since, and so is held for the operator.
type Restored struct {
	// Suspend ends the logins, and suspends the API tokens and listeners, since any may have been revoked. Older records
	// lack it.
	Suspend bool `cbor:"1,keyasint,omitempty"`
}

// Refresh is a call of a runner that updates what a master keeps on its own machine, and that the others so repeat.
type Refresh struct {
	Call wire.Call `cbor:"1,keyasint"`
}

// Event is an event that is nothing else.
type Event struct {
	Name   string      `cbor:"1,keyasint"`
	Fields *value.Dict `cbor:"2,keyasint"`
}

// KeyState is what the master thinks of a key.
type KeyState string

// The states of a key.
const (
	Pending  KeyState = "pending"
	Accepted KeyState = "accepted"
	Rejected KeyState = "rejected"
	Deleted  KeyState = "deleted"
)

// Key changes the state of a minion's key.
type Key struct {
	ID     string   `cbor:"1,keyasint"`
	Public string   `cbor:"2,keyasint"`
	State  KeyState `cbor:"3,keyasint"`
	// Imported is set for a key that Salt's master had in this state. It is no event, since nothing has changed for its minion.
	Imported bool `cbor:"4,keyasint,omitempty"`
	// Replacing is set on the deletion and the acceptance by which a NextKey takes over an id. They make one event.
	Replacing bool `cbor:"5,keyasint,omitempty"`
}

// Grains are what the sender now reports of itself.
type Grains struct {
	Grains *value.Dict `cbor:"1,keyasint"`
}

func (*Lead) Kind() string     { return "lead" }
func (*Expire) Kind() string   { return "expire" }
func (*Restored) Kind() string { return "restored" }
func (*Refresh) Kind() string  { return "refresh" }
func (*Tick) Kind() string     { return "tick" }
func (*Event) Kind() string    { return "event" }
func (*Key) Kind() string      { return "key" }
func (*Grains) Kind() string   { return "grains" }

func (e *Event) Tag() string              { return e.Name }
func (e *Event) Data(*Record) *value.Dict { return e.Fields.Clone() }

var keyActs = map[KeyState]string{Accepted: "accept", Rejected: "reject", Deleted: "delete"}

func (k *Key) Tag() string {
	if k.State == Pending || k.Imported || k.Replacing && k.State == Deleted {
		return ""
	}
	return "salt/key"
}

func (k *Key) Data(*Record) *value.Dict {
	act := keyActs[k.State]
	if k.Replacing {
		act = "replace"
	}
	return value.NewDict("result", true, "act", act, "id", k.ID)
}
