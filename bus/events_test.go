package bus_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/cmd/cmdtest"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master"
)

// runMasterIn runs a master in this process, with further configuration.
func runMasterIn(dir, options string) (cfg *config.Master, stop func() error, err error) {
	_, err = cmdtest.NewSite(dir, dir, nil)
	if err = errors.Join(err, os.WriteFile(filepath.Join(dir, "test.conf"), []byte(options), 0o600)); err != nil {
		return nil, nil, err
	}
	if cfg, err = config.LoadMaster(dir); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	ready, done := make(chan struct{}), make(chan error, 1)
	go func() {
		done <- master.Run(ctx, cfg, master.Options{Log: slog.New(slog.DiscardHandler), Ready: func() { close(ready) }})
	}()
	select {
	case <-ready:
		return cfg, func() error { cancel(); return <-done }, nil
	case err := <-done:
		cancel()
		return nil, nil, err
	}
}

func exampleMaster() (address, dataDir string, stop func()) {
	dir, err := os.MkdirTemp("", "natron")
	if err != nil {
		panic(err)
	}
	cfg, stopMaster, err := runMasterIn(dir, "")
	if err != nil {
		panic(err)
	}
	return cfg.LocalAddress(), cfg.DataDir, func() { _, _ = stopMaster(), os.RemoveAll(dir) }
}

func succeed(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func commandOfNewMaster(tb testing.TB, options string) *client.Client {
	tb.Helper()
	cfg, stop, err := runMasterIn(tb.TempDir(), options)
	succeed(tb, err)
	c, err := client.Dial(cfg, nil)
	tb.Cleanup(func() { succeed(tb, stop()) })
	succeed(tb, err)
	tb.Cleanup(c.Close)
	return c
}

// sendMany sends events with the tag "load", numbered from 0.
func sendMany(tb testing.TB, c *client.Client, count, perBatch, size int) {
	tb.Helper()
	sender, pad := c.Sender(), strings.Repeat("x", size)
	for n := 0; n < count; {
		var batch []wire.Event
		for ; n < count && len(batch) < perBatch; n++ {
			batch = append(batch, wire.Event{Tag: "load", Data: value.Box{V: value.NewDict("n", n, "pad", pad)}})
		}
		succeed(tb, sender.Send(tb.Context(), batch...))
	}
}

var (
	history    = bus.Subscription{Tag: "load", Since: time.Unix(0, 0), NoWait: true}
	errHandler = errors.New("the handler failed")
)

func TestNamedSubscriptionRetriesTheEventThatFailed(t *testing.T) {
	c := commandOfNewMaster(t, "")
	sendMany(t, c, 5, 5, 0)
	named := history
	named.Name = "worker"
	var seen []uint64
	handle := func(e bus.Event) error {
		seen = append(seen, e.Seq)
		if len(seen) == 3 {
			return errHandler
		}
		return nil
	}
	if err := c.Subscribe(t.Context(), named, handle); !errors.Is(err, errHandler) {
		t.Fatal(err)
	}
	succeed(t, c.Subscribe(t.Context(), named, handle))
	succeed(t, c.Subscribe(t.Context(), named, handle))
	if n := seen[0]; !slices.Equal(seen, []uint64{n, n + 1, n + 2, n + 2, n + 3, n + 4}) {
		t.Errorf("got the seqs %v, want five with the third twice", seen)
	}
}

func TestConditionsAndSubscribersSeeNoSecret(t *testing.T) {
	c := commandOfNewMaster(t, "")
	succeed(t, c.Sender().Send(t.Context(), wire.Event{Tag: "load", Data: value.Box{V: value.NewDict("pin", value.Marked("4711", value.Secret))}}))
	for where, want := range map[string]int{`data.pin startsWith "47"`: 0, `data.pin startsWith "*"`: 1} {
		probe, got := history, 0
		probe.Where = where
		succeed(t, c.Subscribe(t.Context(), probe, func(e bus.Event) error {
			got++
			if !strings.Contains(string(e.Data), value.Masked) {
				return fmt.Errorf("got %s", e.Data)
			}
			return nil
		}))
		if got != want {
			t.Errorf("%s matched %d events, want %d", where, got, want)
		}
	}
}

func TestARepeatedSendIsStoredOnce(t *testing.T) {
	c := commandOfNewMaster(t, "")
	batch := wire.Batch{First: wire.Number{Epoch: 7, Counter: 1}, Items: []wire.Item{{Event: &wire.Event{Tag: "load", Data: value.Box{V: value.NewDict()}}}}}
	for range 2 {
		_, err := bus.Call(t.Context(), c.Client, wire.Send, batch)
		succeed(t, err)
	}
	count := 0
	succeed(t, c.Subscribe(t.Context(), history, func(bus.Event) error { count++; return nil }))
	if count != 1 {
		t.Errorf("got %d events, want 1", count)
	}
}

// stall begins a subscription from now that stands still until it is released, and then counts events in order.
func stall(tb testing.TB, c *client.Client, count int) (release func() error) {
	stalled, released, done := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	go func() {
		next, started := 0, false
		done <- bus.Follow(tb.Context(), c.Client, bus.Subscription{Tag: "load"}, func(page []wire.Logged) (int, error) {
			if !started {
				started = true
				close(stalled)
				<-released
			}
			size := 0
			for _, e := range page {
				size += wire.Size(e.Data)
				if e.Data.Get("n") != int64(next) || size > 2<<20 {
					return 0, fmt.Errorf("got event %v after %d bytes of a page, want %d in a small one", e.Data.Get("n"), size, next)
				}
				next++
			}
			if next == count {
				return len(page), errHandler
			}
			return len(page), nil
		})
	}()
	<-stalled
	return func() error {
		close(released)
		if err := <-done; !errors.Is(err, errHandler) {
			return err
		}
		return nil
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	debug.FreeOSMemory()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

func TestAStalledSubscriberHoldsNobodyUpAndMissesNothing(t *testing.T) {
	const count = 3000
	c := commandOfNewMaster(t, "")
	stalled, lively := stall(t, c, count), stall(t, c, count)
	sendMany(t, c, count, 5, 4000)
	succeed(t, lively())
	succeed(t, stalled())
}

func TestDiskUseLevelsOff(t *testing.T) {
	t.Parallel()
	const limit = 16 << 20
	c := commandOfNewMaster(t, "max_storage: 16MiB")
	var oldest string
	for range 24 {
		started, err := c.Submit(t.Context(), wire.Spec{Kind: wire.Runner, Call: wire.CallOf("test.arg", fn.Call(strings.Repeat("x", 256<<10)))})
		succeed(t, err)
		if oldest == "" {
			oldest = started.JID
		}
	}
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		var logSize int64
		succeed(t, filepath.Walk(filepath.Join(c.Config.DataDir, "jetstream"), func(_ string, info fs.FileInfo, err error) error {
			if err == nil {
				logSize += info.Size()
			}
			return nil // a file may be trimmed away meanwhile
		}))
		_, err := bus.Call(t.Context(), c.Client, wire.Await, wire.Progress{JID: oldest})
		if errors.Is(err, fs.ErrNotExist) && logSize < limit && c.Send(t.Context(), "load", nil) == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("the log has %d bytes, and asking for the oldest job gives %v", logSize, err)
		}
	}
}

// BenchmarkStalledSubscriber reports the memory of a process that is a master, a sender and a subscriber that stands
// still, at points on the way through b.N events. Run it with -benchtime 1000000x.
func BenchmarkStalledSubscriber(b *testing.B) {
	c := commandOfNewMaster(b, "")
	stall(b, c, b.N)
	sent := 0
	for _, percent := range []int{0, 10, 50, 100} {
		b.StartTimer()
		sendMany(b, c, b.N*percent/100-sent, 500, 300)
		sent = b.N * percent / 100
		b.StopTimer()
		b.ReportMetric(liveHeap(), fmt.Sprintf("heap-MiB@%d%%", percent))
		var total, resident int
		if statm, err := os.ReadFile("/proc/self/statm"); err == nil {
			_, err = fmt.Sscan(string(statm), &total, &resident)
			succeed(b, err)
			b.ReportMetric(float64(resident*os.Getpagesize())/(1<<20), fmt.Sprintf("RSS-MiB@%d%%", percent))
		}
	}
}

// BenchmarkReplay reads b.N events of history that were committed one by one, which is the slowest case.
func BenchmarkReplay(b *testing.B) {
	c := commandOfNewMaster(b, "")
	sendMany(b, c, b.N, 1, 300)
	b.ResetTimer()
	succeed(b, c.Subscribe(b.Context(), history, func(bus.Event) error { return nil }))
}
