package simulation

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// Test is one entry of a file of tests: a run, what happens to it, and how it is to end.
type Test struct {
	testKeys
	line    int
	minions []statedMinion
	returns []*statedReturn
	events  []statedEvent
}

type testKeys struct {
	Name      string      `arg:"name"`
	Mods      fn.Names    `arg:"mods,required"`
	Pillar    *value.Dict `arg:"pillar"`
	Saltenv   string      `arg:"saltenv"`
	Pillarenv string      `arg:"pillarenv"`
	Test      bool        `arg:"test"`
	User      string      `arg:"user" default:"test"`
	Key       string      `arg:"key"`
	Deadline  any         `arg:"deadline"`
	Minions   any         `arg:"minions"`
	Returns   []any       `arg:"returns"`
	Events    []any       `arg:"events"`
	expectation
}

// expectation says how a run stands.
type expectation struct {
	Status string      `arg:"status"`
	Error  string      `arg:"error"`
	Expect *value.Dict `arg:"expect"`
}

type statedMinion struct {
	id string
	minionKeys
}

type minionKeys struct {
	Grains *value.Dict `arg:"grains"`
	Pillar *value.Dict `arg:"pillar"`
	Down   bool        `arg:"down"`
}

// statedEvent is something that happens while the run is under way.
type statedEvent struct {
	line int
	eventKeys
	// command is the call of the runner that a person gives, without the run's id. It has no function for an event.
	command wire.Call
}

type eventKeys struct {
	After   time.Duration `arg:"after"`
	Tag     string        `arg:"tag"`
	Data    *value.Dict   `arg:"data"`
	ID      string        `arg:"id"`
	Approve string        `arg:"approve"`
	Deny    string        `arg:"deny"`
	Command string        `arg:"command"`
	User    string        `arg:"user"`
	Groups  fn.Names      `arg:"groups"`
	Comment string        `arg:"comment"`
	expectation
}

var (
	runStatuses = []string{record.RunSucceeded, record.RunFailed, record.Cancelled, record.Waiting, record.Paused, record.Running}
	commands    = []string{"cancel", "pause", "resume", "retry"}
)

// ReadTests reads a YAML list of tests.
func ReadTests(name, text string) ([]*Test, error) {
	list, err := yaml.Parse(name, text)
	if err != nil {
		return nil, err
	}
	entries, _ := value.Items(list)
	if len(entries) == 0 {
		return nil, source.Errorf(name, 1, "want a list of tests, each with mods, minions and expect")
	}
	tests := make([]*Test, len(entries))
	for i, entry := range entries {
		r := reader{line: 1}
		if tests[i], err = r.test(entry); err != nil {
			return nil, source.Errorf(name, r.line, "test %d: %w", i+1, err)
		}
	}
	return tests, nil
}

// reader knows the line of the map that it read last.
type reader struct{ line int }

// bind reads a map into the struct of its keys.
func bind[Keys any](r *reader, what string, written any) (keys Keys, err error) {
	fields, _ := written.(*value.Dict)
	if fields.Len() == 0 {
		return keys, fmt.Errorf("%s is %s, want a map", what, value.Show(written))
	}
	r.line = fields.Entries()[0].Line
	var known []string
	for _, param := range fn.Params[Keys]() {
		known = append(known, param.Name)
	}
	if err := r.checkKeys(what, fields, known); err != nil {
		return keys, err
	}
	return fn.Bind[Keys](fn.Args{Keywords: fields})
}

func (r *reader) checkKeys(what string, fields *value.Dict, known []string) error {
	for _, e := range fields.Entries() {
		if key := value.Str(e.Key); !slices.Contains(known, key) {
			r.line = e.Line
			return fmt.Errorf("%s has no key %q%s", what, key, cmp.Or(source.Suggest(key, known), "; its keys are "+strings.Join(known, ", ")))
		}
	}
	return nil
}

func oneOf(key, given string, choices []string) error {
	if given != "" && !slices.Contains(choices, given) {
		return fmt.Errorf("%s is %q, want one of %s", key, given, strings.Join(choices, ", "))
	}
	return nil
}

func (r *reader) test(entry any) (t *Test, err error) {
	t = &Test{}
	if t.testKeys, err = bind[testKeys](r, "a test", entry); err != nil {
		return nil, err
	}
	t.line, t.Name = r.line, cmp.Or(t.Name, strings.Join(t.Mods, ","))
	if err := r.expectation(&t.expectation); err != nil {
		return nil, err
	}
	r.line = t.line
	if t.minions, err = r.minions(t.Minions); err != nil {
		return nil, err
	}
	for _, written := range t.Returns {
		stated, err := r.statedReturn(written)
		if err != nil {
			return nil, err
		}
		t.returns = append(t.returns, stated)
	}
	for _, written := range t.Events {
		event, err := r.event(written)
		if err != nil {
			return nil, err
		}
		t.events = append(t.events, event)
	}
	return t, nil
}

// minions reads a list of ids, or a map by id.
func (r *reader) minions(written any) (minions []statedMinion, err error) {
	byID, isMap := written.(*value.Dict)
	if !isMap && written != nil {
		ids, err := fn.Convert[fn.Names](written)
		if err != nil {
			return nil, fmt.Errorf("minions is %s, want a list of ids or a map by id", value.Show(written))
		}
		byID = value.NewDict()
		for _, id := range ids {
			byID.Set(id, nil)
		}
	}
	for id, keys := range byID.All() {
		m := statedMinion{id: value.Str(id)}
		if err = wire.CheckID(m.id); err == nil && value.Truth(keys) {
			m.minionKeys, err = bind[minionKeys](r, "the minion "+m.id, keys)
		}
		if err != nil {
			return nil, err
		}
		minions = append(minions, m)
	}
	return minions, nil
}

func (r *reader) event(written any) (e statedEvent, err error) {
	if e.eventKeys, err = bind[eventKeys](r, "an event", written); err != nil {
		return e, err
	}
	e.line = r.line
	switch {
	case len(slices.DeleteFunc([]string{e.Tag, e.Approve, e.Deny, e.Command}, func(s string) bool { return s == "" })) > 1:
		err = errors.New("an event has at most one of tag, approve, deny and command")
	case e.Tag == "" && (e.Data != nil || e.ID != ""):
		err = errors.New("data and id need a tag")
	case e.Approve+e.Deny+e.Command == "" && e.User+e.Error != "":
		err = errors.New("user and error need approve, deny or command")
	case e.Approve+e.Deny == "" && (e.Comment != "" || e.Groups != nil):
		err = errors.New("comment and groups need approve or deny")
	case e.Tag != "":
		err = wire.Operator().CheckEvent(e.Tag, e.Data)
	case e.Command != "":
		e.command, err = wire.Call{Fun: "orch." + e.Command}, oneOf("command", e.Command, commands)
	case e.Approve != "":
		e.command = answerCall(record.Approve, e.Approve, e.Comment)
	case e.Deny != "":
		e.command = answerCall(record.Deny, e.Deny, e.Comment)
	}
	if err != nil {
		return e, err
	}
	return e, r.expectation(&e.expectation)
}

func answerCall(verb record.Verb, step, comment string) wire.Call {
	call := wire.Call{Fun: "orch." + string(verb), Kwargs: value.NewDict("step", step)}
	if comment != "" {
		call.Kwargs.Set("comment", comment)
	}
	return call
}
