//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/host/freeport"
	"github.com/natronhq/natron/internal/wire"
)

var memberNames = []string{"a", "b", "c"}

// trio is a cluster of three masters.
type trio struct {
	*site
	// addresses are where minions connect, by member.
	addresses map[string]string
	members   map[string]*daemon
}

// compareFailovers kills the leader of three masters several times, and times two commands that start at that moment.
func compareFailovers(ctx context.Context, out io.Writer, natron product, kills int) error {
	var commits, pings []float64
	err := withSite(ctx, natron, nil, func(s *site) error {
		t := &trio{site: s, addresses: map[string]string{}, members: map[string]*daemon{}}
		if err := t.form(); err != nil {
			return err
		}
		for range kills {
			commit, ping, err := t.loseLeader()
			if err != nil {
				return err
			}
			commits, pings = append(commits, milliseconds(commit)), append(pings, milliseconds(ping))
		}
		return nil
	})
	if err != nil {
		return err
	}
	row := func(title string, times []float64) []string {
		slices.Sort(times)
		return []string{title, figure(times[kills/2]), figure(times[0]), figure(times[kills-1])}
	}
	return table{
		{fmt.Sprintf("From kill -9 of the leader, %d times", kills), "Median, ms", "Least", "Most"},
		row("An event is committed", commits),
		row("A minion of the dead member has answered a job", pings),
	}.print(out)
}

// form makes the cluster, and starts it.
func (t *trio) form() error {
	invitation := filepath.Join(t.dir, "invitation")
	found := []string{"cluster", "init", "--invitation", invitation}
	for _, name := range memberNames {
		port, err := freeport.Reserve()
		route, routeErr := freeport.Reserve()
		options := fmt.Sprintf("interface: 127.0.0.1\nret_port: %d\nauto_accept: True\ntimeout: 60\n", port)
		if err := errors.Join(err, routeErr, t.configure(name, "master", options)); err != nil {
			return err
		}
		t.addresses[name] = fmt.Sprint("127.0.0.1:", port)
		found = append(found, fmt.Sprintf("%s=127.0.0.1:%d", name, route))
	}
	for i, name := range memberNames {
		args := []string{"cluster", "join", invitation, name}
		if i == 0 {
			args = found
		}
		_, err := t.run(name, args...)
		if err == nil {
			t.members[name], err = t.startDaemon(name, "salt-master")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// run runs natron on a member.
func (t *trio) run(member string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(t.ctx, maxWait)
	defer cancel()
	out, err := t.command(ctx, member, t.binary, args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("natron %v on %s: %w\n%.2000s", args, member, err, out)
	}
	return string(out), nil
}

// leader returns the member that leads, or an error unless all others follow it.
func (t *trio) leader() (string, error) {
	c, err := t.dial(memberNames[0])
	if err != nil {
		return "", err
	}
	defer c.Close()
	status, err := bus.Call(t.ctx, c.Client, wire.Status, wire.Nothing{})
	if err == nil && (status.Problem != "" || slices.ContainsFunc(status.Members, func(m wire.MemberStatus) bool {
		return m.Role != bus.Following.String() && m.Name != status.Leader
	})) {
		err = fmt.Errorf("the cluster has not settled: %+v", status)
	}
	return status.Leader, err
}

func (t *trio) ping(member string) error {
	out, err := t.run(member, "exec", "web0", "test.ping", "--out=json")
	if err == nil && !strings.Contains(out, "true") {
		err = fmt.Errorf("the minion has not answered: %s", out)
	}
	return err
}

// loseLeader connects a minion to the leader, kills that, and starts it again once both commands have ended.
func (t *trio) loseLeader() (commit, ping time.Duration, err error) {
	var leader string
	err = retry(t.ctx, 50*time.Millisecond, func() (err error) {
		leader, err = t.leader()
		return err
	})
	if err != nil {
		return 0, 0, err
	}
	others := slices.DeleteFunc(slices.Clone(memberNames), func(name string) bool { return name == leader })
	options := fmt.Sprintf("master: [%s, %s, %s]\n", t.addresses[leader], t.addresses[others[0]], t.addresses[others[1]])
	if err := t.configure("web0", "minion", options); err != nil {
		return 0, 0, err
	}
	minion, err := t.startDaemon("web0", "salt-minion")
	if err != nil {
		return 0, 0, err
	}
	defer minion.stop(syscall.SIGTERM)
	if err := retry(t.ctx, 50*time.Millisecond, func() error { return t.ping(leader) }); err != nil {
		return 0, 0, err
	}
	// The kill comes at any moment between two heartbeats.
	time.Sleep(time.Second + rand.N(time.Second))
	began := time.Now()
	t.members[leader].stop(syscall.SIGKILL)
	var commands errgroup.Group
	commands.Go(func() error {
		_, err := t.run(others[0], "event", "send", "after")
		commit = time.Since(began)
		return err
	})
	commands.Go(func() error {
		err := t.ping(others[1])
		ping = time.Since(began)
		return err
	})
	if err := commands.Wait(); err != nil {
		return 0, 0, err
	}
	t.members[leader], err = t.startDaemon(leader, "salt-master")
	return commit, ping, err
}
