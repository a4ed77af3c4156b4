package mqtt

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/natronhq/natron/master/connect"
)

// window is how many messages the broker may send before the first is acknowledged, and so the largest batch.
const window = 1024

// clientPosition names the position that holds the random part of the client's id. Since it is in the log, every member of
// a cluster resumes the same session, and no other site does. The name is stored.
const clientPosition = "client"

type source struct {
	options SourceOptions
	log     *slog.Logger
}

// OpenSource returns a source, which connects when it is asked to receive.
func OpenSource(_ context.Context, setup connect.Setup, options SourceOptions) (connect.Source, error) {
	return &source{options: options, log: setup.Log}, nil
}

func (s *source) Receive(ctx context.Context, inbox connect.Inbox) error {
	id, err := s.clientID(ctx, inbox)
	if err != nil {
		return err
	}
	expiry, receiveMaximum := uint32(s.options.SessionExpiry/time.Second), uint16(window)
	properties := &paho.ConnectProperties{SessionExpiryInterval: &expiry, ReceiveMaximum: &receiveMaximum}
	incoming := newBacklog()
	c, err := s.options.connect(ctx, &paho.Connect{ClientID: id, Properties: properties}, incoming)
	if err != nil {
		return err
	}
	var subscribing sync.WaitGroup
	defer subscribing.Wait()
	defer c.Close()
	defer incoming.close()
	defer c.interruptOn(ctx)()
	if err := s.checkExpiry(c.accepted); err != nil {
		return err
	}
	filters := &subscriptions{inbox: inbox, wanted: s.options.Topics, positions: inbox.Positions()}
	if !c.accepted.SessionPresent {
		if err := filters.reportLost(ctx); err != nil {
			return err
		}
	}

	// The answer to a subscription comes after the messages that the broker has kept, so those are stored meanwhile.
	subscribeCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	subscribed := make(chan error, 1)
	subscribing.Go(func() { subscribed <- filters.update(subscribeCtx, c.client) })
	for {
		select {
		case <-incoming.ready:
			if err := store(ctx, c, inbox, incoming.take()); err != nil {
				return err
			}
		case err := <-subscribed:
			if err != nil {
				return err
			}
			inbox.Connected()
		case cause := <-c.ended:
			// A broker that has crashed may not have these any more.
			return errors.Join(cause, store(ctx, c, inbox, incoming.take()))
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *source) clientID(ctx context.Context, inbox connect.Inbox) (string, error) {
	if s.options.ClientID != "" {
		return s.options.ClientID, nil
	}
	number, known := inbox.Positions()[clientPosition]
	if !known {
		number = rand.Int64()
		if err := inbox.Seek(ctx, []connect.Position{{Partition: clientPosition, Offset: number}}); err != nil {
			return "", err
		}
	}
	return generatedID(number), nil
}

// generatedID returns an id that every broker must take: at most 23 letters and digits.
func generatedID(number int64) string { return fmt.Sprintf("natron%016x", number) }

// checkExpiry refuses a broker that keeps no session.
func (s *source) checkExpiry(accepted *paho.Connack) error {
	if p := accepted.Properties; p != nil && p.SessionExpiryInterval != nil {
		granted := time.Duration(*p.SessionExpiryInterval) * time.Second
		if granted == 0 {
			return errors.New("the broker keeps no session, so messages would be lost whenever the master is away")
		}
		if granted < s.options.SessionExpiry.Truncate(time.Second) {
			s.log.Warn("the broker keeps the session for less than session_expiry", "granted", granted)
		}
	}
	return nil
}

// store commits a batch, and then acknowledges it.
func store(ctx context.Context, c *connection, inbox connect.Inbox, batch []*paho.Publish) error {
	if len(batch) == 0 {
		return nil
	}
	messages := make([]connect.Message, len(batch))
	for i, p := range batch {
		messages[i] = connect.Message{Topic: p.Topic, Payload: p.Payload}
		for _, property := range p.Properties.User {
			messages[i].Headers = append(messages[i].Headers, connect.Header{Name: property.Key, Value: property.Value})
		}
	}
	if err := inbox.Store(ctx, messages); err != nil {
		return err
	}
	for _, p := range batch {
		if p.QoS == 0 {
			continue
		}
		if err := c.session.Ack(&packets.Publish{QoS: p.QoS, PacketID: p.PacketID}); err != nil {
			// The loop of Receive still stores what has arrived.
			c.broke(err)
			break
		}
	}
	return nil
}
