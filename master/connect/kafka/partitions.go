package kafka

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/natronhq/natron/master/connect"
)

// A source's positions are stored, so their names never change:
//
//	TOPIC/NUMBER           the offset of the partition's next message
//	TOPIC/id               a part of the topic's id, or 0 if the broker gives none; written once every partition has an offset
//	TOPIC/missing/CLUSTER  1, if the topic did not exist in that cluster when the source first looked for it

func partitionName(topic string, partition int32) string {
	return topic + "/" + strconv.Itoa(int(partition))
}

func idName(topic string) string { return topic + "/id" }

func missingName(topic string, clusterID *string) string {
	return topic + "/missing/" + *cmp.Or(clusterID, new(string))
}

func shortID(id [16]byte) int64 { return int64(binary.BigEndian.Uint64(id[:]) >> 1) }

// isReplaced reports whether a topic is not the one to which the stored offsets belong.
func (c *consumer) isReplaced(topic string, id [16]byte) bool {
	stored := c.positions[idName(topic)]
	return stored != 0 && shortID(id) != 0 && stored != shortID(id)
}

func replacedError(topic string) error {
	return fmt.Errorf("the topic %s has been deleted and made again, or is in another cluster", topic)
}

func gapMessage(topic string, position connect.Position, cause string) connect.Message {
	return connect.Message{Topic: topic, Gap: cause, Position: position}
}

func deletedMessage(topic, partition string, from, start int64) connect.Message {
	return gapMessage(topic, connect.Position{Partition: partition, Offset: start},
		fmt.Sprintf("offsets %d to %d of %s were deleted before they were read", from, start-1, partition))
}

// bounds are the offset at which a partition begins, and that at which its committed messages end.
type bounds struct {
	start, end int64
	err        error
}

// refresh begins to read each partition that is not being read yet, and reports the source's state and lag.
func (c *consumer) refresh(ctx context.Context) error {
	described, err := c.options.describeTopics(ctx, c.client, c.options.Topics...)
	if err != nil {
		return err
	}
	topics := slices.DeleteFunc(slices.Clone(described.Topics), func(t kmsg.MetadataResponseTopic) bool { return t.ErrorCode != 0 })
	found, unreachable := c.listBounds(ctx, topics)
	// A topic that fails must not keep the others from storing where they start.
	var failed error
	for _, topic := range described.Topics {
		unreachable = cmp.Or(topicError(topic), unreachable)
		failed = cmp.Or(failed, c.refreshTopic(ctx, topic, missingName(*topic.Topic, described.ClusterID), found))
	}
	if failed != nil {
		return failed
	}
	c.reportLag()
	if unreachable != nil {
		c.inbox.Failing(unreachable) // the other topics and partitions go on
	} else {
		c.inbox.Connected()
	}
	return nil
}

func (c *consumer) refreshTopic(ctx context.Context, topic kmsg.MetadataResponseTopic, missing string, found map[string]bounds) error {
	name := *topic.Topic
	_, known := c.positions[idName(name)]
	if topic.ErrorCode == kerr.UnknownTopicOrPartition.Code && !known && c.positions[missing] == 0 {
		return c.seek(ctx, connect.Position{Partition: missing, Offset: 1})
	}
	if err := topicError(topic); err != nil && c.isReading(name) {
		return err // the client keeps to the topic, so the next Receive goes on without it
	} else if err != nil {
		return nil
	}
	if c.isReplaced(name, topic.TopicID) {
		if err := c.rewind(ctx, name); err != nil {
			return err
		}
	}
	// A partition or a topic that is younger than the source holds only messages that the source should have.
	fromStart := known || c.positions[missing] != 0 || c.options.Start == "oldest"
	if err := c.storeStarts(ctx, topic, found, fromStart); err != nil {
		return err
	}
	return c.assign(ctx, topic, found)
}

func (c *consumer) isReading(topic string) bool {
	for name := range c.ends {
		if strings.HasPrefix(name, topic+"/") {
			return true
		}
	}
	return false
}

// rewind reports that a topic has been replaced, and sets its offsets to 0.
func (c *consumer) rewind(ctx context.Context, topic string) error {
	if c.isReading(topic) {
		return replacedError(topic) // the client keeps to the old topic, so the next Receive rewinds
	}
	var positions []connect.Position
	for name := range c.positions {
		number, isOfTopic := strings.CutPrefix(name, topic+"/")
		if _, err := strconv.Atoi(number); isOfTopic && err == nil {
			positions = append(positions, connect.Position{Partition: name})
		}
	}
	cause := replacedError(topic).Error() + "; what was unread of the old one is lost, and the new one is read from its start"
	if err := c.inbox.Store(ctx, []connect.Message{gapMessage(topic, connect.Position{}, cause)}); err != nil {
		return err
	}
	return c.seek(ctx, positions...)
}

// storeStarts commits an offset for each partition that has none, and then the topic's id.
func (c *consumer) storeStarts(ctx context.Context, topic kmsg.MetadataResponseTopic, found map[string]bounds, fromStart bool) error {
	var positions []connect.Position
	complete := true
	for _, partition := range topic.Partitions {
		name := partitionName(*topic.Topic, partition.Partition)
		_, stored := c.positions[name]
		switch b := found[name]; {
		case stored || b.err != nil && fromStart:
		case b.err != nil:
			complete = false
		case fromStart:
			positions = append(positions, connect.Position{Partition: name, Offset: b.start})
		default:
			positions = append(positions, connect.Position{Partition: name, Offset: b.end})
		}
	}
	id := connect.Position{Partition: idName(*topic.Topic), Offset: shortID(topic.TopicID)}
	if stored, known := c.positions[id.Partition]; complete && (!known || id.Offset != 0 && id.Offset != stored) {
		positions = append(positions, id)
	}
	return c.seek(ctx, positions...)
}

// assign hands a topic's partitions to the client, after it has reported and moved any offset that is out of range.
func (c *consumer) assign(ctx context.Context, topic kmsg.MetadataResponseTopic, found map[string]bounds) error {
	offsets := map[int32]kgo.Offset{}
	for _, partition := range topic.Partitions {
		name := partitionName(*topic.Topic, partition.Partition)
		b := found[name]
		if b.err != nil {
			continue
		}
		if _, reading := c.ends[name]; !reading {
			if gap, isOut := outOfRange(topic, name, c.positions[name], b); isOut {
				if err := c.inbox.Store(ctx, []connect.Message{gap}); err != nil {
					return err
				}
				c.positions[name] = gap.Position.Offset
			}
			offsets[partition.Partition] = kgo.NewOffset().At(c.positions[name])
		}
		c.ends[name] = b.end
	}
	if len(offsets) > 0 {
		c.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{*topic.Topic: offsets})
	}
	return nil
}

// outOfRange returns the report for an offset that a partition does not have, with the position at which to go on.
func outOfRange(topic kmsg.MetadataResponseTopic, partition string, offset int64, b bounds) (_ connect.Message, isOut bool) {
	switch {
	case offset < b.start:
		return deletedMessage(*topic.Topic, partition, offset, b.start), true
	case offset <= b.end:
		return connect.Message{}, false
	}
	// The same topic has lost its last messages, and those that are left have been read. Without an id it is more likely a new one.
	next := b.end
	if shortID(topic.TopicID) == 0 {
		next = b.start
	}
	return gapMessage(*topic.Topic, connect.Position{Partition: partition, Offset: next},
		fmt.Sprintf("%s ends at offset %d, but had been read up to %d; reading goes on at %d", partition, b.end, offset, next)), true
}

// listBounds asks the leaders about all partitions of some topics. It also returns the first error among the bounds.
func (c *consumer) listBounds(ctx context.Context, topics []kmsg.MetadataResponseTopic) (found map[string]bounds, failed error) {
	const earliest, latest = -2, -1
	starts, startErr := c.listOffsets(ctx, topics, earliest)
	ends, endErr := c.listOffsets(ctx, topics, latest)
	found = map[string]bounds{}
	for _, topic := range topics {
		for _, partition := range topic.Partitions {
			name := partitionName(*topic.Topic, partition.Partition)
			start, hasStart := starts[name]
			end, hasEnd := ends[name]
			b := bounds{start: start, end: end}
			if !hasStart || !hasEnd {
				b.err = fmt.Errorf("%s: %w", name, cmp.Or(startErr, endErr, errors.New("the broker has given no offset")))
			}
			found[name], failed = b, cmp.Or(failed, b.err)
		}
	}
	return found, failed
}

// listOffsets returns an offset for each partition whose leader gives one, and the first error.
func (c *consumer) listOffsets(ctx context.Context, topics []kmsg.MetadataResponseTopic, timestamp int64) (offsets map[string]int64, err error) {
	const readCommitted = 1
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = readCommitted
	for _, topic := range topics {
		asked := kmsg.ListOffsetsRequestTopic{Topic: *topic.Topic}
		for _, partition := range topic.Partitions {
			p := kmsg.NewListOffsetsRequestTopicPartition()
			p.Partition, p.Timestamp = partition.Partition, timestamp
			asked.Partitions = append(asked.Partitions, p)
		}
		request.Topics = append(request.Topics, asked)
	}
	if len(topics) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := request.RequestWith(ctx, c.client)
	if response == nil {
		return nil, err
	}
	offsets = map[string]int64{}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			if partition.ErrorCode == 0 && partition.Offset >= 0 {
				offsets[partitionName(topic.Topic, partition.Partition)] = partition.Offset
			}
			err = cmp.Or(err, kerr.ErrorForCode(partition.ErrorCode))
		}
	}
	return offsets, err
}
