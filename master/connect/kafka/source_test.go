package kafka

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/natronhq/natron/master/connect"
	"github.com/natronhq/natron/master/connect/kafka/kafkatest"
	"github.com/natronhq/natron/master/connect/sourcetest"
)

// reader runs a source again and again, as a master does, and is its inbox.
type reader struct {
	t      *testing.T
	source *source
	stop   func()

	mu        sync.Mutex
	positions map[string]int64
	messages  []connect.Message
	connected bool
	failure   error
	lags      []int64
}

func newReader(t *testing.T, options SourceOptions) *reader {
	return &reader{t: t, source: &source{options: options, refreshInterval: 20 * time.Millisecond}, positions: map[string]int64{}}
}

func readerOf(t *testing.T, server *kafkatest.Server, start string) *reader {
	return newReader(t, SourceOptions{Cluster: clusterOf(server), Topics: []string{topic}, Start: start})
}

// start returns once the source is connected or has failed.
func (r *reader) start() {
	r.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	r.connected, r.failure = false, nil
	running.Go(func() {
		for ctx.Err() == nil {
			r.Failing(r.source.Receive(ctx, r))
			time.Sleep(5 * time.Millisecond)
		}
	})
	r.stop = func() {
		cancel()
		running.Wait()
	}
	r.t.Cleanup(r.stop)
	r.await("the start", func() bool { return r.connected || r.failure != nil })
}

func (r *reader) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *reader) await(what string, condition func() bool) {
	r.t.Helper()
	for holds, deadline := false, time.Now().Add(90*time.Second); !holds; time.Sleep(2 * time.Millisecond) {
		r.locked(func() {
			if holds = condition(); !holds && time.Now().After(deadline) {
				r.t.Fatalf("waited in vain for %s: positions %v, last error %v, messages %.2000v", what, r.positions, r.failure, r.messages)
			}
		})
	}
}

func (r *reader) awaitFailure(part string) {
	r.t.Helper()
	r.await(part, func() bool { return r.failure != nil && strings.Contains(r.failure.Error(), part) })
}

// expect waits for all that has been stored since the first start: payloads, and a part of each gap's report.
func (r *reader) expect(want ...string) {
	r.t.Helper()
	r.await(want[len(want)-1], func() bool { return len(r.messages) >= len(want) })
	r.locked(func() {
		if !slices.EqualFunc(r.messages, want, func(m connect.Message, w string) bool {
			return string(m.Payload) == w || len(w) > 9 && strings.Contains(m.Gap, w)
		}) {
			r.t.Fatalf("stored %+v, want %q", r.messages, want)
		}
	})
}

func (r *reader) Positions() (positions map[string]int64) {
	r.locked(func() { positions = maps.Clone(r.positions) })
	return positions
}

func (r *reader) Store(ctx context.Context, messages []connect.Message) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, m := range messages {
		r.messages = append(r.messages, m)
		r.positions[m.Position.Partition] = m.Position.Offset
	}
	return ctx.Err()
}

func (r *reader) Seek(ctx context.Context, positions []connect.Position) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, position := range positions {
		r.positions[position.Partition] = position.Offset
	}
	return ctx.Err()
}

func (r *reader) Connected()          { r.locked(func() { r.connected = true }) }
func (r *reader) Failing(cause error) { r.locked(func() { r.failure = cause }) }
func (r *reader) SetLag(lag int64)    { r.locked(func() { r.lags = append(r.lags, lag) }) }

func publish(t *testing.T, server *kafkatest.Server, payloads ...string) {
	t.Helper()
	publishTo(t, server, 0, payloads...)
}

func publishTo(t *testing.T, server *kafkatest.Server, partition int32, payloads ...string) {
	t.Helper()
	client, err := server.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	must(t, err)
	defer client.Close()
	var records []*kgo.Record
	for _, payload := range payloads {
		records = append(records, &kgo.Record{Topic: topic, Partition: partition, Value: []byte(payload)})
	}
	must(t, client.ProduceSync(t.Context(), records...).FirstErr())
}

func TestSourcePassesTheContract(t *testing.T) {
	sourcetest.Run(t, func(t *testing.T) sourcetest.Server {
		server := startServer(t, kfake.SeedTopics(1, topic))
		return sourcetest.Server{Topic: topic, ExactlyOnce: true,
			Publish: func(payloads ...string) { publish(t, server, payloads...) },
			Open: func() connect.Source {
				opened, err := OpenSource(t.Context(), connect.Setup{}, SourceOptions{Cluster: clusterOf(server), Topics: []string{topic}})
				must(t, err)
				return opened
			},
		}
	})
}

func TestWhereANewSourceStarts(t *testing.T) {
	server := startServer(t, kfake.SeedTopics(1, topic))
	publish(t, server, "gone", "old", "older")
	must(t, server.DeleteRecords(topic, 0, 1))
	fromNow, fromOldest := readerOf(t, server, "now"), readerOf(t, server, "oldest")
	fromNow.start()
	fromNow.stop()
	publish(t, server, "new")
	fromNow.start()
	fromNow.expect("new")
	fromOldest.start()
	fromOldest.expect("old", "older", "new")
	fromOldest.await("a lag that falls from 3 to 0", func() bool { return fromOldest.lags[0] == 3 && fromOldest.lags[len(fromOldest.lags)-1] == 0 })
}

func TestAPartitionThatIsAddedIsReadFromItsStart(t *testing.T) {
	server := startServer(t, kfake.SeedTopics(1, topic))
	grow := func(count int32) {
		client, err := server.Client()
		must(t, err)
		defer client.Close()
		request := kmsg.NewPtrCreatePartitionsRequest()
		request.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: topic, Count: count}}
		_, err = request.RequestWith(t.Context(), client)
		must(t, err)
	}
	r := readerOf(t, server, "now")
	r.start()
	grow(2)
	publishTo(t, server, 1, "while reading")
	r.expect("while reading")
	r.stop()
	grow(3)
	publishTo(t, server, 2, "while away")
	r.start()
	r.expect("while reading", "while away")
}

func TestAMissingTopicIsAnErrorAndLosesNothing(t *testing.T) {
	server := startServer(t, kfake.SeedTopics(1, "other"), kfake.AllowAutoTopicCreation())
	r := readerOf(t, server, "now")
	r.source.options.Topics = []string{topic, "other"}
	r.start()
	r.awaitFailure("the topic orders does not exist")
	r.stop()
	must(t, server.CreateTopic(topic, 1, nil))
	publish(t, server, "same")
	must(t, server.Publish(t.Context(), "other", []byte("same")))
	r.start()
	r.expect("same", "same")
}

func TestAMissingTopicStopsNoOther(t *testing.T) {
	server := startServer(t, kfake.SeedTopics(1, topic, "deleted"))
	r := readerOf(t, server, "now")
	r.source.options.Topics = []string{"late", "deleted", topic}
	r.start()
	r.awaitFailure("the topic late does not exist")
	publish(t, server, "a")
	r.expect("a")
	must(t, server.CreateTopic("late", 1, nil))
	must(t, server.Publish(t.Context(), "late", []byte("b")))
	r.expect("a", "b")
	must(t, server.DeleteTopic("deleted"))
	r.awaitFailure("the topic deleted does not exist")
	publish(t, server, "c")
	r.expect("a", "b", "c")
}

func TestOnlyCommittedMessagesAreRead(t *testing.T) {
	server := startServer(t, kfake.SeedTopics(1, topic))
	client, err := server.Client(kgo.TransactionalID("writer"), kgo.DefaultProduceTopic(topic))
	must(t, err)
	defer client.Close()
	begin := func(payload string) {
		must(t, client.BeginTransaction())
		record := &kgo.Record{Key: []byte("k"), Value: []byte(payload), Headers: []kgo.RecordHeader{{Key: "h", Value: []byte("v")}}}
		must(t, client.ProduceSync(t.Context(), record).FirstErr())
	}
	begin("open at the start")
	r := readerOf(t, server, "now")
	r.start()
	must(t, client.EndTransaction(t.Context(), kgo.TryCommit))
	begin("aborted")
	must(t, client.EndTransaction(t.Context(), kgo.TryAbort))
	r.await("a position after both transactions", func() bool { return r.positions["orders/0"] == 4 && r.lags[len(r.lags)-1] == 0 })
	r.expect("open at the start")
	if m := r.messages[0]; string(m.Key) != "k" || !slices.Equal(m.Headers, []connect.Header{{Name: "h", Value: "v"}}) {
		t.Errorf("the message is %+v", m)
	}
}

func TestDeletedOffsetsAreReportedOnce(t *testing.T) {
	server := startServer(t, kfake.SeedTopics(1, topic))
	r := readerOf(t, server, "now")
	r.start()
	r.stop()
	publish(t, server, "a", "b", "c")
	must(t, server.DeleteRecords(topic, 0, 2))
	r.start()
	r.expect("offsets 0 to 1 of orders/0 were deleted", "c")
	r.stop()
	publish(t, server, "d")
	r.start()
	r.expect("offsets 0 to 1 of orders/0 were deleted", "c", "d")
}

func TestOffsetsDeletedJustBeforeTheFirstFetchAreReported(t *testing.T) {
	server := startServer(t, kfake.SeedTopics(1, topic))
	publish(t, server, "a", "b", "c")
	r := readerOf(t, server, "oldest")
	client, err := r.source.options.newClient(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {0: kgo.NewOffset().At(0)}}))
	must(t, err)
	defer client.Close()
	fetch := client.PollFetches(t.Context())[0]
	partition := &fetch.Topics[0].Partitions[0]
	partition.LogStartOffset, partition.Records = 2, partition.Records[2:]
	c := &consumer{inbox: r, positions: map[string]int64{}, ends: map[string]int64{}}
	must(t, c.store(t.Context(), fetch, nil))
	r.expect("offsets 0 to 1 of orders/0 were deleted", "c")
}

func TestAPartitionThatHasLostItsEndIsReportedAndNotReadAgain(t *testing.T) {
	server := startServer(t, kfake.SeedTopics(1, topic))
	publish(t, server, "read")
	r := readerOf(t, server, "now")
	r.start()
	r.stop()
	r.positions["orders/0"] = 5
	r.start()
	publish(t, server, "next")
	r.expect("ends at offset 1, but had been read up to 5", "next")
}

func TestATopicMadeAgainIsReportedAndReadFromItsStart(t *testing.T) {
	remake := func(server *kafkatest.Server, payloads ...string) {
		must(t, server.DeleteTopic(topic))
		must(t, server.CreateTopic(topic, 1, nil))
		publish(t, server, payloads...)
	}
	server := startServer(t, kfake.SeedTopics(1, topic))
	r := readerOf(t, server, "now")
	r.start()
	publish(t, server, "a")
	r.expect("a")
	remake(server, "b", "c")
	r.expect("a", "deleted and made again", "b", "c")
	r.stop()
	remake(server, "d", "e", "f")
	r.start()
	r.expect("a", "deleted and made again", "b", "c", "deleted and made again", "d", "e", "f")

	withoutIDs := startServer(t, kfake.SeedTopics(1, topic), kfake.MaxVersions(kversion.V2_7_0()))
	publish(t, withoutIDs, "a", "b")
	r = readerOf(t, withoutIDs, "now")
	r.start()
	r.stop()
	remake(withoutIDs, "c")
	r.start()
	r.expect("reading goes on at 0", "c")
}

func TestAPartitionWithoutALeaderStopsNoOther(t *testing.T) {
	server := startServer(t, kfake.SeedTopics(2, topic))
	r := readerOf(t, server, "now")
	r.start()
	r.stop()
	publishTo(t, server, 1, "late")
	fault := server.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Topic: topic, Partitions: []int32{1}, Err: kerr.LeaderNotAvailable, Count: -1})
	r.start()
	r.awaitFailure("orders/1: LEADER_NOT_AVAILABLE")
	publishTo(t, server, 0, "early")
	r.expect("early")
	fault.Remove()
	r.expect("early", "late")
}

func TestSourceOutlivesTheBroker(t *testing.T) {
	server := startServer(t, kfake.SeedTopics(1, topic))
	r := readerOf(t, server, "now")
	r.start()
	publish(t, server, "a")
	r.expect("a")
	server.Kill()
	r.awaitFailure("refused")
	must(t, server.Restart())
	publish(t, server, "b")
	r.expect("a", "b")
}
