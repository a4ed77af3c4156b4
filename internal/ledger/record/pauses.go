package record

import (
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

var pauseKinds = []func() Body{kind[PauseBegin], kind[PauseEnd], kind[LaneSplit], kind[BreakerCount], kind[ThoriumHeld], kind[ThoriumReleased]}

// PauseBegin pauses or mutes a rule, or one key of it, in the place of an earlier pause of the same. Without a rule it
// pauses all that the master starts by itself, and every run.
type PauseBegin struct {
	Rule string `cbor:"1,keyasint,omitempty"`
	Key  string `cbor:"2,keyasint,omitempty"`
	// Mute drops reactions, where a pause holds them.
	Mute   bool   `cbor:"3,keyasint,omitempty"`
	User   string `cbor:"4,keyasint,omitempty"`
	Reason string `cbor:"5,keyasint,omitempty"`
	// Until, if not 0, is when the leader ends it, by the log's clock.
	Until int64 `cbor:"6,keyasint,omitempty"`
	// Breaker is set if the rule has paused itself.
	Breaker bool `cbor:"7,keyasint,omitempty"`
	// Dropped is the number of waiting reactions that a mute drops in the same frame.
	Dropped int `cbor:"8,keyasint,omitempty"`
}

// PauseEnd ends the PauseBegin of a rule and key.
type PauseEnd struct {
	Rule string `cbor:"1,keyasint,omitempty"`
	Key  string `cbor:"2,keyasint,omitempty"`
	// User is who ended it or, if it has Expired, who set its time.
	User    string `cbor:"3,keyasint,omitempty"`
	Expired bool   `cbor:"4,keyasint,omitempty"`
	// Drop, without a rule, drops the held scheduled jobs and Thorium actions. Reactions are ended by records of their own,
	// and Dropped is their number.
	Drop    bool `cbor:"5,keyasint,omitempty"`
	Dropped int  `cbor:"6,keyasint,omitempty"`
}

// LaneSplit moves the waiting reactions of one key from the lane that a rule's keys share to the key's own.
type LaneSplit struct {
	Rule string `cbor:"1,keyasint"`
	Key  string `cbor:"2,keyasint"`
}

// BreakerCount counts a failure towards a rule's breaker, and forgets so many of the earliest.
type BreakerCount struct {
	Rule   string `cbor:"1,keyasint"`
	Forget int    `cbor:"2,keyasint,omitempty"`
}

// ThoriumHeld keeps a job of Thorium's until a pause has ended. Its cause is that of the job.
type ThoriumHeld struct {
	Spec wire.Spec `cbor:"1,keyasint"`
}

// ThoriumReleased removes the first held job, which is started in the same frame.
type ThoriumReleased struct{}

func (*PauseBegin) Kind() string      { return "pause.begin" }
func (*PauseEnd) Kind() string        { return "pause.end" }
func (*LaneSplit) Kind() string       { return "lane.split" }
func (*BreakerCount) Kind() string    { return "breaker.count" }
func (*ThoriumHeld) Kind() string     { return "thorium.held" }
func (*ThoriumReleased) Kind() string { return "thorium.released" }

// State is "paused" or "muted".
func (p *PauseBegin) State() string {
	if p.Mute {
		return "muted"
	}
	return "paused"
}

func (p *PauseBegin) Tag() string {
	if p.Rule == "" {
		return "natron/paused"
	}
	return "natron/rules/" + p.State()
}

func (p *PauseBegin) Data(r *Record) *value.Dict {
	data := value.NewDict("user", p.User, "reason", p.Reason)
	if p.Rule == "" {
		return data
	}
	var until string
	if p.Until != 0 {
		until = wire.Stamp(p.Until + r.Offset)
	}
	data.Update(value.NewDict("rule", p.Rule, "key", p.Key, "until", until, "breaker", p.Breaker, "dropped", p.Dropped))
	return data
}

func (p *PauseEnd) Tag() string {
	if p.Rule == "" {
		return "natron/resumed"
	}
	return "natron/rules/resumed"
}

func (p *PauseEnd) Data(*Record) *value.Dict {
	data := value.NewDict("user", p.User, "drop", p.Drop, "dropped", p.Dropped)
	if p.Rule != "" {
		data.Update(value.NewDict("rule", p.Rule, "key", p.Key, "expired", p.Expired))
	}
	return data
}
