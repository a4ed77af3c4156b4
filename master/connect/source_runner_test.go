package connect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/tasks"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/intake"
)

// unreadLog is a store.Log that keeps nothing.
type unreadLog struct{}

func (unreadLog) Bounds(context.Context) (first, last uint64, err error) { return 1, 0, nil }
func (unreadLog) Trim(context.Context, uint64) error                     { return nil }

func (unreadLog) Append(_ context.Context, after uint64, _ []byte) (uint64, error) {
	return after + 1, nil
}

func (unreadLog) Read(context.Context, uint64, uint64) (frame []byte, first, last uint64, err error) {
	return nil, 0, 0, io.EOF
}

// scriptedSource gives the test the inbox of each call of Receive, and returns the error that it is sent.
type scriptedSource struct {
	inboxes chan Inbox
	ends    chan error
}

func (s scriptedSource) Receive(ctx context.Context, in Inbox) error {
	for inboxes := s.inboxes; ; inboxes = nil {
		select {
		case inboxes <- in:
		case err := <-s.ends:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// sourceSite is a leader with the source "orders". It needs the clock of package synctest.
type sourceSite struct {
	*testing.T
	scriptedSource
	store  *store.Store
	runner *sourceRunner
	inbox  Inbox

	mu     sync.Mutex
	frames [][]*record.Record
}

func readScriptedSources(t *testing.T, option string, source Source) (SourceConfig, error) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "master"), []byte("sources: "+option), 0o600); err != nil {
		t.Fatal(err)
	}
	cfg, err := config.LoadMaster(dir)
	if err != nil {
		t.Fatal(err)
	}
	driver := NewDriver("scripted", func(context.Context, Setup, Credentials) (Source, error) { return source, nil })
	return ReadSources(cfg.Files, []Driver[Source]{driver})
}

func withSource(t *testing.T, keys string, test func(*sourceSite)) {
	synctest.Test(t, func(t *testing.T) {
		s := &sourceSite{T: t, scriptedSource: scriptedSource{make(chan Inbox), make(chan error)}}
		sources, err := readScriptedSources(t, "[{name: orders, scripted: {password: hunter22}, "+keys+"}]", s.scriptedSource)
		s.must(err)
		s.store, err = store.Open(t.TempDir())
		s.must(err)
		s.store.Attach(unreadLog{})
		stopped, group, log := make(chan error), tasks.NewGroup(t.Context()), slog.New(slog.DiscardHandler)
		go func() { stopped <- s.store.Lead(t.Context(), store.Leader{Committed: s.committed}) }()
		t.Cleanup(func() {
			if running := group.Wait(time.Minute); len(running) > 0 {
				t.Error("the source has outlived its term")
			}
			s.must(errors.Join(<-stopped, s.store.Close()))
		})
		master := Master{Store: s.store, Intake: intake.New(s.store, nil, 0, log), Tasks: group, Log: log}
		s.runner = newSourceRunner(master, sources.entries[0], newHealth(SourceKind, "orders", "scripted"))
		group.Go("source", s.runner.run)
		s.inbox = <-s.inboxes
		test(s)
	})
}

func (s *sourceSite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *sourceSite) committed(f *record.Frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.frames = append(s.frames, f.Records)
}

func (s *sourceSite) events() (events []*record.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Concat(s.frames...), func(r *record.Record) bool { return r.User != "source:orders" })
}

// reopen ends the call of Receive, and waits for the next.
func (s *sourceSite) reopen(cause error) {
	s.ends <- cause
	s.inbox = <-s.inboxes
}

func (s *sourceSite) wantState(want State) Status {
	s.Helper()
	synctest.Wait()
	status := s.runner.health.get()
	if status.State != want {
		s.Fatalf("the status is %+v, want the state %s", status, want)
	}
	return status
}

func numberedMessages(count int) (messages []Message) {
	for i := range count {
		messages = append(messages, Message{Topic: "t", Payload: fmt.Appendf(nil, `{"n": %d}`, i), Position: Position{"t/0", int64(i + 1)}})
	}
	return messages
}

func TestEveryMessageBecomesOneEventBelowThePrefix(t *testing.T) {
	nested := func(depth int) []byte {
		return []byte(strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth))
	}
	large := strings.Repeat("é", wire.MaxEvent)
	cases := []struct {
		message Message
		// tag follows the prefix, and data is a part of the event's data.
		tag, data string
	}{
		{
			Message{Topic: "a/b", Payload: []byte(`{"id": "web1"}`), Key: []byte("k"), Headers: []Header{{"h", "v\xff"}}, Position: Position{"a/3", 8}},
			"message/a/b", `{"source": "orders", "topic": "a/b", "partition": "a/3", "offset": 7, "key": "k", "headers": {"h": "v�"}, "payload": {"id": "web1"}}`,
		},
		{Message{Payload: []byte("{}"), Key: []byte{0xff}}, "message/", `{"source": "orders", "topic": "", "key_base64": "/w==", "payload": {}}`},
		{Message{Topic: "../../a\n\x00\xff", Payload: []byte("{}")}, "message/../../a���", `"topic": "../../a\n\u0000�"`},
		{Message{Topic: large, Payload: []byte("{}")}, "message/" + large[:994], `"payload": {}`},
		{Message{Topic: "t", Payload: []byte("ON\xff"), Key: []byte("k")}, "invalid/t", `"size": 3, "text": "ON�", "key": "k"}`},
		{Message{Topic: "t"}, "invalid/t", `"error": "the message is not JSON: the JSON ends too early"`},
		{Message{Topic: "t", Payload: []byte("21.5")}, "invalid/t", `"error": "the message is JSON, but not a map", "size": 4, "text": "21.5"`},
		{Message{Topic: "t", Payload: []byte(`{"n": 1e999}`)}, "invalid/t", "out of range"},
		{Message{Topic: "t", Payload: []byte(`{"a": "` + large + `"}`)}, "invalid/t", "the message is too large: it has 2097161 bytes, and the limit is 1048576"},
		{Message{Topic: "t", Payload: []byte("{}"), Key: []byte(large)}, "invalid/t", `"size": 2, "text": "{}"}`},
		{Message{Topic: "t", Payload: nested(wire.MaxDepth - 1)}, "message/t", `"payload": {"a"`},
		{Message{Topic: "t", Payload: nested(wire.MaxDepth + 1)}, "invalid/t", "deep"},
		{Message{Topic: "t", Payload: nested(100_000)}, "invalid/t", "deep"},
		{Message{Topic: "t", Gap: "deleted", Position: Position{"t/0", 9}}, "gap/t", `{"source": "orders", "topic": "t", "error": "deleted"}`},
	}
	withSource(t, "", func(s *sourceSite) {
		var invalid int64
		for i, c := range cases {
			s.must(s.inbox.Store(s.Context(), []Message{c.message}))
			r := s.events()[i]
			data := value.JSON{}.Format(r.Body.(*record.Event).Fields)
			if r.Tag() != "natron/source/orders/"+c.tag || !strings.Contains(data, c.data) || r.Sender != "" {
				s.Errorf("case %d: got %.100q with %.300s, want %.100q with %s", i, r.Tag(), data, c.tag, c.data)
			}
			if !strings.HasPrefix(c.tag, "message/") {
				invalid++
			}
		}
		if status := s.wantState(Up); status.Events != int64(len(cases)) || status.Refused != invalid {
			s.Errorf("the status is %+v, want %d events of which %d are invalid", status, len(cases), invalid)
		}
	})
}

func TestEachFrameHoldsThePositionAfterItsMessages(t *testing.T) {
	const count = 2*maxCommitMessages + 1
	withSource(t, "", func(s *sourceSite) {
		s.must(s.inbox.Seek(s.Context(), []Position{{"t/0", 9}, {"t/1", 40}}))
		s.frames = nil
		s.must(s.inbox.Store(s.Context(), numberedMessages(count)))
		stored := 0
		for _, records := range s.frames {
			stored += len(records) - 1
			if last, ok := records[len(records)-1].Body.(*record.Delivery); !ok || last.Digest != fmt.Sprint(stored) || len(records) > maxCommitMessages+1 {
				s.Errorf("a frame of %d records ends with %+v after %d messages", len(records), last, stored)
			}
		}
		time.Sleep(time.Minute) // past a checkpoint
		s.must(s.inbox.Seek(s.Context(), []Position{{"t/1", 2}}))
		s.reopen(io.EOF)
		if got, want := s.inbox.Positions(), (map[string]int64{"t/0": count, "t/1": 2}); !maps.Equal(got, want) || stored != count {
			s.Errorf("after %d messages the positions are %v, want %v", stored, got, want)
		}
		if others, err := s.runner.master.Intake.SourceOffsets(wire.SourceCaller("order")); err != nil || len(others) > 0 {
			s.Errorf("another source has the positions %v: %v", others, err)
		}
	})
}

func TestASourceWaitsWhileTheStoreIsFull(t *testing.T) {
	withSource(t, "", func(s *sourceSite) {
		s.store.SetFull(errors.New("the disk is full"))
		done := make(chan error)
		go func() { done <- s.inbox.Store(s.Context(), numberedMessages(3)) }()
		time.Sleep(time.Minute)
		if status := s.wantState(Throttled); len(s.events()) > 0 || status.LastError != "the disk is full" {
			s.Errorf("%d events are stored, and the status is %+v", len(s.events()), status)
		}
		s.store.SetFull(nil)
		s.must(<-done)
		if s.wantState(Up); len(s.events()) != 3 {
			s.Errorf("%d events are stored, want 3", len(s.events()))
		}
	})
}

func TestMaxRateSlowsASourceAndDropsNothing(t *testing.T) {
	withSource(t, "max_rate: 10", func(s *sourceSite) {
		began := time.Now()
		s.must(s.inbox.Store(s.Context(), numberedMessages(55)))
		if took := time.Since(began).Round(time.Millisecond); took != 4500*time.Millisecond || len(s.events()) != 55 {
			s.Errorf("%d events took %v, want 10 at once and 45 in 4.5s", len(s.events()), took)
		}
	})
}

func TestAnInboxCommitsNothingAfterAnErrorOrItsEnd(t *testing.T) {
	withSource(t, "", func(s *sourceSite) {
		messages := numberedMessages(2)
		ended, cancel := context.WithCancel(s.Context())
		cancel()
		if s.inbox.Store(ended, messages[:1]) == nil || s.inbox.Store(s.Context(), messages[1:]) == nil {
			s.Error("a position has passed a message that was not stored")
		}
		s.reopen(io.EOF)
		earlier, done := s.inbox, make(chan error)
		s.store.SetFull(errors.New("the disk is full"))
		go func() { done <- earlier.Store(s.Context(), messages) }()
		s.wantState(Throttled)
		s.reopen(io.EOF)
		s.store.SetFull(nil)
		if <-done == nil || earlier.Store(s.Context(), messages) == nil || len(s.events()) > 0 {
			s.Errorf("%d events were stored behind the back of the next call of Receive", len(s.events()))
		}
	})
}

func TestASourceShowsItsStateWithoutItsPassword(t *testing.T) {
	withSource(t, "", func(s *sourceSite) {
		s.wantState(Starting)
		s.inbox.Connected()
		s.inbox.SetLag(7)
		if status := s.wantState(Up); status.Lag != 7 {
			s.Errorf("the lag is %d, want 7", status.Lag)
		}
		for name, fail := range map[string]func(error){"Failing": s.inbox.Failing, "Receive": s.reopen} {
			fail(errors.New("hunter22 is wrong"))
			if status := s.runner.health.get(); strings.Contains(status.LastError, "hunter22") || !strings.HasSuffix(status.LastError, " is wrong") {
				s.Errorf("after an error of %s the status is %+v", name, status)
			}
		}
		if status := s.wantState(Down); status.Lag != UnknownLag {
			s.Errorf("a source that is down has the lag %d", status.Lag)
		}
	})
}

func TestASourceThatFailsInPartIsDownWhileItStores(t *testing.T) {
	withSource(t, "", func(s *sourceSite) {
		s.inbox.Failing(errors.New("a topic is missing"))
		s.must(s.inbox.Store(s.Context(), numberedMessages(1)))
		s.wantState(Down)
		s.inbox.Connected()
		s.wantState(Up)
	})
}

func TestWrongSourcesAreRefused(t *testing.T) {
	for option, want := range map[string]string{
		"[{name: a, scripted: {}, max_rate: -1}]": "max_rate is -1, want 0 or more",
		"[{name: a, scripted: {}, tag: salt}]":    "tag",
		"[{name: a/b, scripted: {}}]":             "letters, digits",
	} {
		if _, err := readScriptedSources(t, option, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", option, err, want)
		}
	}
}
