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

func hasSubscribed(positions map[string]int64) bool {
	for name, state := range positions {
		if strings.HasPrefix(name, filterPosition) && state == granted {
			return true
		}
	}
	return false
}

// subscribe gives the session a subscription for each filter, and no other. New ones come first, so that nothing is missed
// when a filter is replaced by a wider one.
func subscribe(ctx context.Context, client *paho.Client, inbox connect.Inbox, filters []string) error {
	positions := inbox.Positions()
	mark := func(state int64, filters []string, from func(old int64) bool) error {
		var changes []connect.Position
		for _, filter := range filters {
			if name := filterPosition + filter; from(positions[name]) {
				changes = append(changes, connect.Position{Partition: name, Offset: state})
			}
		}
		if len(changes) == 0 {
			return nil
		}
		return inbox.Seek(ctx, changes)
	}
	if err := mark(requested, filters, func(old int64) bool { return old == unsubscribed }); err != nil {
		return err
	}
	if err := addFilters(ctx, client, filters); err != nil {
		return err
	}
	if err := mark(granted, filters, func(old int64) bool { return old != granted }); err != nil {
		return err
	}
	removed := removedFilters(positions, filters)
	if len(removed) == 0 {
		return nil
	}
	if _, err := client.Unsubscribe(ctx, &paho.Unsubscribe{Topics: removed}); err != nil {
		return fmt.Errorf("unsubscribing from %s: %w", strings.Join(removed, ", "), err)
	}
	return mark(unsubscribed, removed, func(int64) bool { return true })
}

func removedFilters(positions map[string]int64, wanted []string) (removed []string) {
	for _, name := range slices.Sorted(maps.Keys(positions)) {
		filter, ok := strings.CutPrefix(name, filterPosition)
		if ok && positions[name] != unsubscribed && !slices.Contains(wanted, filter) {
			removed = append(removed, filter)
		}
	}
	return removed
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
