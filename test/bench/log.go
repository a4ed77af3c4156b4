//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// sample is an event that takes about 400 bytes of the log.
func sample() wire.Event {
	data := value.NewDict("host", "web1.example.com", "service", "nginx", "status", 502, "message", strings.Repeat("upstream timed out ", 15))
	return wire.Event{Tag: "load/log", Data: value.Box{V: data}}
}

// compareIntake sets the events that a master acknowledges against writes of the same frames with nothing around them.
func compareIntake(ctx context.Context, out io.Writer, natron product, each time.Duration) error {
	rows := table{{"Events in a commit", "Acknowledged a second", "Bare writes, events a second", "Share"}}
	err := withSite(ctx, natron, nil, func(s *site) error {
		_, c, err := s.startMaster()
		if err != nil {
			return err
		}
		server, err := bus.Listen(bus.ServerOptions{Dir: filepath.Join(s.dir, "bare"), Host: "127.0.0.1", Port: s.ports[1], Log: slog.New(slog.DiscardHandler)})
		if err != nil {
			return err
		}
		defer server.Close()
		log, err := server.OpenLog(s.ctx)
		if err != nil {
			return err
		}
		var end uint64
		for _, count := range []int{1, 64, 1024} {
			events, sender := slices.Repeat([]wire.Event{sample()}, count), c.Sender()
			acknowledged, err := perSecond(each, func() error { return sender.Send(s.ctx, events...) })
			if err != nil {
				return err
			}
			frame, err := frameOf(events)
			if err != nil {
				return err
			}
			bare, err := perSecond(each, func() (err error) {
				end, err = log.Append(s.ctx, end, frame)
				return err
			})
			if err != nil {
				return err
			}
			rows = append(rows, []string{
				fmt.Sprint(count), figure(acknowledged * float64(count)), figure(bare * float64(count)), fmt.Sprintf("%.0f%%", 100*acknowledged/bare),
			})
		}
		return nil
	})
	if err != nil {
		return err
	}
	return rows.print(out)
}

func frameOf(events []wire.Event) (_ []byte, err error) {
	var frame record.Frame
	for i := 0; i < len(events) && err == nil; i++ {
		body := &record.Event{Name: events[i].Tag, Fields: events[i].Data.V.(*value.Dict)}
		err = frame.Add(&record.Record{Number: wire.Number{Epoch: 1 << 63, Counter: uint64(i)}, Body: body})
	}
	return frame.Bytes(), err
}

// perSecond calls f again and again for a time.
func perSecond(period time.Duration, f func() error) (_ float64, err error) {
	calls, began := 0, time.Now()
	for ; err == nil && time.Since(began) < period; calls++ {
		err = f()
	}
	return float64(calls) / time.Since(began).Seconds(), err
}

// compareStores restarts a master whose log has grown to each of some numbers of events.
func compareStores(ctx context.Context, out io.Writer, natron product, counts ...int) error {
	rows := table{{"Stored events", "Start after kill -9, ms", "Memory then, MiB", "Start after a stop, ms", "Memory then, MiB"}}
	err := withSite(ctx, natron, nil, func(s *site) error {
		master, c, err := s.startMaster()
		stored, events := 0, slices.Repeat([]wire.Event{sample()}, 1000)
		for _, count := range counts {
			for ; err == nil && stored < count; stored += len(events) {
				err = c.Sender().Send(s.ctx, events...)
			}
			row := []string{fmt.Sprint(stored)}
			for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
				if err != nil {
					return err
				}
				c.Close()
				master.stop(signal)
				began := time.Now()
				if master, c, err = s.startMaster(); err != nil {
					return err
				}
				took := time.Since(began)
				var memory float64
				memory, err = master.proportional()
				row = append(row, figure(milliseconds(took)), figure(memory))
			}
			rows = append(rows, row)
		}
		return err
	})
	if err != nil {
		return err
	}
	return rows.print(out)
}
