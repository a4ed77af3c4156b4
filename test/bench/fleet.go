//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"syscall"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/internal/lang/value"
)

// The figures of one fleet.
const (
	joinTime = iota
	jobTime
	jobWork
	backTime
	backWork
	peakMemory
	figureCount
)

var fleetRows = [figureCount]struct {
	title  string
	target float64
}{
	joinTime:   {title: "All join for the first time, s"},
	jobTime:    {title: "All answer one job, s", target: 4},
	jobWork:    {title: "  master's processor time, s"},
	backTime:   {title: "All are back after a restart, s", target: 40},
	backWork:   {title: "  master's processor time, s"},
	peakMemory: {title: "Master's peak memory, MiB", target: 1536},
}

var fleetFiles = map[string]string{
	"pillar/top.sls": "base:\n  '*': [site]\n  'os:*':\n    - match: grain\n    - host\n",
	"pillar/site.sls": `users:
{%- for n in range(10) %}
  user{{ n }}: {uid: {{ 1000 + n }}, shell: /bin/bash, groups: [staff, deploy]}
{%- endfor %}
ntp: [0.pool.example.com, 1.pool.example.com]
`,
	"pillar/host.sls": "host:\n  name: {{ grains.id }}\n  workers: {{ grains.num_cpus * 2 }}\n",
}

// spareFiles are those that the master has open beside a connection for each minion. With 100 it runs out while they all sign in.
const spareFiles = 500

func checkOpenFiles(minions int, limit uint64) error {
	if uint64(minions)+spareFiles <= limit {
		return nil
	}
	fit := max(10, int(limit)-spareFiles)
	return fmt.Errorf("%d minions need %d open files, and the hard limit (ulimit -Hn) is %d; raise it, or measure what fits with -sizes %d,%d",
		minions, minions+spareFiles, limit, fit/10, fit)
}

// compareFleets measures fleets of some sizes, and fails if one misses a target.
func compareFleets(ctx context.Context, out io.Writer, natron product, sizes []int) error {
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return err
	}
	if err := checkOpenFiles(slices.Max(sizes), files.Max); err != nil {
		return err
	}
	rows, fleets := table{{"Minions"}}, make([][figureCount]float64, len(sizes))
	for i, size := range sizes {
		rows[0] = append(rows[0], fmt.Sprint(size))
		if err := withSite(ctx, natron, fleetFiles, func(s *site) error { return measureFleet(s, size, &fleets[i]) }); err != nil {
			return err
		}
	}
	rows[0] = append(rows[0], "Each further 1,000", "Target")
	var misses []error
	for i, about := range fleetRows {
		row, growth, target, last := []string{about.title}, "", "", len(sizes)-1
		for j, fleet := range fleets {
			if row = append(row, figure(fleet[i])); about.target > 0 && fleet[i] > about.target {
				misses = append(misses, fmt.Errorf("%d minions miss a target: %s: %s", sizes[j], about.title, figure(fleet[i])))
			}
		}
		if sizes[last] != sizes[0] {
			growth = figure(1000 * (fleets[last][i] - fleets[0][i]) / float64(sizes[last]-sizes[0]))
		}
		if about.target > 0 {
			target = fmt.Sprint(about.target)
		}
		rows = append(rows, append(row, growth, target))
	}
	return errors.Join(rows.print(out), errors.Join(misses...))
}

func measureFleet(s *site, size int, figures *[figureCount]float64) error {
	master, c, err := s.startMaster()
	if err != nil {
		return err
	}
	c.Close()
	fleet, err := newSwarm(s, c, size)
	if err != nil {
		return err
	}
	took, err := timed(func() error {
		for i := range size {
			go fleet.simulate(s.ctx, i)
		}
		return await(s.ctx, fleet.joined, size, "minions have not joined")
	})
	figures[joinTime] = took.Seconds()
	// Of the jobs before and after the restart, the slowest counts.
	ping := func() (err error) {
		for i := 0; i < 3 && err == nil; i++ {
			before := master.processorTime()
			took, err = timed(func() error { return s.expect("true", size, "salt", "*", "test.ping", "--timeout=60") })
			if took.Seconds() > figures[jobTime] {
				figures[jobTime], figures[jobWork] = took.Seconds(), (master.processorTime() - before).Seconds()
			}
		}
		peak, unread := master.memory("status", "VmHWM")
		figures[peakMemory] = max(figures[peakMemory], peak)
		return errors.Join(err, unread)
	}
	if err == nil {
		err = ping()
	}
	if err != nil {
		return err
	}
	took, err = timed(func() (err error) {
		master.stop(syscall.SIGTERM)
		fleet.restarts.Add(1)
		if master, err = s.startDaemon("master", "salt-master"); err != nil {
			return err
		}
		return await(s.ctx, fleet.joined, size, "minions have not joined")
	})
	if err != nil {
		return err
	}
	figures[backTime], figures[backWork] = took.Seconds(), master.processorTime().Seconds()
	return ping()
}

// newSwarm returns minions that have this machine's grains, and trust the master that a command has met.
func newSwarm(s *site, c *client.Client, size int) (*swarm, error) {
	options, err := bus.CommandOptions(c.Config.LocalAddress(), c.Config.DataDir)
	if err != nil {
		return nil, err
	}
	grains, err := s.modelGrains()
	return &swarm{master: options, grains: grains, fail: s.fail, joined: make(chan struct{}, size)}, err
}

// modelGrains returns this machine's grains.
func (s *site) modelGrains() (*value.Dict, error) {
	if err := s.configureMinion("model"); err != nil {
		return nil, err
	}
	text, err := s.command(s.ctx, "model", "salt-call", "--local", "grains.items", "--out=json").Output()
	if err != nil {
		return nil, fmt.Errorf("grains.items: %w", err)
	}
	items, err := value.ParseJSON(text)
	if err != nil {
		return nil, err
	}
	return items.(*value.Dict).Dict("local"), nil
}

// await returns once so many signals have come. Missing says what it means if some do not.
func await(ctx context.Context, signals <-chan struct{}, count int, missing string) error {
	for late := time.After(maxWait); count > 0; count-- {
		select {
		case <-signals:
		case <-late:
			return fmt.Errorf("%d %s after %v", count, missing, maxWait)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
