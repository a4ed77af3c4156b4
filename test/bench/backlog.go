//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// compareBacklogs times a minion that comes back to so many queued jobs.
func compareBacklogs(ctx context.Context, out io.Writer, natron product, sizes ...int) error {
	rows := table{{"Queued jobs", "All answered, s", "Master's processor time, s", "Minion's processor time, s", "Minion's peak memory, MiB"}}
	for _, size := range sizes {
		err := withSite(ctx, natron, nil, func(s *site) error {
			figures, err := measureBacklog(s, size)
			rows = append(rows, append([]string{fmt.Sprint(size)}, figures...))
			return err
		})
		if err != nil {
			return err
		}
	}
	return rows.print(out)
}

func measureBacklog(s *site, size int) ([]string, error) {
	const id = "web"
	master, c, err := s.startMaster()
	if err != nil {
		return nil, err
	}
	if err := s.acceptAndStop(id); err != nil {
		return nil, err
	}
	if err := queueJobs(s.ctx, c, id, size); err != nil {
		return nil, err
	}
	position, err := bus.Call(s.ctx, c.Client, wire.Follow, wire.Cursor{Latest: true})
	if err != nil {
		return nil, err
	}
	before := master.processorTime()
	var minion *daemon
	took, err := timed(func() (err error) {
		if minion, err = s.startDaemon(id, "salt-minion"); err != nil {
			return err
		}
		return awaitEchoes(s.ctx, c, position.After, size)
	})
	if err != nil {
		return nil, err
	}
	masterWork, minionWork := master.processorTime()-before, minion.processorTime()
	peak, err := minion.memory("status", "VmHWM")
	return []string{figure(took.Seconds()), figure(masterWork.Seconds()), figure(minionWork.Seconds()), figure(peak)}, err
}

// acceptAndStop leaves the master with the key of a minion that is not running.
func (s *site) acceptAndStop(id string) error {
	if err := s.configureMinion(id); err != nil {
		return err
	}
	minion, err := s.startDaemon(id, "salt-minion")
	if err != nil {
		return err
	}
	defer minion.stop(syscall.SIGTERM)
	return retry(s.ctx, 50*time.Millisecond, func() error { return s.expect("true", 1, "salt", id, "test.ping") })
}

func queueJobs(ctx context.Context, c *client.Client, id string, count int) error {
	spec := wire.Spec{Kind: wire.Local, Call: wire.CallOf("test.echo", fn.Call("queued")), Target: value.Box{V: id}, User: "bench", TTL: time.Hour}
	var group errgroup.Group
	group.SetLimit(256)
	for range count {
		group.Go(func() error {
			_, err := c.Submit(ctx, spec)
			return err
		})
	}
	return group.Wait()
}

func awaitEchoes(ctx context.Context, c *client.Client, after uint64, count int) error {
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	for count > 0 {
		page, err := bus.Call(ctx, c.Client, wire.Follow, wire.Cursor{After: after, Tag: "salt/job/*/ret/*"})
		if err != nil {
			return fmt.Errorf("%d jobs have no return: %w", count, err)
		}
		for _, event := range page.Events {
			if event.Data.Str("return") == "queued" {
				count--
			}
		}
		after = page.After
	}
	return nil
}
