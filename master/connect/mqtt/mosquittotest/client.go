package mosquittotest

import (
	"context"
	"net"
	"slices"
	"sync"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
)

// Message is what a subscriber has received.
type Message struct {
	Topic, Payload string
	Properties     map[string]string
}

func (b *Broker) connect(hello *paho.Connect, handlers ...func(paho.PublishReceived) (bool, error)) *paho.Client {
	b.t.Helper()
	conn, err := net.Dial("tcp", b.Address)
	if err != nil {
		b.t.Fatal(err)
	}
	client := paho.NewClient(paho.ClientConfig{Conn: packets.NewThreadSafeConn(conn), OnPublishReceived: handlers, PacketTimeout: timeout})
	if _, err := client.Connect(context.Background(), hello); err != nil {
		b.t.Fatal(err)
	}
	return client
}

// Publish sends messages with QoS 1, in order, and returns once the broker has acknowledged them.
func (b *Broker) Publish(topic string, payloads ...[]byte) {
	b.t.Helper()
	b.publish(topic, false, payloads)
}

// Retain publishes a message that the broker keeps for later subscribers.
func (b *Broker) Retain(topic string, payload []byte) {
	b.t.Helper()
	b.publish(topic, true, [][]byte{payload})
}

func (b *Broker) publish(topic string, retain bool, payloads [][]byte) {
	b.t.Helper()
	client := b.connect(&paho.Connect{CleanStart: true})
	defer client.Disconnect(&paho.Disconnect{}) //nolint:errcheck // every message has been acknowledged
	for _, payload := range payloads {
		if _, err := client.Publish(context.Background(), &paho.Publish{Topic: topic, QoS: 1, Retain: retain, Payload: payload}); err != nil {
			b.t.Fatal(err)
		}
	}
}

// Subscriber collects messages in a session that outlasts a Stop of the broker.
type Subscriber struct {
	broker *Broker
	filter string
	client *paho.Client

	mu       sync.Mutex
	messages []Message
}

// Subscribe starts to collect the messages that match a topic filter. A broker has one subscriber for each filter.
func (b *Broker) Subscribe(filter string) *Subscriber {
	b.t.Helper()
	s := &Subscriber{broker: b, filter: filter}
	s.connect()
	b.t.Cleanup(func() { _ = s.client.Disconnect(&paho.Disconnect{}) }) // the broker may be gone
	return s
}

func (s *Subscriber) connect() {
	t := s.broker.t
	t.Helper()
	expiry, window := uint32(3600), uint16(1000)
	properties := &paho.ConnectProperties{SessionExpiryInterval: &expiry, ReceiveMaximum: &window}
	s.client = s.broker.connect(&paho.Connect{ClientID: "subscriber " + s.filter, Properties: properties}, s.collect)
	subscription := &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: s.filter, QoS: 1, RetainHandling: 1}}}
	if _, err := s.client.Subscribe(context.Background(), subscription); err != nil {
		t.Fatal(err)
	}
}

func (s *Subscriber) collect(received paho.PublishReceived) (bool, error) {
	message := Message{Topic: received.Packet.Topic, Payload: string(received.Packet.Payload), Properties: map[string]string{}}
	for _, property := range received.Packet.Properties.User {
		message.Properties[property.Key] = property.Value
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.messages = append(s.messages, message)
	return true, nil
}

// Messages returns all that has arrived so far. If the broker has been restarted, it connects again first.
func (s *Subscriber) Messages() []Message {
	s.broker.t.Helper()
	select {
	case <-s.client.Done():
		if s.broker.process != nil {
			s.connect()
		}
	default:
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages)
}
