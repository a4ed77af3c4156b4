package minion

import (
	"context"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/outbox"
	"github.com/natronhq/natron/minion/runtime"
)

func TestAHungJobDoesNotHoldUpTheStop(t *testing.T) {
	db, err := outbox.Open(filepath.Join(t.TempDir(), "minion.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	box, err := outbox.New(db)
	if err != nil {
		t.Fatal(err)
	}
	started, release := make(chan struct{}), make(chan struct{})
	hang := fn.New("test.hang", "", func(context.Context, *runtime.Env, struct{}) (bool, error) {
		close(started)
		<-release
		return true, nil
	})
	cfg, err := config.LoadMinion(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	cfg.DataDir = t.TempDir()
	host, err := NewHost(cfg, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	host.Functions = fn.NewTable([]*runtime.Func{hang})
	r := newRunner(t.Context(), host, db, box)
	r.accept(0, wire.Job{JID: "20260101000000000000", Call: wire.CallOf("test.hang", fn.Args{})}, time.Now().Add(time.Hour))
	<-started
	r.stop(time.Millisecond, time.Millisecond)
	if len(r.Running()) != 1 {
		t.Error("the job is not left running")
	}
	close(release)
	r.all.Wait()
}
