//go:build integration && linux

package chaos

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/salt/salttest"
	"github.com/natronhq/natron/minion"
	"github.com/natronhq/natron/minion/runtime"
)

var (
	keepLogs  = flag.Bool("keep", false, "keep the logs of a test that passes")
	retention = flag.Duration("retention", 4*time.Minute, "how long the masters keep events; after that, one that was wiped needs a checkpoint")
)

// site is masters and minions, each on a host of its own.
type site struct {
	masters, minions []*host
	// clients holds a command's connection to each master, and callers what salt-call has on each minion.
	clients map[*host]*bus.Client
	callers map[*host]*runtime.Host
	// saltCallers holds the same for Salt's minions.
	saltCallers map[*host]*salttest.Channel
	// noted is what has been read of the masters' files of commits, and how far.
	noted struct {
		sync.Mutex
		commits []commit
		seq     uint64
		read    map[*host]int64
	}
}

// newSite starts a site whose masters have a role, and returns once each minion has answered.
func newSite(t *testing.T, role string, masters, minions, saltMinions int) *site {
	s := &site{saltCallers: map[*host]*salttest.Channel{}, clients: map[*host]*bus.Client{}, callers: map[*host]*runtime.Host{}}
	s.noted.read = map[*host]int64{}
	t.Cleanup(func() { s.close(t) })
	must(t, makeBridge())
	tree := filepath.Join(workDir, "tree") // a copy, since a long run may outlast the state of the checkout
	must(t, os.CopyFS(tree, os.DirFS("testdata")))
	must(t, newGenerator(*seed, false).writeRules(tree, hostileRules))
	add := func(h *host, file, options string) *host {
		must(t, h.make())
		must(t, os.WriteFile(h.file(file), fmt.Appendf(nil, "id: %s\nroot_dir: %s\n%s", h.name, h.disk(), options), 0o600))
		return h
	}
	var addresses []string
	for i := range masters {
		h := &host{name: string(rune('a' + i)), address: fmt.Sprint("10.0.0.", 1+i), role: role}
		h.args, addresses = []string{h.dir()}, append(addresses, h.address)
		s.masters = append(s.masters, add(h, "master", fmt.Sprintf(
			"interface: %s\nauto_accept: True\ntimeout: 120\nfile_roots: {base: [%q]}\npillar_roots: {base: []}\n"+
				"keep_events_seconds: %.0f\ninclude: %q\nsalt_protocol: %t\n",
			h.address, tree, retention.Seconds(), filepath.Join(tree, "*.conf"), saltMinions > 0)))
	}
	for i := range minions {
		h := &host{name: fmt.Sprint("m", i), address: fmt.Sprint("10.0.0.", 101+i), role: "natron"}
		h.args = []string{"minion", "-c", h.dir(), "-l", "info"}
		list := slices.Concat(addresses[i%masters:], addresses[:i%masters])
		s.minions = append(s.minions, add(h, "minion", "acceptance_wait_time: 1\nmaster: ["+strings.Join(list, ", ")+"]\n"))
	}
	must(t, s.found())
	for _, h := range s.masters {
		must(t, h.start())
	}
	for _, h := range s.masters {
		must(t, eventually(maxWait, func() error { return s.connect(h) }))
	}
	must(t, eventually(maxWait, s.well))
	for _, h := range s.minions {
		cfg, err := config.LoadMinion(h.dir())
		must(t, err)
		s.callers[h], _, err = minion.NewCaller(cfg, true, slog.New(slog.DiscardHandler))
		must(t, errors.Join(err, h.start()))
	}
	for i := range saltMinions {
		must(t, s.addSaltMinion(i))
	}
	for _, h := range s.minions {
		must(t, eventually(maxWait, func() error { return s.masters[0].natron("exec", h.name, "test.ping") }))
	}
	return s
}

func (s *site) connect(h *host) error {
	cfg, err := config.LoadMaster(h.dir())
	if err != nil {
		return err
	}
	options, err := bus.CommandOptions(cfg.LocalAddress(), cfg.DataDir)
	if err == nil {
		s.clients[h] = bus.Keep(options)
	}
	return err
}

func (s *site) hosts() []*host { return slices.Concat(s.masters, s.minions) }

// close ends the daemons, and copies their logs out of the sandbox if they are wanted.
func (s *site) close(t *testing.T) {
	for _, h := range s.hosts() {
		must(t, h.kill())
	}
	if !t.Failed() && !*keepLogs {
		return
	}
	dir, err := os.MkdirTemp("", "natron-chaos-")
	must(t, err)
	for _, h := range s.hosts() {
		for _, name := range []string{"log", "effects", "deliveries", "commits", "events", "trace"} {
			if text, err := os.ReadFile(h.file(name)); err == nil {
				must(t, os.WriteFile(filepath.Join(dir, h.name+"."+name), text, 0o600))
			}
		}
		if lines := h.lines("log"); t.Failed() {
			for _, line := range lines[max(0, len(lines)-8):] {
				_, _ = fmt.Fprintln(t.Output(), h.name+":", strings.Join(line, " "))
			}
		}
	}
	t.Logf("the logs are in %s", dir)
}

// ask makes a request of one master, and gives it a few seconds.
func ask[Request, Reply any](s *site, h *host, method wire.Method[Request, Reply], request Request) (reply Reply, err error) {
	if s.clients[h].Address() == "" {
		return reply, fmt.Errorf("%s takes no connection", h.name)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	if reply, err = bus.Call(ctx, s.clients[h], method, request); err != nil {
		err = fmt.Errorf("%s: %w", h.name, err)
	}
	return reply, err
}

// sendFrom sends an event as salt-call does, and returns once that minion's daemon has acknowledged it.
func (s *site) sendFrom(ctx context.Context, h *host, tag string, data ...any) error {
	if channel := s.saltCallers[h]; channel != nil {
		return fireAsSalt(ctx, channel, tag, data)
	}
	_, err := s.callers[h].Daemon(ctx, wire.Job{Call: wire.CallOf("event.send", fn.Call(append([]any{tag}, data...)...))})
	return err
}

// commits returns all that the masters have noted, and the highest seq among that.
func (s *site) commits() (all []commit, seq uint64) {
	s.noted.Lock()
	defer s.noted.Unlock()
	for _, h := range s.masters {
		var lines [][]string
		lines, s.noted.read[h] = h.linesFrom("commits", s.noted.read[h])
		for _, line := range lines {
			micros, _ := strconv.ParseInt(line[0], 10, 64)
			last, _ := strconv.ParseUint(line[2], 10, 64)
			s.noted.commits = append(s.noted.commits, commit{time.UnixMicro(micros), h.name, line[1] == "true"})
			s.noted.seq = max(s.noted.seq, last)
		}
	}
	return s.noted.commits, s.noted.seq
}

// leader returns the master that last began a term, and when it did.
func (s *site) leader() (leader *host, since time.Time) {
	commits, _ := s.commits()
	for _, c := range commits {
		if c.first && c.at.After(since) {
			leader, since = s.masters[c.master[0]-'a'], c.at
		}
	}
	return leader, since
}

func without(hosts []*host, unwanted ...*host) []*host {
	return slices.DeleteFunc(slices.Clone(hosts), func(h *host) bool { return slices.Contains(unwanted, h) })
}
