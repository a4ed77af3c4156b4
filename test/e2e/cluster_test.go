package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

var memberNames = []string{"a", "b", "c"}

var clusterTree = map[string]string{
	"greeting.txt":      "hello from the tree\n",
	"_runners/local.py": "def one():\n    return 1\n",
	"note.sls":          "note: {local.cmd.run: [tgt: web1, arg: ['echo {{ data.what }} >> WORK/journal']]}\n",
	"deploy.sls": `
before: {salt.function: [name: cmd.run, tgt: web1, arg: ['echo before {{ pillar.n }} >> WORK/journal']]}
gate: natron.approval
after: {salt.function: [name: cmd.run, tgt: web1, arg: ['echo after {{ pillar.n }} >> WORK/journal']]}
`,
}

// farm is the masters a, b and c and the minion web1, which lists them all. Nothing runs at first.
type farm struct {
	*testing.T
	dir     string
	routes  []string
	running map[string]*exec.Cmd
}

func newFarm(t *testing.T, options string) *farm {
	t.Parallel()
	f := &farm{T: t, dir: t.TempDir(), running: map[string]*exec.Cmd{}}
	for name, text := range clusterTree {
		must(t, write(filepath.Join(f.dir, "srv", name), strings.ReplaceAll(text, "WORK", f.dir)))
	}
	var addresses []string
	for _, name := range memberNames {
		port := freePort()
		addresses, f.routes = append(addresses, "127.0.0.1:"+port), append(f.routes, name+"=127.0.0.1:"+freePort())
		must(t, write(f.path(name, "master"), fmt.Sprintf(`id: %s
root_dir: %s
interface: 127.0.0.1
ret_port: %s
auto_accept: True
timeout: 60
file_roots: {base: [%s/srv]}
reactor:
  - now: [salt://note.sls]
  - {name: later, tag: soon, debounce: 3s, react: [salt://note.sls]}
%s`, name, f.path(name), port, f.dir, options)))
	}
	must(t, write(f.path("web1", "minion"), fmt.Sprintf("id: web1\nroot_dir: %s\nacceptance_wait_time: 0.2\nmaster: [%s]\n", f.path("web1"), strings.Join(addresses, ", "))))
	t.Cleanup(func() {
		for name := range f.running {
			f.end(name, syscall.SIGKILL)
		}
		for _, name := range append([]string{"web1"}, memberNames...) {
			text, _ := os.ReadFile(f.path(name + ".log"))
			if strings.Contains(string(text), "DATA RACE") {
				t.Errorf("%s had a data race", name)
			}
			if t.Failed() {
				t.Logf("%s.log:\n%s", name, text)
			}
		}
	})
	return f
}

func (f *farm) path(names ...string) string { return filepath.Join(f.dir, filepath.Join(names...)) }

func (f *farm) data(name string, names ...string) string {
	return f.path(name, "var/lib/natron/master", filepath.Join(names...))
}

func (f *farm) start(names ...string) {
	for _, name := range names {
		role := map[bool]string{false: "master", true: "minion"}[strings.HasPrefix(name, "web")]
		log, err := os.OpenFile(f.path(name+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
		must(f.T, err)
		daemon := exec.Command("natron", role, "-c", f.path(name), "-l", "info")
		daemon.Stdout, daemon.Stderr = log, log
		daemon.Env = append(os.Environ(), "NATRON_CLOCK_FILE="+f.path(name+".clock"))
		must(f.T, daemon.Start())
		must(f.T, log.Close())
		f.running[name] = daemon
	}
}

func (f *farm) end(name string, sig syscall.Signal) {
	must(f.T, f.running[name].Process.Signal(sig))
	if err := f.running[name].Wait(); err != nil && sig != syscall.SIGKILL {
		f.Errorf("%s ended with %v", name, err)
	}
	delete(f.running, name)
}

// try runs a command with one machine's configuration, and returns all that it printed.
func (f *farm) try(name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), maxWait)
	defer cancel()
	cmd := exec.CommandContext(ctx, "natron", args...)
	cmd.Dir, cmd.Env = f.dir, append(os.Environ(), "SALT_CONFIG_DIR="+f.path(name))
	said, err := cmd.CombinedOutput()
	return string(said), err
}

func (f *farm) on(name string, args ...string) string {
	f.Helper()
	said, err := f.try(name, args...)
	if err != nil {
		f.Fatalf("%v on %s: %v\n%s", args, name, err, said)
	}
	return said
}

func (f *farm) refused(want, name string, args ...string) {
	f.Helper()
	if said, err := f.try(name, args...); err == nil || !regexp.MustCompile(want).MatchString(said) {
		f.Fatalf("%v on %s: want a failure that says %q, got %v\n%s", args, name, want, err, said)
	}
}

// until repeats a look until it gives a match, which it returns.
func (f *farm) until(want string, look func() string) string {
	f.Helper()
	pattern := regexp.MustCompile(want)
	for deadline := time.Now().Add(maxWait); ; time.Sleep(200 * time.Millisecond) {
		got := look()
		if pattern.MatchString(got) {
			return pattern.FindString(got)
		} else if time.Now().After(deadline) {
			f.Fatalf("never saw %q, and last:\n%s", want, got)
		}
	}
}

func (f *farm) await(want, name string, args ...string) string {
	f.Helper()
	return f.until(want, func() string {
		said, _ := f.try(name, args...)
		return said
	})
}

func (f *farm) awaitFile(want, path string) {
	f.Helper()
	f.until(want, func() string {
		text, _ := os.ReadFile(path)
		return string(text)
	})
}

func (f *farm) form() {
	f.on("a", append([]string{"cluster", "init"}, f.routes...)...)
	f.on("b", "cluster", "join", "natron-cluster.json", "b")
	f.on("c", "cluster", "join", "natron-cluster.json", "c")
	f.start(memberNames...)
}

// settle waits until every member that runs can serve under one leader that runs.
func (f *farm) settle() (leader string, followers []string) {
	f.Helper()
	f.until("^agreed$", func() string {
		leader, followers = "", nil
		for _, name := range memberNames {
			if f.running[name] == nil {
				continue
			}
			var status struct{ Leader string }
			said, err := f.try(name, "status", "--out", "json")
			if err != nil || json.Unmarshal([]byte(said), &status) != nil || f.running[status.Leader] == nil || leader != "" && leader != status.Leader {
				return name + ": " + said
			}
			if leader = status.Leader; name != leader {
				followers = append(followers, name)
			}
		}
		return "agreed"
	})
	return leader, followers
}

// deploy starts a run, and returns its id once it waits for approval.
func (f *farm) deploy(member string, n int) string {
	f.Helper()
	f.on(member, "run", "--async", "state.orch", "deploy", fmt.Sprintf("pillar={n: %d}", n))
	return f.await(`\d{20}`, member, "orch", "list", "--status", "waiting")
}

func (f *farm) wantJournal(want ...string) {
	f.Helper()
	for _, line := range want {
		f.awaitFile("(?m)^"+line+"$", f.path("journal"))
	}
	text, _ := os.ReadFile(f.path("journal"))
	got := strings.Split(strings.TrimSpace(string(text)), "\n")
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		f.Fatalf("the minion did %q, want %q", got, want)
	}
}

func TestOneMasterBecomesThreeAndOutlivesItsLeader(t *testing.T) {
	f := newFarm(t, "")
	f.start("a", "web1")
	f.await("True", "a", "exec", "web1", "test.ping")
	f.on("a", "event", "send", "now", "what=alone")
	history := f.on("a", "event", "tail", "now", "--after", "0", "--count", "1", "--out", "json")
	first := f.deploy("a", 1)
	f.wantJournal("alone", "before 1")

	f.end("a", syscall.SIGTERM)
	f.refused("store of a lone master", "a", append([]string{"cluster", "init"}, f.routes...)...)
	f.on("a", "backup", "saved.tar.gz")
	must(t, os.Rename(f.data("a"), f.path("old")))
	f.on("a", "restore", "--resume", "saved.tar.gz")
	f.form()
	leader, followers := f.settle()
	f.await("True", leader, "exec", "web1", "test.ping")
	for _, member := range memberNames {
		if got := f.on(member, "event", "tail", "now", "--after", "0", "--count", "1", "--out", "json"); got != history {
			t.Fatalf("%s has the event as %s, want %s", member, got, history)
		}
		if got := f.on(member, "exec", "web1", "cp.get_file_str", "salt://greeting.txt"); !strings.Contains(got, "hello from the tree") {
			t.Fatalf("a command on %s gave %s", member, got)
		}
	}
	f.on(followers[0], "orch", "approve", first)
	f.wantJournal("alone", "before 1", "after 1")

	// What the leader syncs reaches the members that may lead next.
	f.on(followers[1], "run", "saltutil.sync_runners")
	for _, member := range memberNames {
		f.awaitFile("def one", f.data(member, "extmods/_runners/local.py"))
	}

	// A run and a rule's timer are taken over.
	second := f.deploy(followers[0], 2)
	f.on(followers[1], "event", "send", "soon", "what=timer")
	f.end(leader, syscall.SIGKILL)
	dead := leader
	leader, followers = f.settle()
	f.on(followers[0], "orch", "approve", second)
	f.wantJournal("alone", "before 1", "after 1", "before 2", "timer", "after 2")

	// The majority is lost in a commit, and before a checkpoint has the last event.
	f.on(leader, "event", "send", "last")
	f.end(followers[0], syscall.SIGKILL)
	f.refused("in a minority", leader, "event", "send", "doubtful")
	f.await("in a minority", leader, "status")
	f.refused("in a minority", leader, "orch", "show", second)
	f.refused("the member "+leader+" is in a minority: it cannot reach . or ., and a write needs 2 of the 3", leader, "event", "send", "now", "what=refused")
	f.refused("--leaderless", leader, "backup", "minority.tar.gz")
	f.on(leader, "backup", "--leaderless", "minority.tar.gz")
	must(t, write(f.path("heir", "master"), fmt.Sprintf("root_dir: %s\ninterface: 127.0.0.1\nret_port: %s\n", f.path("heir"), freePort())))
	f.on("heir", "restore", "minority.tar.gz")
	f.start("heir")
	f.await(`^\d+\tlast\t`, "heir", "event", "tail", "last", "--after", "0", "--no-wait")
	f.end("heir", syscall.SIGTERM)

	f.start(dead)
	f.settle()
	f.on(dead, "event", "send", "now", "what=again")
	f.wantJournal("alone", "before 1", "after 1", "before 2", "timer", "after 2", "again")

	// A key that is revoked on one member is of no use on any.
	f.on(dead, "key", "-y", "--include-accepted", "-r", "web1")
	f.awaitFile("waiting for the master to accept", f.path("web1.log"))
}

func TestMemberThatLostItsDiskCatchesUpFromACheckpoint(t *testing.T) {
	f := newFarm(t, "keep_events_seconds: 1\n")
	f.form()
	f.start("web1")
	leader, followers := f.settle()
	f.await("True", leader, "exec", "web1", "test.ping")
	waiting, wiped := f.deploy(leader, 1), followers[0]

	f.end(wiped, syscall.SIGTERM)
	must(t, os.RemoveAll(f.data(wiped)))
	f.refused("run natron cluster join", wiped, "master")
	f.on(leader, "event", "send", "now", "what=missed")
	f.await("retention has passed", leader, "event", "tail", "--after", "1", "--count", "1")
	f.on(wiped, "cluster", "join", "natron-cluster.json", wiped)
	f.start(wiped)
	f.settle()
	f.awaitFile("takes another's checkpoint", f.path(wiped+".log"))
	f.await(`(?s)before.*gate`, wiped, "orch", "show", waiting)

	// It counts again: a majority now needs it.
	leader, followers = f.settle()
	f.end(slices.DeleteFunc(append([]string{leader}, followers...), func(name string) bool { return name == wiped })[0], syscall.SIGTERM)
	f.settle()
	f.on(wiped, "orch", "approve", waiting)
	f.wantJournal("before 1", "missed", "after 1")
}
