package mqtt

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/natronhq/natron/master/connect"
)

// A session keeps its subscriptions, and MQTT cannot list them. So each filter has a position, named by filterPosition and
// the filter, whose offset is one of these states. All of that is stored.
const (
	filterPosition = "topic:"

	unsubscribed = 0
	// requested is committed before the broker is asked, so that no crash leaves a subscription that is not known.
	requested = 1
	granted   = 2
)

// retainedIfNew asks for retained messages only if the session lacks the subscription.
const retainedIfNew = 1

const sessionLost = "the broker no longer has this source's session, so messages published since the last connection may be lost"

// subscriptions keeps a session's subscriptions in step with the configuration.
type subscriptions struct {
	inbox     connect.Inbox
	wanted    []string
	positions map[string]int64
}

// reportLost stores a report for each subscription that the broker had granted, and has forgotten with the session.
func (s *subscriptions) reportLost(ctx context.Context) error {
	var reports []connect.Message
	for _, filter := range s.wanted {
		if s.positions[filterPosition+filter] == granted {
			reports = append(reports, connect.Message{Topic: filter, Gap: sessionLost, Position: s.set(filter, requested)})
		}
	}
	if len(reports) == 0 {
		return nil
	}
	return s.inbox.Store(ctx, reports)
}

// update gives the session a subscription for each wanted filter, and no other. New ones come first, so that nothing is
// missed when a filter is replaced by a wider one.
func (s *subscriptions) update(ctx context.Context, client *paho.Client) error {
	added := slices.DeleteFunc(slices.Clone(s.wanted), func(filter string) bool { return s.positions[filterPosition+filter] == granted })
	if err := s.commit(ctx, added, requested); err != nil {
		return err
	}
	if err := addFilters(ctx, client, s.wanted); err != nil {
		return err
	}
	if err := s.commit(ctx, added, granted); err != nil {
		return err
	}
	removed := s.removed()
	if len(removed) == 0 {
		return nil
	}
	if _, err := client.Unsubscribe(ctx, &paho.Unsubscribe{Topics: removed}); err != nil {
		return fmt.Errorf("unsubscribing from %s: %w", strings.Join(removed, ", "), err)
	}
	return s.commit(ctx, removed, unsubscribed)
}

func (s *subscriptions) set(filter string, state int64) connect.Position {
	s.positions[filterPosition+filter] = state
	return connect.Position{Partition: filterPosition + filter, Offset: state}
}

func (s *subscriptions) commit(ctx context.Context, filters []string, state int64) error {
	var changes []connect.Position
	for _, filter := range filters {
		if s.positions[filterPosition+filter] != state {
			changes = append(changes, s.set(filter, state))
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return s.inbox.Seek(ctx, changes)
}

func (s *subscriptions) removed() (filters []string) {
	for _, name := range slices.Sorted(maps.Keys(s.positions)) {
		filter, ok := strings.CutPrefix(name, filterPosition)
		if ok && s.positions[name] != unsubscribed && !slices.Contains(s.wanted, filter) {
			filters = append(filters, filter)
		}
	}
	return filters
}

func addFilters(ctx context.Context, client *paho.Client, filters []string) error {
	request := &paho.Subscribe{}
	for _, filter := range filters {
		request.Subscriptions = append(request.Subscriptions, paho.SubscribeOptions{Topic: filter, QoS: 1, RetainHandling: retainedIfNew})
	}
	answer, err := client.Subscribe(ctx, request)
	if answer == nil {
		return fmt.Errorf("subscribing: %w", err)
	}
	if len(answer.Reasons) != len(filters) {
		return fmt.Errorf("the broker answered %d of %d subscriptions", len(answer.Reasons), len(filters))
	}
	for i, code := range answer.Reasons {
		switch {
		case code >= firstFailure:
			reason := describe(code, (&packets.Suback{Reasons: answer.Reasons}).Reason(i))
			return fmt.Errorf("the broker refused the subscription to %s: %s", filters[i], reason)
		case code == packets.SubackGrantedQoS0:
			return fmt.Errorf("the broker grants only QoS 0 for %s, with which messages would be lost", filters[i])
		}
	}
	return nil
}
