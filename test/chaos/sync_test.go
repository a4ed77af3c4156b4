//go:build integration && linux

package chaos

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// strace writes the end of a call to its file before it lets the thread go on. The length of that file at an
// acknowledgement therefore says what had been synced by then, without a clock. Each sync is held back as well, so that
// an acknowledgement which does not wait for it comes first.
const syncDelay = 250 * time.Millisecond

// boltSyncs is the number of syncs in a commit of bbolt: one for its pages, and one for the page that points to them.
const boltSyncs = 2

// trace has a host's writes and syncs noted in its file "trace" until the test ends.
func trace(t *testing.T, h *host, delay time.Duration) {
	cmd := exec.Command("strace", "-f", "-y", "-s", "1000000", "-o", h.file("trace"), "-p", strconv.Itoa(h.process().Pid),
		"-e", "trace=write,pwrite64,writev,pwritev,fsync,fdatasync", "-e", "signal=none",
		"-e", fmt.Sprint("inject=fsync,fdatasync:delay_enter=", max(delay.Microseconds(), 1)))
	stderr, err := cmd.StderrPipe()
	must(t, err)
	must(t, cmd.Start())
	said, _ := bufio.NewReader(stderr).ReadString('\n')
	go func() { _, _ = io.Copy(io.Discard, stderr) }()
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	})
	if !strings.Contains(said, "attached") {
		t.Fatalf("strace said %q", said)
	}
}

// moment is the lengths of hosts' traces.
type moment map[*host]int

func now(t *testing.T, hosts ...*host) moment {
	m := moment{}
	for _, h := range hosts {
		info, err := os.Stat(h.file("trace"))
		must(t, err)
		m[h] = int(info.Size())
	}
	return m
}

// synced returns on how many hosts a marker had had so many syncs at that moment.
func (m moment) synced(t *testing.T, marker string, syncs int) (count int) {
	for h := range m {
		if syncsAfter(m.traceOf(t, h), h.disk(), marker) >= syncs {
			count++
		}
	}
	return count
}

// recorded reports whether a minion had a marker in its write-ahead log or its database at that moment.
func (m moment) recorded(t *testing.T, minion *host, marker string) bool {
	trace := m.traceOf(t, minion)
	return syncsAfter(trace, "/minion.db-wal", marker) > 0 || syncsAfter(trace, "/minion.db", marker) >= boltSyncs
}

func (m moment) traceOf(t *testing.T, h *host) string {
	text, err := os.ReadFile(h.file("trace"))
	must(t, err)
	return string(text[:m[h]])
}

func newMarker() string { return "marker" + strings.ToLower(rand.Text()) }

// runJob runs a job on the first minion, and returns its result as text.
func (s *site) runJob(t *testing.T, fun string, args fn.Args) string {
	ctx, cancel := context.WithTimeout(t.Context(), maxWait)
	defer cancel()
	c := &client.Client{Client: s.clients[s.masters[0]]}
	returns, err := c.Run(ctx, wire.Spec{Kind: wire.Local, Call: wire.CallOf(fun, args), Target: value.Box{V: s.minions[0].name}, TTL: maxWait})
	must(t, err)
	return value.Repr(returns[0].Value.V)
}

// printedLengths returns the numbers that a job printed as trace=LENGTH.
func printedLengths(t *testing.T, result string, count int) (lengths []int) {
	for _, match := range regexp.MustCompile(`trace=(\d+)`).FindAllStringSubmatch(result, -1) {
		length, _ := strconv.Atoi(match[1])
		lengths = append(lengths, length)
	}
	if len(lengths) != count {
		t.Fatalf("the job returned %s", result)
	}
	return lengths
}

// startOfJob returns the moment at which a job starts that has a marker in its command.
func (s *site) startOfJob(t *testing.T, marker string, hosts ...*host) moment {
	command := "echo " + marker
	for _, h := range hosts {
		command += " trace=$(wc -c < " + h.file("trace") + ")"
	}
	m := moment{}
	for i, length := range printedLengths(t, s.runJob(t, "cmd.run", fn.Call(command)), len(hosts)) {
		m[hosts[i]] = length
	}
	return m
}

// checkLog checks each way in which a master says that something is in its log.
func (s *site) checkLog(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), maxWait)
	defer cancel()
	onMajority := func(what, marker string, m moment) {
		if count := m.synced(t, marker, 1); 2*count < len(s.masters) {
			t.Errorf("%s when %d of %d masters had synced it", what, count, len(s.masters))
		}
	}
	for _, h := range s.masters {
		marker := newMarker()
		must(t, s.clients[h].Send(ctx, marker, nil))
		onMajority(h.name+" acknowledged an event", marker, now(t, s.masters...))

		marker = newMarker()
		page, err := bus.Call(ctx, s.clients[h], wire.Follow, wire.Cursor{Latest: true})
		must(t, err)
		go func() { _ = s.sendFrom(ctx, s.minions[0], marker) }() // if it fails, the event never comes
		for len(page.Events) == 0 {
			page, err = bus.Call(ctx, s.clients[h], wire.Follow, wire.Cursor{After: page.After, Tag: marker})
			must(t, err)
		}
		onMajority(h.name+" showed a subscriber an event", marker, now(t, s.masters...))
	}
	marker := newMarker()
	onMajority("a job started", marker, s.startOfJob(t, marker, s.masters...))
}

func (s *site) checkMinion(t *testing.T) {
	h, marker := s.minions[0], newMarker()
	// An event that the master takes before the minion's next commit is never written there, and need not be.
	var acknowledged moment
	must(t, s.masters[0].frozen(func() error {
		err := s.sendFrom(t.Context(), h, marker)
		acknowledged = now(t, h)
		return err
	}))
	if !acknowledged.recorded(t, h, marker) {
		t.Error("the minion acknowledged an event before it had synced its outbox")
	}
	for _, padding := range []int{0, 8000} { // the second is too large for the write-ahead log
		if marker = newMarker(); !s.startOfJob(t, marker+" "+strings.Repeat("x", padding), h).recorded(t, h, marker) {
			t.Errorf("the minion started a job with %d further bytes before it had synced it", padding)
		}
	}
	marker = newMarker()
	args := fn.Args{Keywords: value.NewDict("mods", "synced", "pillar", value.NewDict("marker", marker, "trace", h.file("trace")))}
	second := moment{h: printedLengths(t, s.runJob(t, "state.sls", args), 1)[0]}
	if !second.recorded(t, h, strings.ToUpper(marker)) {
		t.Error("the minion began a state before it had synced the result of the one before")
	}
}

// checkMethod shows that an early acknowledgement is noticed, with a job that gives one before its sync and one after.
func (s *site) checkMethod(t *testing.T) {
	h, marker := s.minions[0], newMarker()
	const script = "echo %s | tr a-z A-Z > %s/file; early=$(wc -c < %s); sync %[2]s/file; echo trace=$early trace=$(wc -c < %[3]s)"
	lengths := printedLengths(t, s.runJob(t, "cmd.run", fn.Call(fmt.Sprintf(script, marker, h.disk(), h.file("trace")))), 2)
	for want, length := range lengths {
		if got := (moment{h: length}).synced(t, strings.ToUpper(marker), 1); got != want {
			t.Errorf("after %d syncs, %d were seen", want, got)
		}
	}
}

func TestNothingIsAcknowledgedBeforeItsSync(t *testing.T) {
	t.Parallel()
	t.Run("alone", func(t *testing.T) {
		sandboxed(t, func() {
			s := newSite(t, "master", 1, 1, 0)
			t.Run("log", func(t *testing.T) {
				trace(t, s.masters[0], syncDelay)
				s.checkLog(t)
			})
			trace(t, s.minions[0], syncDelay)
			t.Run("minion", s.checkMinion)
			t.Run("method", s.checkMethod)
		})
	})
	t.Run("cluster", func(t *testing.T) {
		sandboxed(t, func() {
			s := newSite(t, "master", 3, 1, 0)
			// One quick disk must not be taken for a majority, be it the leader's or a follower's.
			for _, quick := range s.masters {
				t.Run("quick "+quick.name, func(t *testing.T) {
					trace(t, quick, 0)
					for _, h := range without(s.masters, quick) {
						trace(t, h, syncDelay)
					}
					s.checkLog(t)
				})
			}
		})
	})
}
