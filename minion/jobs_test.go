package minion

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	goruntime "runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/slots"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/outbox"
	"github.com/natronhq/natron/minion/runtime"
)

func runnerWith(t *testing.T, functions ...*runtime.Func) *runner {
	t.Helper()
	db, err := outbox.Open(filepath.Join(t.TempDir(), "minion.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	box, err := outbox.New(db)
	if err != nil {
		t.Fatal(err)
	}
	cfg, err := config.LoadMinion(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	cfg.DataDir = t.TempDir()
	host, err := NewHost(cfg, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	host.Functions = fn.NewTable(functions)
	return newRunner(t.Context(), host, db, box)
}

func TestAHungJobDoesNotHoldUpTheStop(t *testing.T) {
	started, release := make(chan struct{}), make(chan struct{})
	hang := fn.New("test.hang", "", func(context.Context, *runtime.Env, struct{}) (bool, error) {
		close(started)
		<-release
		return true, nil
	})
	r := runnerWith(t, hang)
	r.accept(0, wire.Job{JID: "20260101000000000000", Call: wire.CallOf("test.hang", fn.Args{})}, time.Now().Add(time.Hour))
	<-started
	r.stop(time.Millisecond, time.Millisecond)
	if len(r.Running()) != 1 {
		t.Error("the job is not left running")
	}
	close(release)
	r.all.Wait()
}

func TestAQueuedJobHasNoGoroutine(t *testing.T) {
	const jobs = 2000
	var ran atomic.Int32
	release := make(chan struct{})
	r := runnerWith(t, fn.New("test.hold", "", func(context.Context, *runtime.Env, struct{}) (bool, error) {
		<-release
		ran.Add(1)
		return true, nil
	}))
	r.slots = slots.NewPool(100)
	before := goruntime.NumGoroutine()
	for i := range jobs {
		r.accept(0, wire.Job{JID: fmt.Sprintf("20260101%012d", i), Call: wire.CallOf("test.hold", fn.Args{})}, time.Now().Add(time.Hour))
	}
	if err := r.db.Flush(); err != nil {
		t.Fatal(err)
	}
	if more := goruntime.NumGoroutine() - before; len(r.owed(0)) != jobs || more > jobs/4 {
		t.Errorf("%d jobs have %d goroutines", len(r.owed(0)), more)
	}
	r.Kill(fmt.Sprintf("20260101%012d", jobs-1))
	close(release)
	r.all.Wait()
	if ran.Load() != jobs-1 {
		t.Errorf("%d jobs ran, want all but the one that was killed", ran.Load())
	}
}

func TestQueuedJobsKeepTheirOrderOverARestart(t *testing.T) {
	started, ran := make(chan struct{}), make(chan string, 3)
	tell := func(name string, traits ...fn.Trait) *runtime.Func {
		return fn.New(name, "", func(context.Context, *runtime.Env, struct{}) (bool, error) {
			ran <- name
			return true, nil
		}, traits...)
	}
	hold := fn.New("test.hold", "", func(ctx context.Context, _ *runtime.Env, _ struct{}) (bool, error) {
		close(started)
		<-ctx.Done()
		return true, nil
	})
	r := runnerWith(t, hold, tell("test.once"), tell("test.repeatable", fn.Repeatable), tell("test.read", fn.ReadOnly))
	r.slots = slots.NewPool(1)
	for i, name := range []string{"test.hold", "test.read", "test.once", "test.repeatable"} {
		r.accept(0, wire.Job{JID: fmt.Sprintf("20260101%012d", i), Call: wire.CallOf(name, fn.Args{})}, time.Now().Add(time.Hour))
	}
	<-started
	r.stop(time.Millisecond, time.Minute)
	if len(ran) != 0 {
		t.Fatalf("%s began during the stop", <-ran)
	}
	next := newRunner(t.Context(), r.host, r.db, r.outbox)
	next.slots = slots.NewPool(1)
	if err := errors.Join(r.db.Checkpoint(), next.recover()); err != nil {
		t.Fatal(err)
	}
	next.all.Wait()
	close(ran)
	for _, want := range []string{"test.read", "test.once", "test.repeatable"} {
		if got := <-ran; got != want {
			t.Errorf("%q ran in the place of %s", got, want)
		}
	}
}
