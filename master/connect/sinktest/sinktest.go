// Package sinktest is the contract test that the driver of every sink passes.
package sinktest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/connect"
)

// Server is a running, empty server, and the way to it.
type Server struct {
	Driver connect.Driver[connect.Sink]
	// Options are the driver's, in YAML.
	Options string
	// Received returns all that has arrived so far, in order, with Seq, Tag and Data. See Parse. Data is nil if the
	// driver does not send it whole.
	Received func() []wire.Logged
	// Stop makes the server fail or unreachable, and Start brings it back with what it had received.
	Stop, Start func()
	// Spoil, if set, changes an event into one that the server can never take.
	Spoil func(*connect.Event)
}

// Parse reads what Event.AppendJSON wrote.
func Parse(t *testing.T, text []byte) wire.Logged {
	parsed, err := value.ParseJSON(text)
	document, _ := parsed.(*value.Dict)
	seq, isNumber := document.Get("seq").(int64)
	if err != nil || !isNumber {
		t.Errorf("the server got %.200q, which is no event: %v", text, err)
	}
	return wire.Logged{Seq: uint64(seq), Tag: document.Str("tag"), Data: document.Dict("data")}
}

// Run checks a driver against one server.
func Run(t *testing.T, server Server) {
	options, err := yaml.Parse("options", server.Options)
	if err != nil {
		t.Fatal(err)
	}
	c := &contract{Server: server, options: options.(*value.Dict)}
	for _, step := range []struct {
		name  string
		check func(*testing.T)
	}{
		{"options", c.checkOptions}, {"order", c.checkOrder}, {"refusal", c.checkRefusal},
		{"outage", c.checkOutage}, {"ended context", c.checkContext},
	} {
		if !t.Run(step.name, step.check) {
			return
		}
	}
}

// patience is how long a server may take over anything. No passing test waits for it.
const patience = time.Minute

type contract struct {
	Server
	options *value.Dict
	seq     uint64
}

// events makes the next events. As in a log, their seqs have gaps.
func (c *contract) events(count int) []connect.Event {
	events := make([]connect.Event, count)
	for i := range events {
		c.seq += 3
		data := value.NewDict("n", i, "text", "a \"quoted\"\n{{ 1 }} \\ é 世界 '; --", "nested", value.NewDict("list", value.NewList(true, nil, 1.5)))
		r := &record.Record{Seq: c.seq, Time: time.Now().UnixMicro(), Body: &record.Event{Name: fmt.Sprintf("contract/%d", i%3), Fields: data}}
		events[i] = connect.Event{Logged: r.Event(), Record: r}
	}
	return events
}

// open gives every string option through an sdb:// address, as a site may.
func (c *contract) open(ctx context.Context) (connect.Sink, error) {
	stored, options := map[string]any{}, c.options.Clone()
	for key, v := range c.options.All() {
		if text, ok := value.String(v); ok && !strings.Contains(text, "{{") {
			address := "sdb://contract/" + value.Str(key)
			stored[address] = text
			options.Set(key, address)
		}
	}
	endpoint, err := c.Driver.Configure(options)
	if err != nil {
		return nil, fmt.Errorf("with sdb:// addresses for its strings: %w", err)
	}
	resolve := func(_ context.Context, address string) (any, error) { return stored[address], nil }
	return endpoint.Open(ctx, connect.Setup{Name: "contract", MasterID: "master"}, resolve)
}

func (c *contract) mustOpen(t *testing.T) connect.Sink {
	sink, err := c.open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { sink.Close() })
	return sink
}

func send(t *testing.T, sink connect.Sink, events []connect.Event) (int, error) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	return sink.Send(ctx, events)
}

func mustSend(t *testing.T, sink connect.Sink, events []connect.Event) {
	t.Helper()
	if sent, err := send(t, sink, events); sent != len(events) || err != nil {
		t.Fatalf("Send took %d of %d events: %v", sent, len(events), err)
	}
}

// expect waits for events, which are the latest, and checks their order and content. Repeats are allowed.
func (c *contract) expect(t *testing.T, events []connect.Event) {
	t.Helper()
	var got []wire.Logged
	for deadline := time.Now().Add(patience); len(got) < len(events) && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		seen := map[uint64]bool{}
		got = slices.DeleteFunc(slices.Clone(c.Received()), func(e wire.Logged) bool {
			repeat := seen[e.Seq]
			seen[e.Seq] = true
			return repeat || e.Seq < events[0].Seq
		})
	}
	if len(got) != len(events) {
		t.Fatalf("the server has %d events, want %d", len(got), len(events))
	}
	canonical := value.JSON{SortKeys: true}
	for i, want := range events {
		if got[i].Seq != want.Seq || got[i].Tag != want.Tag || got[i].Data != nil && canonical.Format(got[i].Data) != canonical.Format(want.Data) {
			t.Fatalf("the event %d is %d %s %s, want %s", i, got[i].Seq, got[i].Tag, canonical.Format(got[i].Data), want.AppendJSON(nil))
		}
	}
}

func (c *contract) checkOptions(t *testing.T) {
	if _, err := c.Driver.Configure(c.options); err != nil {
		t.Error(err)
	}
	misspelt := c.options.Clone()
	misspelt.Set("no_such_option", 1)
	if _, err := c.Driver.Configure(misspelt); err == nil || !strings.Contains(err.Error(), "no_such_option") {
		t.Errorf("an unknown option gives %v, want an error that names it", err)
	}
	if _, err := c.Driver.Configure(value.NewDict()); err == nil {
		t.Error("the driver needs no option, so it would try some default address")
	}
	for _, p := range c.Driver.Params() {
		if p.Doc == "" {
			t.Errorf("the option %s has no doc", p.Name)
		}
	}
}

func (c *contract) checkOrder(t *testing.T) {
	sink, events := c.mustOpen(t), c.events(200)
	before := string(events[0].AppendJSON(nil))
	mustSend(t, sink, events[:1])
	mustSend(t, sink, events[1:])
	c.expect(t, events)
	if after := string(events[0].AppendJSON(nil)); after != before {
		t.Errorf("Send changed %s into %s", before, after)
	}
	again := c.mustOpen(t)
	mustSend(t, again, events[190:]) // as after a crash
}

func (c *contract) checkRefusal(t *testing.T) {
	sink, events := c.mustOpen(t), c.events(5)
	if c.Spoil == nil { // then even an odd event must pass
		events[2].Tag = "contract/+/#/ *?%"
		events[2].Record.Body.(*record.Event).Name = events[2].Tag
		mustSend(t, sink, events)
		c.expect(t, events)
		return
	}
	c.Spoil(&events[2])
	if sent, err := send(t, sink, events); sent != 2 || !errors.As(err, new(*connect.RefusedError)) {
		t.Fatalf("Send gives %d, %v; want 2 and a RefusedError", sent, err)
	}
	mustSend(t, sink, events[3:])
	c.expect(t, slices.Delete(events, 2, 3))
}

func (c *contract) checkOutage(t *testing.T) {
	sink, events := c.mustOpen(t), c.events(10)
	mustSend(t, sink, events[:5])
	c.expect(t, events[:5])
	c.Stop()
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if sent, err := sink.Send(ctx, events[5:]); sent != 0 || err == nil || errors.As(err, new(*connect.RefusedError)) {
		t.Errorf("without a server Send gives %d, %v; want 0 and a temporary error", sent, err)
	}
	c.Start()
	mustSend(t, c.mustOpen(t), events[5:])
	c.expect(t, events)
}

func (c *contract) checkContext(t *testing.T) {
	sink, events := c.mustOpen(t), c.events(3)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	sent, err := sink.Send(ctx, events)
	if errors.As(err, new(*connect.RefusedError)) || sent < len(events) && err == nil {
		t.Fatalf("with an ended context Send gives %d, %v; want all sent or a temporary error", sent, err)
	}
	if sent < len(events) {
		mustSend(t, c.mustOpen(t), events[sent:])
	}
	c.expect(t, events)
}
