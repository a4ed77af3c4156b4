//go:build integration

package mqtt

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/connect"
	"github.com/natronhq/natron/master/connect/mqtt/mosquittotest"
	"github.com/natronhq/natron/master/connect/sourcetest"
)

func open[C, O any](t *testing.T, driver func(context.Context, connect.Setup, O) (C, error), options ...any) (C, error) {
	t.Helper()
	endpoint, err := connect.NewDriver("mqtt", driver).Configure(value.NewDict(options...))
	if err != nil {
		t.Fatal(err)
	}
	return endpoint.Open(t.Context(), connect.Setup{Name: "test"}, nil)
}

func openSource(t *testing.T, options ...any) connect.Source {
	t.Helper()
	source, err := open(t, OpenSource, options...)
	if err != nil {
		t.Fatal(err)
	}
	return source
}

func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// site is the inbox of one master or cluster.
type site struct {
	t *testing.T

	mu        sync.Mutex
	positions map[string]int64
	payloads  []string
	gaps      []string
	connected chan struct{}
}

func newSite(t *testing.T) *site { return &site{t: t, positions: map[string]int64{}} }

// start returns when the source is connected, or with the error that ended it.
func (s *site) start(broker string, topics ...string) (stop func(), err error) {
	return s.run(openSource(s.t, "broker", broker, "topics", value.Strings(topics)))
}

func (s *site) run(source connect.Source) (stop func(), err error) {
	ctx, cancel := context.WithCancel(context.Background())
	s.connected = make(chan struct{})
	ended := make(chan struct{})
	var cause error
	go func() {
		defer close(ended)
		cause = source.Receive(ctx, s)
	}()
	stop = func() {
		cancel()
		<-ended
	}
	s.t.Cleanup(stop)
	select {
	case <-s.connected:
		return stop, nil
	case <-ended:
		return stop, cause
	}
}

func (s *site) mustStart(broker *mosquittotest.Broker, topics ...string) (stop func()) {
	s.t.Helper()
	stop, err := s.start(broker.URL(), topics...)
	if err != nil {
		s.t.Fatal(err)
	}
	return stop
}

// upTo waits for a payload, and returns all that are stored.
func (s *site) upTo(last string) (payloads []string) {
	s.t.Helper()
	await(s.t, last, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		payloads = slices.Clone(s.payloads)
		return slices.Contains(payloads, last)
	})
	return payloads
}

func (s *site) Positions() map[string]int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.positions)
}

func (s *site) Store(_ context.Context, messages []connect.Message) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range messages {
		if m.Gap == "" {
			s.payloads = append(s.payloads, string(m.Payload))
			continue
		}
		s.gaps = append(s.gaps, m.Topic)
		s.positions[m.Position.Partition] = m.Position.Offset
	}
	return nil
}

func (s *site) Seek(_ context.Context, positions []connect.Position) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range positions {
		s.positions[p.Partition] = p.Offset
	}
	return nil
}

func (s *site) Connected()    { close(s.connected) }
func (s *site) Failing(error) {}
func (s *site) SetLag(int64)  {}

func TestSourceContract(t *testing.T) {
	sourcetest.Run(t, func(t *testing.T) sourcetest.Server {
		broker := mosquittotest.Start(t)
		return sourcetest.Server{
			Topic: "plant/1",
			Open: func() connect.Source {
				return openSource(t, "broker", broker.URL(), "topics", value.NewList("plant/+"))
			},
			Publish: func(payloads ...string) {
				var all [][]byte
				for _, payload := range payloads {
					all = append(all, []byte(payload))
				}
				broker.Publish("plant/1", all...)
			},
		}
	})
}

func TestRetainedMessageIsStoredOnce(t *testing.T) {
	broker, s := mosquittotest.Start(t), newSite(t)
	broker.Retain("a", []byte("retained"))
	stop := s.mustStart(broker, "a")
	// The second message follows the acknowledgement of the first.
	for _, payload := range []string{"one", "two"} {
		broker.Publish("a", []byte(payload))
		s.upTo(payload)
	}
	stop()
	s.mustStart(broker, "a")
	broker.Publish("a", []byte("last"))
	if got := s.upTo("last"); got[0] != "retained" || slices.Contains(got[1:], "retained") {
		t.Errorf("stored %q", got)
	}
}

func TestRemovedTopicIsUnsubscribed(t *testing.T) {
	broker, s := mosquittotest.Start(t), newSite(t)
	s.mustStart(broker, "a", "b/#")()
	s.mustStart(broker, "a")
	broker.Publish("b/1", []byte("unwanted"))
	broker.Publish("a", []byte("last"))
	if got := s.upTo("last"); len(got) != 1 {
		t.Errorf("stored %q", got)
	}
}

func TestSitesHaveSessionsOfTheirOwn(t *testing.T) {
	broker, sites := mosquittotest.Start(t), []*site{newSite(t), newSite(t)}
	for _, s := range sites {
		s.mustStart(broker, "a")()
	}
	broker.Publish("a", []byte("for both"))
	for _, s := range sites {
		s.mustStart(broker, "a")
		s.upTo("for both")
	}
}

func TestLongQueueOutlastsRestartOfBroker(t *testing.T) {
	broker, s := mosquittotest.Start(t), newSite(t)
	s.mustStart(broker, "a")()
	var payloads [][]byte
	for i := range 3 * window {
		payloads = append(payloads, fmt.Append(nil, i))
	}
	broker.Publish("a", payloads...)
	broker.Restart()
	s.mustStart(broker, "a")
	if got := s.upTo(fmt.Sprint(len(payloads) - 1)); len(got) != len(payloads) || len(s.gaps) > 0 {
		t.Errorf("stored %d of %d, with gaps in %v", len(got), len(payloads), s.gaps)
	}
}

func TestLostSessionIsReported(t *testing.T) {
	broker, s := mosquittotest.Start(t), newSite(t)
	s.mustStart(broker, "a")()
	for range 2 {
		broker.Kill()
		broker.Restart()
		s.mustStart(broker, "a")()
	}
	s.mustStart(broker, "a", "new")
	if !slices.Equal(s.gaps, []string{"a", "a"}) {
		t.Errorf("reported gaps in %v, want one for each loss", s.gaps)
	}
	broker.Publish("a", []byte("afterwards"))
	s.upTo("afterwards")
}

func TestSubscriptionThatWouldLoseMessagesFails(t *testing.T) {
	_, err := newSite(t).start(mosquittotest.Start(t, "max_qos 0").URL(), "a")
	wantError(t, err, "only QoS 0 for a")

	plugins, _ := filepath.Glob("/usr/lib/*/mosquitto_dynamic_security.so")
	if len(plugins) == 0 {
		t.Fatal("this test needs Mosquitto's dynamic security plugin")
	}
	rules := writeFile(t, `{"defaultACLAccess": {"subscribe": false}}`)
	broker := mosquittotest.Start(t, "plugin "+plugins[0], "plugin_opt_config_file "+rules)
	_, err = newSite(t).start(broker.URL(), "a")
	wantError(t, err, "refused the subscription to a: not authorized")
}
