//go:build integration

package mqtt

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/connect"
	"github.com/natronhq/natron/master/connect/mqtt/mosquittotest"
	"github.com/natronhq/natron/master/connect/sinktest"
)

func openSink(t *testing.T, broker *mosquittotest.Broker) connect.Sink {
	t.Helper()
	sink, err := open(t, OpenSink, "broker", broker.URL())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { sink.Close() })
	return sink
}

func tagged(tags ...string) (events []connect.Event) {
	for i, tag := range tags {
		events = append(events, connect.Event{Logged: wire.Logged{Seq: uint64(i + 1), Tag: tag, Data: value.NewDict()}})
	}
	return events
}

// seqsUpTo waits for the event with a seq, and returns the seqs of all that have arrived.
func seqsUpTo(t *testing.T, subscriber *mosquittotest.Subscriber, last string) string {
	t.Helper()
	var seqs []string
	await(t, "event "+last, func() bool {
		seqs = nil
		for _, m := range subscriber.Messages() {
			seqs = append(seqs, m.Properties["seq"])
		}
		return slices.Contains(seqs, last)
	})
	return strings.Join(seqs, " ")
}

func isRefusal(err error) bool { return errors.As(err, new(*connect.RefusedError)) }

func TestSinkContract(t *testing.T) {
	broker := mosquittotest.Start(t, "max_packet_size 2000")
	subscriber := broker.Subscribe("site/#")
	sinktest.Run(t, sinktest.Server{
		Driver:  connect.NewDriver("mqtt", OpenSink),
		Options: "{broker: '" + broker.URL() + "', prefix: site}",
		Received: func() (events []wire.Logged) {
			for _, m := range subscriber.Messages() {
				events = append(events, sinktest.Parse(t, []byte(m.Payload)))
			}
			return events
		},
		Stop:  broker.Stop,
		Start: broker.Restart,
		Spoil: func(e *connect.Event) { e.Data.Set("text", strings.Repeat("x", 2000)) },
	})
}

func TestBrokerTakesEveryTag(t *testing.T) {
	broker := mosquittotest.Start(t)
	subscriber := broker.Subscribe("natron/events/#")
	events := tagged("a/b", "+/#", "\x00\u0085\ufffe\xff", strings.Repeat("/", 500), strings.Repeat("é", 40_000))
	if sent, err := openSink(t, broker).Send(t.Context(), events); sent != len(events) || err != nil {
		t.Fatalf("sent %d: %v", sent, err)
	}
	if got := seqsUpTo(t, subscriber, "5"); got != "1 2 3 4 5" {
		t.Errorf("got %s", got)
	}
	if first := subscriber.Messages()[0]; first.Topic != "natron/events/a/b" || first.Payload != string(events[0].AppendJSON(nil)) {
		t.Errorf("got %+v", first)
	}
}

func TestLargeEventAloneIsRefused(t *testing.T) {
	for _, limit := range []string{"max_packet_size 1000", "message_size_limit 1000"} {
		t.Run(limit, func(t *testing.T) {
			broker := mosquittotest.Start(t, limit, "max_queued_messages 1000") // with 0, Mosquitto 2.0 disconnects after a refusal
			subscriber, sink := broker.Subscribe("#"), openSink(t, broker)
			events := tagged("a", "b", "large", "d", "e")
			events[2].Data.Set("text", strings.Repeat("x", 2000))
			if sent, err := sink.Send(t.Context(), events[:4]); sent != 2 || !isRefusal(err) {
				t.Fatalf("sent %d: %v", sent, err)
			}
			if sent, err := sink.Send(t.Context(), events[3:]); sent != 2 || err != nil {
				t.Fatalf("sent %d of the rest: %v", sent, err)
			}
			if got := seqsUpTo(t, subscriber, "5"); got != "1 2 4 5" {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestMissingPermissionHoldsEvents(t *testing.T) {
	broker := mosquittotest.Start(t, "acl_file "+writeFile(t, "topic readwrite natron/events/open\n"))
	subscriber := broker.Subscribe("#")
	events := tagged("closed", "open", "open")
	sent, err := openSink(t, broker).Send(t.Context(), events[:2])
	if wantError(t, err, "not authorized"); sent != 0 || isRefusal(err) {
		t.Errorf("sent %d: %v", sent, err)
	}
	if _, err := openSink(t, broker).Send(t.Context(), events[2:]); err != nil {
		t.Fatal(err)
	}
	if got := seqsUpTo(t, subscriber, "3"); got != "3" {
		t.Errorf("got %s, so an event has overtaken the one that is held", got)
	}
}

func TestSinkWithoutBrokerHoldsEvents(t *testing.T) {
	broker := mosquittotest.Start(t)
	sink := openSink(t, broker)
	broker.Kill()
	if sent, err := sink.Send(t.Context(), tagged("a", "b")); sent != 0 || err == nil || isRefusal(err) {
		t.Errorf("sent %d: %v", sent, err)
	}
	_, err := open(t, OpenSink, "broker", mosquittotest.Start(t, "max_qos 0").URL())
	wantError(t, err, "only QoS 0")
}
