package connect_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/tasks"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/master/connect"
	"github.com/natronhq/natron/master/events"
)

// memoryLog is a log that outlasts its stores.
type memoryLog struct {
	mu     sync.Mutex
	frames [][]byte
	// trimmed is how many of the first frames are gone.
	trimmed uint64
}

func (l *memoryLog) size() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return uint64(len(l.frames))
}

func (l *memoryLog) Bounds(context.Context) (uint64, uint64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.trimmed + 1, uint64(len(l.frames)), nil
}

func (*memoryLog) Trim(context.Context, uint64) error { return nil }

func (l *memoryLog) Append(_ context.Context, _ uint64, frame []byte) (uint64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.frames = append(l.frames, append([]byte(nil), frame...))
	return uint64(len(l.frames)), nil
}

func (l *memoryLog) Read(_ context.Context, from, end uint64) ([]byte, uint64, uint64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if from = max(from, l.trimmed+1); from > end {
		return nil, 0, 0, io.EOF
	}
	return l.frames[from-1], from, from, nil
}

// fakeServer keeps what a sink delivers.
type fakeServer struct {
	mu       sync.Mutex
	events   []connect.Event
	calls    int
	password string
	// answer, if set, is asked about each event.
	answer func(connect.Event) error
}

func (f *fakeServer) Close() error { return nil }

func (f *fakeServer) Send(_ context.Context, batch []connect.Event) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls++
	for i, event := range batch {
		if f.answer != nil {
			if err := f.answer(event); err != nil {
				return i, err
			}
		}
		f.events = append(f.events, event)
	}
	return len(batch), nil
}

func (f *fakeServer) answers(answer func(connect.Event) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.answer = answer
}

func (f *fakeServer) fails(err error) { f.answers(func(connect.Event) error { return err }) }

type fakeOptions struct {
	Server string      `arg:"server" default:"a"`
	URL    string      `arg:"url"`
	TLS    connect.TLS `arg:"tls"`
	connect.Credentials
}

// sinkSite is a leader with the driver "fake" and the servers a and b, on the clock of package synctest.
type sinkSite struct {
	*testing.T
	a, b    fakeServer
	log     memoryLog
	store   *store.Store
	service *connect.Service
	stop    func()
	// afterReplay, if set, may replace the store before it leads.
	afterReplay func(*store.Store) *store.Store

	mu     sync.Mutex
	sdb    map[string]any
	logged strings.Builder
}

func withSinks(t *testing.T, sinks string, test func(*sinkSite)) {
	synctest.Test(t, func(t *testing.T) {
		s := &sinkSite{T: t, stop: func() {}}
		defer func() { s.stop() }()
		s.restart(sinks)
		test(s)
	})
}

func (s *sinkSite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *sinkSite) Write(text []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.logged.Write(text)
}

func (s *sinkSite) open(_ context.Context, setup connect.Setup, o fakeOptions) (connect.Sink, error) {
	server := map[string]*fakeServer{"a": &s.a, "b": &s.b}[o.Server]
	setup.Log.Warn("signing in with "+o.Password, "url", o.URL)
	server.mu.Lock()
	defer server.mu.Unlock()
	if server.password != "" && o.Password != server.password {
		return nil, fmt.Errorf("the password %q is wrong for %s", o.Password, o.URL)
	}
	return server, nil
}

func (s *sinkSite) resolve(_ context.Context, address string) (any, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sdb == nil {
		return nil, errors.New("the vault is sealed")
	}
	return s.sdb[address], nil
}

func (s *sinkSite) read(sinks string) (connect.SinkConfig, error) {
	parsed, err := yaml.Parse("master", sinks)
	s.must(err)
	drivers := []connect.Driver[connect.Sink]{connect.NewDriver("fake", s.open), connect.NewDriver("other", s.open)}
	return connect.ReadSinks(&config.Files{Dir: "master", Opts: value.NewDict("sinks", parsed)}, drivers)
}

// restart ends the term, and begins one that has only the log of the last.
func (s *sinkSite) restart(sinks string) {
	s.stop()
	configured, err := s.read(sinks)
	s.must(err)
	ctx, cancel := context.WithCancel(s.Context())
	st, err := store.Open(s.TempDir())
	s.must(err)
	st.Attach(&s.log)
	s.must(st.Replay(ctx, nil))
	if s.afterReplay != nil {
		st = s.afterReplay(st)
	}
	group, stopped := tasks.NewGroup(ctx), make(chan error)
	s.store, s.stop = st, func() {
		cancel()
		if running := group.Wait(time.Second); running != nil {
			s.Errorf("%v have outlived their term", running)
		}
		s.must(errors.Join(<-stopped, st.Close()))
	}
	master := connect.Master{Store: st, Events: events.New(st, nil), Resolve: s.resolve, Tasks: group, Log: slog.New(slog.NewTextHandler(s, nil))}
	s.service, err = connect.New(master, configured)
	s.must(err)
	st.Go(s.service.Begin)
	go func() { stopped <- st.Lead(ctx, store.Leader{}) }()
	synctest.Wait()
}

// fire commits an event for each tag, together.
func (s *sinkSite) fire(tags string, data ...any) {
	s.must(s.store.Do(func(tx *store.Tx) error {
		for tag := range strings.FieldsSeq(tags) {
			tx.Append(record.Cause{}, &record.Event{Name: tag, Fields: value.NewDict(data...)})
		}
		return nil
	}))
	synctest.Wait()
}

func (*sinkSite) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (s *sinkSite) wantTags(server *fakeServer, want string) {
	s.Helper()
	server.mu.Lock()
	defer server.mu.Unlock()
	var tags []string
	for _, event := range server.events {
		tags = append(tags, event.Tag)
	}
	if got := strings.Join(tags, " "); got != want {
		s.Fatalf("the server has %.300q, want %.300q", got, want)
	}
}

func (s *sinkSite) wantState(name string, want connect.State) connect.Status {
	s.Helper()
	all, err := s.service.Status(s.Context())
	s.must(err)
	for _, status := range all {
		if status.Name == name && status.State == want {
			return status
		}
	}
	s.Fatalf("%s is not %s: %+v", name, want, all)
	return connect.Status{}
}
