package mqtt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/natronhq/natron/master/connect"
)

const (
	// maxInFlight bounds the messages that await their acknowledgement, if the broker's own limit is higher.
	maxInFlight = 256
	// largestPacket is MQTT's own limit.
	largestPacket = 256 << 20
	// packetOverhead is more than a packet of the sink holds beside its topic, its payload and the sinks that it has passed.
	packetOverhead = 80
	// packetTooLarge is a reason code that Mosquitto also gives in an acknowledgement.
	packetTooLarge = 0x95
)

type sink struct {
	*connection
	prefix     string
	window     int
	packetSize int
	// inFlight are the messages that have been written, in order. After a refusal it keeps those that follow, so that
	// the next Send does not publish them twice.
	inFlight []publication
	// warm is set once a message has been acknowledged. Until then one is sent at a time: a sink is opened anew for the event
	// that has failed, and those behind it should not be published at each attempt.
	warm bool
}

type publication struct {
	seq    uint64
	answer <-chan packets.ControlPacket
}

// OpenSink connects to the broker. The sink needs no session, since its cursor says what is still to be sent.
func OpenSink(ctx context.Context, setup connect.Setup, options SinkOptions) (connect.Sink, error) {
	hello := &paho.Connect{ClientID: cmp.Or(options.ClientID, generatedID(rand.Int64())), CleanStart: true}
	c, err := options.connect(ctx, hello, nil)
	if err != nil {
		return nil, err
	}
	s := &sink{connection: c, prefix: options.Prefix, window: maxInFlight, packetSize: largestPacket}
	limits := cmp.Or(c.accepted.Properties, &paho.ConnackProperties{})
	if limits.MaximumQoS != nil && *limits.MaximumQoS == 0 {
		return nil, errors.Join(errors.New("the broker takes only QoS 0, with which events would be lost"), c.Close())
	}
	if limits.ReceiveMaximum != nil {
		s.window = max(1, min(s.window, int(*limits.ReceiveMaximum)))
	}
	if limits.MaximumPacketSize != nil {
		s.packetSize = int(min(largestPacket, *limits.MaximumPacketSize))
	}
	return s, nil
}

// Send writes ahead of the acknowledgements, from one goroutine, which keeps the order.
func (s *sink) Send(ctx context.Context, events []connect.Event) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	defer s.interruptOn(ctx)()
	var unwritten error // about the event after those in flight
	for sent, event := range events {
		if len(s.inFlight) > 0 && s.inFlight[0].seq != event.Seq {
			s.inFlight = nil
		}
		for unwritten == nil && len(s.inFlight) < min(s.limit(), len(events)-sent) {
			unwritten = s.publish(ctx, events[sent+len(s.inFlight)])
		}
		if len(s.inFlight) == 0 {
			return sent, unwritten
		}
		first := s.inFlight[0]
		s.inFlight = s.inFlight[1:]
		if err := s.await(ctx, first); err != nil {
			return sent, err
		}
		s.warm = true
	}
	return len(events), nil
}

func (s *sink) limit() int {
	if s.warm {
		return s.window
	}
	return 1
}

func (s *sink) publish(ctx context.Context, event connect.Event) error {
	packet := &packets.Publish{
		Topic: topicOf(s.prefix, event.Tag), QoS: 1, Payload: event.AppendJSON(nil),
		Properties: &packets.Properties{ContentType: "application/json", User: []packets.User{
			{Key: "seq", Value: strconv.FormatUint(event.Seq, 10)}, {Key: connect.ViaHeader, Value: event.Via},
		}},
	}
	if size := packetOverhead + len(packet.Topic) + len(packet.Payload) + len(event.Via); size > s.packetSize {
		return &connect.RefusedError{Err: fmt.Errorf("the message has about %d bytes, and the broker takes %d", size, s.packetSize)}
	}
	// The client's own Publish either waits for each answer or drops it.
	answer, err := s.session.AddToSession(ctx, packet)
	if err == nil {
		_, err = packet.WriteTo(s.socket)
	}
	if err != nil {
		return fmt.Errorf("the connection to the broker is lost: %w", err)
	}
	s.inFlight = append(s.inFlight, publication{event.Seq, answer})
	return nil
}

func (s *sink) await(ctx context.Context, p publication) error {
	timeout := time.NewTimer(answerTimeout)
	defer timeout.Stop()
	answer := p.answer
	for {
		select {
		case packet := <-answer:
			if ack, ok := packet.Content.(*packets.Puback); ok {
				return verdict(ack)
			}
			answer = nil // the connection has ended, and the cause follows
		case cause := <-s.ended:
			if len(answer) > 0 { // the broker answered before it hung up
				s.end(cause)
				continue
			}
			// Only a message that was sent alone can be blamed.
			if reason := new(disconnectError); !s.warm && errors.As(cause, reason) && blamesMessage(reason.code) {
				return &connect.RefusedError{Err: cause}
			}
			return cause
		case <-timeout.C:
			return fmt.Errorf("the broker has not acknowledged a message in %s", answerTimeout)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func verdict(ack *packets.Puback) error {
	if ack.ReasonCode < firstFailure {
		return nil
	}
	reason := ack.Reason()
	if ack.ReasonCode == packetTooLarge {
		reason = "packet too large"
	}
	err := fmt.Errorf("the broker refused the message: %s", describe(ack.ReasonCode, reason))
	if blamesMessage(ack.ReasonCode) {
		return &connect.RefusedError{Err: err}
	}
	return err
}

// blamesMessage tells what is wrong with one message from what an operator can put right, such as a permission or a quota.
func blamesMessage(code byte) bool {
	return code == packets.PubackTopicNameInvalid || code == packets.PubackPayloadFormatInvalid || code == packetTooLarge
}
