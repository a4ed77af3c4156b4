package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/natronhq/natron/internal/lang/condition"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/connect"
)

const (
	// defaultBatchLimit is Kafka's default for max.message.bytes.
	defaultBatchLimit = 1<<20 + 12
	// These are the limits of a batch that the client accepts.
	minBatchLimit, maxBatchLimit = 512, 96 << 20
)

// SinkOptions are the options of a sink.
type SinkOptions struct {
	Cluster
	Topic string `arg:"topic,required" doc:"Topic to write to, which must exist."`
	Key   string `arg:"key" doc:"Expression over tag, data and id that gives a record's key. Without a value the key is the tag."`
}

// Check reports options that cannot work.
func (o SinkOptions) Check() error {
	_, err := o.compileKey()
	return cmp.Or(o.check(), checkTopic(o.Topic), err)
}

func (o SinkOptions) compileKey() (*condition.Expr, error) {
	if o.Key == "" || connect.IsSDB(o.Key) {
		return nil, nil
	}
	key, err := condition.Compile(o.Key, "tag", "data", "id")
	if err != nil {
		return nil, fmt.Errorf(`"key": %w`, err)
	}
	return key, nil
}

// OpenSink connects, and checks that the topic exists.
func OpenSink(ctx context.Context, _ connect.Setup, options SinkOptions) (_ connect.Sink, err error) {
	s := &sink{delivered: map[uint64]bool{}}
	if s.key, err = options.compileKey(); err != nil {
		return nil, err
	}
	limit, err := options.inspectTopic(ctx)
	if err != nil {
		return nil, err
	}
	// The producer is idempotent, so its retries neither repeat nor reorder.
	s.client, err = options.newClient(kgo.DefaultProduceTopic(options.Topic), kgo.RequiredAcks(kgo.AllISRAcks()), kgo.ManualFlushing(),
		kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)), kgo.ProducerBatchMaxBytes(limit),
		kgo.RecordRetries(recordRetries), kgo.AllowIdempotentProduceCancellation(), kgo.WithHooks(&s.buffering))
	if err != nil {
		return nil, err
	}
	return s, nil
}

// inspectTopic returns the size of the largest batch that the topic takes, or Kafka's default if the user may not know.
func (o SinkOptions) inspectTopic(ctx context.Context) (limit int32, err error) {
	client, err := o.newClient()
	if err != nil {
		return 0, err
	}
	defer client.Close()
	described, err := o.describeTopics(ctx, client, o.Topic)
	if err != nil {
		return 0, err
	}
	if err := topicError(described.Topics[0]); err != nil {
		return 0, err
	}
	const setting = "max.message.bytes"
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: o.Topic, ConfigNames: []string{setting}}}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		// Some services that speak Kafka's protocol lack this request. If the broker has gone, Send will say so.
		return defaultBatchLimit, nil
	}
	for _, resource := range response.Resources {
		for _, config := range resource.Configs {
			if size, err := strconv.Atoi(*cmp.Or(config.Value, new(string))); config.Name == setting && err == nil {
				return int32(min(max(size, minBatchLimit), maxBatchLimit)), nil
			}
		}
	}
	return defaultBatchLimit, nil
}

type sink struct {
	client *kgo.Client
	key    *condition.Expr
	// delivered has the seqs that the brokers have taken beyond an event that failed, so that they are not sent twice.
	delivered map[uint64]bool
	text      []byte
	buffering responseGate
	// knowsPartitions is set after the first record. Until then the client buffers in the background, where the gate has no effect.
	knowsPartitions bool
}

// responseGate is a hook that holds back the brokers' answers while it is locked. A record that a broker refuses takes the later
// ones of its partition with it, but only those that are buffered by then; any other would overtake it.
type responseGate struct{ sync.Mutex }

// OnBrokerRead implements kgo.HookBrokerRead.
func (g *responseGate) OnBrokerRead(kgo.BrokerMetadata, int16, int, time.Duration, time.Duration, error) {
	g.Lock()
	defer g.Unlock()
}

func (s *sink) Send(ctx context.Context, events []connect.Event) (sent int, err error) {
	sent, err = connect.SendInHalves(events, func(events []connect.Event) error { return s.produce(ctx, events) })
	for _, event := range events[:sent] {
		delete(s.delivered, event.Seq)
	}
	return sent, err
}

// produce sends the events that have not been delivered, and waits for all in-sync replicas.
func (s *sink) produce(ctx context.Context, events []connect.Event) error {
	if !s.knowsPartitions {
		s.knowsPartitions = true
		if err := s.produce(ctx, events[:1]); err != nil {
			return err
		}
	}
	type result struct {
		seq uint64
		err error
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	results, pending := make(chan result, len(events)), 0
	s.buffering.Lock()
	for _, event := range events {
		if !s.delivered[event.Seq] {
			s.client.Produce(ctx, s.recordOf(event), func(_ *kgo.Record, err error) { results <- result{event.Seq, err} })
			pending++
		}
	}
	s.buffering.Unlock()
	if err := s.client.Flush(ctx); err != nil {
		return fmt.Errorf("the brokers have not acknowledged: %w", err)
	}
	var failed, refused error
	for range pending {
		switch r := <-results; {
		case r.err == nil:
			s.delivered[r.seq] = true
		case errors.Is(r.err, kerr.MessageTooLarge) || errors.Is(r.err, kerr.RecordListTooLarge):
			refused = &connect.RefusedError{Err: r.err}
		default:
			failed = r.err
		}
	}
	return cmp.Or(failed, refused)
}

func (s *sink) recordOf(event connect.Event) *kgo.Record {
	s.text = event.AppendJSON(s.text[:0])
	return &kgo.Record{
		Key: []byte(s.keyOf(event)), Value: append([]byte(nil), s.text...),
		Headers: []kgo.RecordHeader{
			{Key: "natron-seq", Value: strconv.AppendUint(nil, event.Seq, 10)}, {Key: "natron-tag", Value: []byte(event.Tag)},
			{Key: connect.ViaHeader, Value: []byte(event.Via)},
		},
	}
}

// keyOf falls back on the tag, since an event that does not fit the expression is still to be delivered.
func (s *sink) keyOf(event connect.Event) string {
	if s.key == nil {
		return event.Tag
	}
	key, err := s.key.Value(value.NewDict("tag", event.Tag, "data", event.Data, "id", event.Sender))
	if err != nil || key == nil {
		return event.Tag
	}
	return cmp.Or(value.Str(key), event.Tag)
}

func (s *sink) Close() error {
	s.client.Close()
	return nil
}
