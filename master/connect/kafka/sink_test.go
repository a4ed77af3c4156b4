package kafka

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/connect"
	"github.com/natronhq/natron/master/connect/sinktest"
)

func openSink(t *testing.T, options SinkOptions) connect.Sink {
	t.Helper()
	opened, err := OpenSink(t.Context(), connect.Setup{}, options)
	must(t, err)
	t.Cleanup(func() { must(t, opened.Close()) })
	return opened
}

// numberedEvents have the seqs from 1, and three tags in turn.
func numberedEvents(count int) (events []connect.Event) {
	for i := range count {
		events = append(events, connect.Event{Logged: wire.Logged{Seq: uint64(i + 1), Tag: fmt.Sprint("tag/", i%3), Data: value.NewDict()}})
	}
	return events
}

// sendAll returns the seqs that were refused.
func sendAll(t *testing.T, sink connect.Sink, events []connect.Event) (refused []uint64) {
	t.Helper()
	for len(events) > 0 {
		sent, err := sink.Send(t.Context(), events)
		if refusal := new(connect.RefusedError); errors.As(err, &refusal) {
			refused = append(refused, events[sent].Seq)
			sent++
		} else {
			must(t, err)
		}
		events = events[sent:]
	}
	return refused
}

func TestSinkPassesTheContract(t *testing.T) {
	server := startServer(t, kfake.SeedTopics(1, topic))
	sinktest.Run(t, sinktest.Server{
		Driver:  connect.NewDriver("kafka", OpenSink),
		Options: fmt.Sprintf("{brokers: '%s', topic: %s}", server.Address, topic),
		Received: func() (events []wire.Logged) {
			records, err := server.Records(t.Context(), topic)
			must(t, err)
			for _, record := range records {
				events = append(events, sinktest.Parse(t, record.Value))
			}
			return events
		},
		Stop:  server.Kill,
		Start: func() { must(t, server.Restart()) },
		Spoil: func(event *connect.Event) { event.Data.Set("text", incompressible(1<<20)) },
	})
}

func TestRecordsHaveKeysAndHeadersAndWaitForAllReplicas(t *testing.T) {
	server := startServer(t, kfake.SeedTopics(1, topic))
	server.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if acks := request.(*kmsg.ProduceRequest).Acks; acks != -1 {
			t.Errorf("acks is %d", acks)
		}
		return nil, nil, false
	})
	events := numberedEvents(3)
	events[0].Data.Set("order", value.NewDict("id", int64(7)))
	events[1].Data.Set("order", int64(1))
	sendAll(t, openSink(t, SinkOptions{Cluster: clusterOf(server), Topic: topic, Key: "data.order.id"}), events)
	records, err := server.Records(t.Context(), topic)
	must(t, err)
	var got []string
	for i, record := range records {
		got = append(got, fmt.Sprintf("%s %s", record.Key, record.Headers))
		if want := events[i].AppendJSON(nil); string(record.Value) != string(want) {
			t.Errorf("the value is %s, want %s", record.Value, want)
		}
	}
	want := []string{"7 [{natron-seq 1} {natron-tag tag/0} {natron-via }]", "tag/1 [{natron-seq 2} {natron-tag tag/1} {natron-via }]", "tag/2 [{natron-seq 3} {natron-tag tag/2} {natron-via }]"}
	if !slices.Equal(got, want) {
		t.Errorf("the records are %q, want %q", got, want)
	}
}

// incompressible returns text of twice the length.
func incompressible(length int) string {
	bytes := make([]byte, length)
	_, _ = rand.NewChaCha8([32]byte{}).Read(bytes) // it never fails
	return fmt.Sprintf("%x", bytes)
}

func TestOnlyARecordThatIsTooLargeIsRefused(t *testing.T) {
	for _, mayDescribe := range []bool{true, false} {
		t.Run(fmt.Sprint("the limit is known: ", mayDescribe), func(t *testing.T) {
			server := startServer(t)
			must(t, server.CreateTopic(topic, 4, map[string]string{"max.message.bytes": "2000"}))
			if !mayDescribe {
				server.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Err: kerr.TopicAuthorizationFailed, Count: -1})
			}
			events := numberedEvents(300)
			events[40].Data.Set("text", incompressible(5000))
			events[200].Data.Set("text", incompressible(1<<20))
			if refused := sendAll(t, openSink(t, SinkOptions{Cluster: clusterOf(server), Topic: topic}), events); !slices.Equal(refused, []uint64{41, 201}) {
				t.Errorf("refused %v", refused)
			}
			records, err := server.Records(t.Context(), topic)
			must(t, err)
			last := map[string]int{}
			for _, record := range records {
				seq, _ := strconv.Atoi(string(record.Headers[0].Value))
				if seq <= last[string(record.Key)] {
					t.Fatalf("%d comes after %d of the same key", seq, last[string(record.Key)])
				}
				last[string(record.Key)] = seq
			}
			if len(records) != 298 {
				t.Errorf("there are %d records", len(records))
			}
		})
	}
}

func TestATopicWithAHigherLimitTakesMore(t *testing.T) {
	server := startServer(t)
	must(t, server.CreateTopic(topic, 1, map[string]string{"max.message.bytes": "5000000"}))
	events := numberedEvents(1)
	events[0].Data.Set("text", incompressible(1<<20))
	if refused := sendAll(t, openSink(t, SinkOptions{Cluster: clusterOf(server), Topic: topic}), events); refused != nil || server.Count(topic) != 1 {
		t.Errorf("refused %v, and stored %d", refused, server.Count(topic))
	}
}

func TestWhatAnOperatorCanFixIsNoRefusal(t *testing.T) {
	server := startServer(t, kfake.SeedTopics(1, topic), kfake.AllowAutoTopicCreation())
	_, err := OpenSink(t.Context(), connect.Setup{}, SinkOptions{Cluster: clusterOf(server), Topic: "typo"})
	wantError(t, err, "the topic typo does not exist")
	for _, cause := range []*kerr.Error{kerr.TopicAuthorizationFailed, kerr.NotEnoughReplicas} {
		fault := server.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: cause, Count: -1})
		sent, err := openSink(t, SinkOptions{Cluster: clusterOf(server), Topic: topic}).Send(t.Context(), numberedEvents(5))
		if refusal := new(connect.RefusedError); sent != 0 || !errors.Is(err, cause) || errors.As(err, &refusal) {
			t.Errorf("sent %d, with the error %v", sent, err)
		}
		fault.Remove()
	}
}
