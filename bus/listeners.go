package bus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// EventPrefix begins the subjects on which listeners, which are stock NATS clients, get live events.
const EventPrefix = "natron.events."

const (
	// maxListenerLag is what the master holds for a listener before it cuts it off.
	maxListenerLag = 8 << 20
	// Listeners are counted, and their lag is checked, after so many bytes or so much time.
	censusBytes = 2 << 20
	censusTime  = 10 * time.Second
)

// Subject returns the subject of a tag's events. Each part between slashes is one token, in which any byte but a
// letter, a digit, "_" and "-" is written %XX. An empty part is "%".
func Subject(tag string) string {
	subject := []byte(EventPrefix)
	for part := range strings.SplitSeq(tag, "/") {
		if part == "" {
			subject = append(subject, '%')
		}
		for _, c := range []byte(part) {
			if c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c == '_' || c == '-' {
				subject = append(subject, c)
			} else {
				subject = fmt.Appendf(subject, "%%%02X", c)
			}
		}
		subject = append(subject, '.')
	}
	return string(subject[:len(subject)-1])
}

// Feed returns the events at a cursor, with their secrets masked.
type Feed func(context.Context, wire.Cursor) (wire.Page, error)

// listeners is the state of the relay, which runs only while one of them is connected.
type listeners struct {
	mu       sync.Mutex
	keys     []string
	feed     Feed
	relaying bool
}

// SetListeners names the public keys that may follow a feed, and cuts off those that no longer may.
func (s *Server) SetListeners(keys []string, feed Feed) (err error) {
	s.listeners.mu.Lock()
	defer s.listeners.mu.Unlock()
	for _, key := range s.listeners.keys {
		if !slices.Contains(keys, key) {
			err = errors.Join(err, s.disconnect(key, func(*server.ConnInfo) bool { return true }))
		}
	}
	s.listeners.keys, s.listeners.feed = keys, feed
	return err
}

// admitListener signs a client in if its key is a listener's. Every event from then on is relayed.
func (s *Server) admitListener(client server.ClientAuthentication, key string) bool {
	l := &s.listeners
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Contains(l.keys, key) {
		return false
	}
	if !l.relaying {
		page, err := l.feed(s.ctx, wire.Cursor{Latest: true})
		if err != nil {
			return false
		}
		l.relaying = true
		go s.relay(l.feed, page.After)
	}
	client.RegisterUser(&server.User{Username: "listener~" + key, Permissions: &server.Permissions{
		Publish:   &server.SubjectPermission{Deny: []string{">"}},
		Subscribe: &server.SubjectPermission{Allow: []string{EventPrefix + ">"}},
	}})
	return true
}

// relay publishes events until no listener is left. If it fails, it cuts them all off, so that they know.
func (s *Server) relay(feed Feed, after uint64) {
	// A connection of its own, because the server slows a publisher whose subscribers lag.
	conn, err := s.connectInProcess()
	if err == nil {
		defer conn.Close()
	}
	for sent, counted := 0, time.Now(); ; {
		var page wire.Page
		if err == nil {
			page, err = feed(s.ctx, wire.Cursor{After: after})
		}
		for _, event := range page.Events {
			sent += s.publishEvent(conn, event)
		}
		if broken := err != nil || page.Gap; broken || sent > censusBytes || time.Since(counted) > censusTime {
			if !s.keepListeners(broken) {
				return
			}
			sent, counted = 0, time.Now()
		}
		after = page.After
	}
}

func (s *Server) publishEvent(conn *nats.Conn, event wire.Logged) (bytes int) {
	subject := Subject(event.Tag)
	if !s.nats.GlobalAccount().SubscriptionInterest(subject) {
		return 0
	}
	document, layout := event.Document(), value.JSON{Compact: true}
	payload := layout.Append(nil, document)
	if len(payload) > partSize {
		document.Update(value.NewDict("data", nil, "truncated", true))
		payload = layout.Append(nil, document)
	}
	_ = conn.Publish(subject, payload) // it fails only when the server is closing
	return len(payload)
}

// keepListeners cuts off the listeners that lag, or all, and reports whether any is left for the relay.
func (s *Server) keepListeners(cutAll bool) bool {
	l := &s.listeners
	l.mu.Lock()
	defer l.mu.Unlock()
	l.relaying = false
	for _, key := range l.keys {
		err := s.disconnect(key, func(conn *server.ConnInfo) bool {
			cut := cutAll || conn.Pending > maxListenerLag
			l.relaying = l.relaying || !cut
			return cut
		})
		l.relaying = l.relaying || err != nil && !cutAll
	}
	return l.relaying
}
