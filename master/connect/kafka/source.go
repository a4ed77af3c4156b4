package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/natronhq/natron/master/connect"
)

const (
	// refreshInterval is how often a source looks for new partitions, and at where each one ends.
	refreshInterval = 5 * time.Second
	// maxFetchWait is how long a partition that is added may wait for the fetch that is under way.
	maxFetchWait   = 500 * time.Millisecond
	maxFetchBytes  = 8 << 20
	maxPollRecords = 4096
)

// SourceOptions are the options of a source.
type SourceOptions struct {
	Cluster
	Topics []string `arg:"topics,required" doc:"Topics to read."`
	Start  string   `arg:"start" default:"now" doc:"Where to begin a topic that the source has never read: now or oldest."`
}

// Check reports options that cannot work.
func (o SourceOptions) Check() error {
	if len(o.Topics) == 0 {
		return errors.New(`"topics" is empty`)
	}
	for i, topic := range o.Topics {
		if err := checkTopic(topic); err != nil {
			return err
		}
		if slices.Contains(o.Topics[:i], topic) {
			return fmt.Errorf(`"topics" has %s twice`, topic)
		}
	}
	if o.Start != "now" && o.Start != "oldest" && !connect.IsSDB(o.Start) {
		return fmt.Errorf(`"start" is %q, want now or oldest`, o.Start)
	}
	return o.check()
}

// OpenSource returns a source. It joins no consumer group: its offsets are in Natron's log.
func OpenSource(_ context.Context, _ connect.Setup, options SourceOptions) (connect.Source, error) {
	return &source{options: options, refreshInterval: refreshInterval}, nil
}

type source struct {
	options         SourceOptions
	refreshInterval time.Duration
}

func (s *source) Receive(ctx context.Context, inbox connect.Inbox) error {
	// The client must not move an offset that is out of range: the next Receive does, and reports it. Control records let a
	// position pass the end of a transaction.
	client, err := s.options.newClient(kgo.ConsumeResetOffset(kgo.NoResetOffset()), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), kgo.FetchMaxBytes(maxFetchBytes), kgo.FetchMaxWait(maxFetchWait))
	if err != nil {
		return err
	}
	defer client.Close()
	c := &consumer{options: s.options, client: client, inbox: inbox, positions: inbox.Positions(), ends: map[string]int64{}}
	for {
		if err := c.refresh(ctx); err != nil {
			return err
		}
		if err := c.consumeFor(ctx, s.refreshInterval); err != nil {
			return err
		}
	}
}

// consumer is the state of one call of Receive.
type consumer struct {
	options SourceOptions
	client  *kgo.Client
	inbox   connect.Inbox
	// positions is what the log holds.
	positions map[string]int64
	// ends has each partition that is being read, with the offset at which its committed messages end.
	ends     map[string]int64
	messages []connect.Message
}

func (c *consumer) consumeFor(ctx context.Context, period time.Duration) error {
	polling, cancel := context.WithTimeout(ctx, period)
	defer cancel()
	for polling.Err() == nil {
		for _, fetch := range c.client.PollRecords(polling, maxPollRecords) {
			if err := c.store(ctx, fetch, polling.Err()); err != nil {
				return err
			}
		}
		c.reportLag()
	}
	return ctx.Err()
}

// store commits what one broker has sent. A poll that has timed out gives pollEnded as a partition's error.
func (c *consumer) store(ctx context.Context, fetch kgo.Fetch, pollEnded error) error {
	defer func() {
		clear(c.messages)
		c.messages = c.messages[:0]
	}()
	var passed []connect.Position
	for _, topic := range fetch.Topics {
		if c.isReplaced(topic.Topic, topic.TopicID) {
			return replacedError(topic.Topic)
		}
		for _, partition := range topic.Partitions {
			if pollEnded != nil && errors.Is(partition.Err, pollEnded) {
				continue
			}
			position, err := c.collect(topic.Topic, partition)
			if err != nil {
				return fmt.Errorf("%s: %w", partitionName(topic.Topic, partition.Partition), err)
			}
			passed = append(passed, position...)
		}
	}
	if len(c.messages) > 0 {
		if err := c.inbox.Store(ctx, c.messages); err != nil {
			return err
		}
	}
	return c.seek(ctx, passed...)
}

// collect adds a partition's messages to those to be stored. It returns the partition's position if that lies beyond them.
func (c *consumer) collect(topic string, partition kgo.FetchPartition) ([]connect.Position, error) {
	name := partitionName(topic, partition.Partition)
	if loss := new(kgo.ErrDataLoss); errors.As(partition.Err, &loss) {
		c.messages = append(c.messages, gapMessage(topic, connect.Position{Partition: name, Offset: loss.ResetTo}, loss.Error()))
		c.positions[name] = loss.ResetTo
		return nil, nil
	}
	if partition.Err != nil || len(partition.Records) == 0 {
		return nil, partition.Err
	}
	// The client moves its first offset to the partition's start without a word, if that has just passed it.
	if start := min(partition.LogStartOffset, partition.Records[0].Offset); c.positions[name] < start {
		c.messages = append(c.messages, deletedMessage(topic, name, c.positions[name], start))
	}
	for _, record := range partition.Records {
		if !record.Attrs.IsControl() {
			c.messages = append(c.messages, messageOf(name, record))
		}
	}
	last := partition.Records[len(partition.Records)-1]
	c.positions[name] = last.Offset + 1
	c.ends[name] = max(c.ends[name], partition.LastStableOffset)
	if last.Attrs.IsControl() {
		return []connect.Position{{Partition: name, Offset: last.Offset + 1}}, nil
	}
	return nil, nil
}

func messageOf(partition string, record *kgo.Record) connect.Message {
	message := connect.Message{
		Topic: record.Topic, Payload: record.Value, Key: record.Key,
		Position: connect.Position{Partition: partition, Offset: record.Offset + 1},
	}
	for _, header := range record.Headers {
		message.Headers = append(message.Headers, connect.Header{Name: header.Key, Value: string(header.Value)})
	}
	return message
}

func (c *consumer) seek(ctx context.Context, positions ...connect.Position) error {
	if len(positions) == 0 {
		return nil
	}
	for _, position := range positions {
		c.positions[position.Partition] = position.Offset
	}
	return c.inbox.Seek(ctx, positions)
}

func (c *consumer) reportLag() {
	var lag int64
	for name, end := range c.ends {
		lag += max(0, end-c.positions[name])
	}
	c.inbox.SetLag(lag)
}
