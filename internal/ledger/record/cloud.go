package record

import (
	"fmt"

	"github.com/natronhq/natron/internal/lang/value"
)

var cloudKinds = []func() Body{kind[Machine]}

// MachinePhase is how far a cloud machine has come.
type MachinePhase string

// The phases, in order.
const (
	MachineRequested  MachinePhase = "requested"
	MachineAddressed  MachinePhase = "addressed"
	MachineDeployed   MachinePhase = "deployed"
	MachineAnswering  MachinePhase = "answering"
	MachineDestroying MachinePhase = "destroying"
	MachineDestroyed  MachinePhase = "destroyed"
)

// Machine is all that is known of a cloud machine. It takes the place of the last record with its name.
type Machine struct {
	Name  string       `cbor:"1,keyasint"`
	Phase MachinePhase `cbor:"2,keyasint"`
	// JID is the job that began the work, and Cause is that of the work's records.
	JID   string `cbor:"3,keyasint"`
	Cause Cause  `cbor:"4,keyasint,omitzero"`
	// Ended is when the work ended, or 0 while it is live. Error says why it ended short of its goal.
	Ended int64  `cbor:"5,keyasint,omitempty"`
	Error string `cbor:"6,keyasint,omitempty"`

	// Provider is "alias:driver". Its credentials are not among the options.
	Provider string      `cbor:"7,keyasint"`
	Profile  string      `cbor:"8,keyasint,omitempty"`
	Options  *value.Dict `cbor:"9,keyasint,omitempty"`
	// Script is the user's own deploy script as it was checked, or nil.
	Script value.Box `cbor:"10,keyasint,omitzero"`

	// Label is the tag by which the provider's machine is known to be this one.
	Label string `cbor:"11,keyasint,omitempty"`
	// Sent is when the provider last may have been asked for a machine, and Sends how often it may have.
	Sent  int64 `cbor:"12,keyasint,omitempty"`
	Sends int   `cbor:"13,keyasint,omitempty"`
	// NodeID and Node are what the provider calls the machine and says of it.
	NodeID  string      `cbor:"14,keyasint,omitempty"`
	Node    *value.Dict `cbor:"15,keyasint,omitempty"`
	Address string      `cbor:"16,keyasint,omitempty"`

	// Minion is the id of the machine's minion if that belongs to this master. Seed and Public are its key.
	Minion string `cbor:"17,keyasint,omitempty"`
	Seed   []byte `cbor:"18,keyasint,omitempty"`
	Public string `cbor:"19,keyasint,omitempty"`

	Notes []string `cbor:"20,keyasint,omitempty"`

	Callers MachineCallers `cbor:"40,keyasint,omitzero"`
	// Cancelled is set if the creation ended because all of its callers had withdrawn.
	Cancelled bool `cbor:"41,keyasint,omitempty"`
	// StartJob is the job of the machine's start_action, once that has been started.
	StartJob string `cbor:"42,keyasint,omitempty"`

	// Copied has a digest for each entry of file_map that is on the machine. Commands are those of inline_script so far.
	Copied   []string         `cbor:"25,keyasint,omitempty"`
	Commands []MachineCommand `cbor:"26,keyasint,omitempty"`

	// InDriver is set while the create of a driver of Salt's runs, and Made once that is known to have made the machine.
	InDriver bool `cbor:"30,keyasint,omitempty"`
	Made     bool `cbor:"31,keyasint,omitempty"`
	// Login is the options that it gave the deployer, and LoginReplaces is how those were configured at the time.
	Login         *value.Dict `cbor:"32,keyasint,omitempty"`
	LoginReplaces *value.Dict `cbor:"33,keyasint,omitempty"`
}

// MachineCommand is a command of inline_script that has been begun.
type MachineCommand struct {
	Digest string       `cbor:"1,keyasint"`
	State  CommandState `cbor:"2,keyasint"`
	Notes  []string     `cbor:"3,keyasint,omitempty"`
}

// CommandState is how far a MachineCommand has come.
type CommandState string

// The states. A command is interrupted once a failure has said that its end is unknown.
const (
	CommandBegun       CommandState = "begun"
	CommandInterrupted CommandState = "interrupted"
	CommandEnded       CommandState = "ended"
)

// MachineCallers are those for whom a machine is created.
type MachineCallers struct {
	// Jobs have begun or joined the creation, and Withdrawn are those of them that have been aborted since.
	Jobs      []string `cbor:"1,keyasint,omitempty"`
	Withdrawn []string `cbor:"2,keyasint,omitempty"`
	// Runs are those of which the jobs are a part, at any depth.
	Runs []string `cbor:"3,keyasint,omitempty"`
}

func (*Machine) Kind() string { return "machine" }

// Gone reports whether the provider can have no machine for this record.
func (m *Machine) Gone() bool {
	return m.Phase == MachineDestroyed || m.Ended != 0 && m.NodeID == "" && m.Sends == 0
}

// Describe says what there is of the machine, in words that follow its name.
func (m *Machine) Describe() string {
	there := fmt.Sprintf("exists at %s with the id %s", m.Provider, m.NodeID)
	if state := m.Node.Str("state"); state != "" {
		there = there + ", last seen " + state
	}
	switch {
	case m.Phase == MachineDestroyed:
		return "has been destroyed"
	case m.Phase == MachineDestroying:
		return "has been ordered destroyed"
	case m.Gone():
		return "was not created"
	case m.NodeID == "" && m.Ended == 0:
		return "is still being created for another caller"
	case m.NodeID == "":
		return "may exist at " + m.Provider + ", which was asked for it; see salt-cloud -Q"
	case m.Ended == 0:
		return there + ", and is still being created for another caller"
	case m.Error != "":
		return fmt.Sprintf("%s, and is unfinished at the phase %s: %s", there, m.Phase, m.Error)
	}
	return there + ", and is finished"
}
