package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/salt/salttest"
)

// saltFarm is a farm whose masters also serve Salt's minions.
type saltFarm struct {
	*farm
	// requests and publishers hold the address of each member's ret_port and publish_port.
	requests, publishers map[string]string
}

func newSaltFarm(t *testing.T, options string) *saltFarm {
	f := &saltFarm{newFarm(t, ""), map[string]string{}, map[string]string{}}
	for _, name := range memberNames {
		port := freePort()
		must(t, write(f.path(name, "master.d/salt.conf"),
			fmt.Sprintf("salt_protocol: True\npublish_port: %s\npillar_roots: {base: [%s]}\n%s", port, f.path("pillar"), options)))
		cfg, err := config.LoadMaster(f.path(name))
		must(t, err)
		f.requests[name], f.publishers[name] = cfg.LocalAddress(), "127.0.0.1:"+port
	}
	must(t, write(f.path("pillar/top.sls"), "base: {'*': [own]}\n"))
	must(t, write(f.path("pillar/own.sls"), "owner: {{ grains.id }}\n"))
	return f
}

// saltMinion is one process of a simulated minion. It answers test.sleep once release is closed.
type saltMinion struct {
	*salttest.Minion
	release chan struct{}
	mutex   sync.Mutex
	// sent holds every job that has reached it, also those that it would ignore.
	sent []salttest.Job
}

// startSalt starts a minion with a version of the protocol. One id always has the same key.
func (f *saltFarm) startSalt(id string, version int, member string) *saltMinion {
	m := &saltMinion{release: make(chan struct{})}
	m.Minion = salttest.Start(salttest.Options{
		ID: id, Version: version, Masters: []string{f.requests[member]}, Grains: value.NewDict("role", "role-"+id),
		OnError: func(err error) { f.Log(err) },
		OnJob: func(job salttest.Job) {
			m.mutex.Lock()
			defer m.mutex.Unlock()
			m.sent = append(m.sent, job)
		},
		Run: func(ctx context.Context, job salttest.Job) (any, int) {
			if job.Fun != "test.sleep" {
				return job.Fun + " is not simulated", 1
			}
			select {
			case <-m.release:
			case <-ctx.Done():
			}
			return "slept", 0
		},
	})
	f.Cleanup(m.Stop)
	return m
}

// joinSalt is startSalt, and waits until the minion answers.
func (f *saltFarm) joinSalt(id string, version int, member string) *saltMinion {
	f.Helper()
	m := f.startSalt(id, version, member)
	f.await("True", member, "exec", id, "test.ping")
	return m
}

// got returns the jobs with a function that have reached the minion.
func (m *saltMinion) got(fun string) []salttest.Job {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return slices.DeleteFunc(slices.Clone(m.sent), func(job salttest.Job) bool { return job.Fun != fun })
}

func (f *saltFarm) wantSent(m *saltMinion, fun string, want int) {
	f.Helper()
	if got := m.got(fun); len(got) != want {
		f.Fatalf("%s was sent %d times, want %d: %v", fun, len(got), want, got)
	}
}

func (f *saltFarm) awaitSent(m *saltMinion, fun string) salttest.Job {
	f.Helper()
	f.until("true", func() string { return fmt.Sprint(len(m.got(fun)) > 0) })
	return m.got(fun)[0]
}

// wantEcho runs test.echo, and wants the answers of exactly these minions.
func (f *saltFarm) wantEcho(member string, target []string, ids ...string) {
	f.Helper()
	said := f.on(member, slices.Concat([]string{"exec", "--out=json", "--static"}, target, []string{"test.echo", "hello"})...)
	got, want := map[string]string{}, map[string]string{}
	for _, id := range ids {
		want[id] = "hello"
	}
	if err := json.Unmarshal([]byte(said), &got); err != nil || !maps.Equal(got, want) {
		f.Fatalf("%v gave %s, want the answers of %v", target, said, ids)
	}
}

// submit starts a job that may wait long for its minion, and returns its id.
func (f *saltFarm) submit(member string, args ...string) string {
	f.Helper()
	return regexp.MustCompile(`\d{20}`).FindString(f.on(member, append([]string{"exec", "--async", "--timeout=600"}, args...)...))
}

// logged returns the stored events whose tags match.
func (f *saltFarm) logged(member, tag string) string {
	said, _ := f.try(member, "event", "tail", tag, "--after", "0", "--no-wait")
	return said
}

func (f *saltFarm) awaitLogged(want, member, tag string) {
	f.Helper()
	f.until(want, func() string { return f.logged(member, tag) })
}

func (f *saltFarm) restart(name string) {
	f.end(name, syscall.SIGKILL)
	f.start(name)
	f.await("args", name, "run", "test.arg")
}

func TestBothKindsOfMinionAreOneFleet(t *testing.T) {
	f := newSaltFarm(t, "")
	must(t, write(f.path("srv/both.sls"), `
first: {salt.function: [name: test.echo, tgt: '*', arg: [one]]}
second: {salt.function: [name: test.echo, tgt: 'role:role-new', tgt_type: grain, arg: [two], require: [first]]}
`))
	f.start("a", "web1")
	old, recent := f.joinSalt("old", 2, "a"), f.joinSalt("new", 3, "a")
	f.await("True", "a", "exec", "web1", "test.ping")

	f.wantEcho("a", []string{"*"}, "old", "new", "web1")
	f.wantEcho("a", []string{"-C", "I@owner:old or web*"}, "old", "web1")
	f.wantSent(recent, "test.echo", 1)
	if said := f.on("a", "exec", "-b", "1", "*", "test.echo", "in-turn"); strings.Count(said, "in-turn") != 3 {
		t.Fatalf("a batch gave %s", said)
	}
	if said := f.on("a", "run", "state.orch", "both"); !strings.Contains(said, "Succeeded: 2") {
		t.Fatalf("a run gave %s", said)
	}
	f.wantSent(old, "test.echo", 4)
	f.wantSent(recent, "test.echo", 4)

	must(t, old.Fire(t.Context(), "hello", value.NewDict("from", "salt")))
	f.awaitLogged(`"old"`, "a", "hello")
}

func TestJobWaitsForASaltMinionAcrossARestart(t *testing.T) {
	f := newSaltFarm(t, "")
	f.start("a")
	f.joinSalt("old", 2, "a").Stop()
	f.restart("a") // so that it cannot take the old connection for a live one
	jid := f.submit("a", "old", "test.echo", "waited")
	f.restart("a")
	m := f.startSalt("old", 2, "a")
	f.awaitLogged("waited", "a", "salt/job/"+jid+"/ret/old")
	f.wantSent(m, "test.echo", 1)
}

func TestSaltMinionReturnsOnceAcrossARestart(t *testing.T) {
	f := newSaltFarm(t, "")
	f.start("a")
	m := f.joinSalt("new", 3, "a")
	jid := f.submit("a", "new", "test.sleep")
	job := f.awaitSent(m, "test.sleep")
	f.awaitFile("new", f.data("a", "salt.addresses"))
	f.restart("a")
	f.await("True", "a", "exec", "new", "test.ping")
	close(m.release)
	f.awaitLogged("slept", "a", "salt/job/"+jid+"/ret/new")
	must(t, m.Return(t.Context(), job, "slept", 0))
	if got := f.logged("a", "salt/job/"+jid+"/ret/new"); strings.Count(got, "slept") != 1 {
		t.Fatalf("the stored returns are %s", got)
	}
	f.wantSent(m, "test.sleep", 1)
	if m.SignIns() != 1 {
		t.Fatalf("the minion signed in %d times, though its keys outlast a restart", m.SignIns())
	}
}

func TestJobIsNotSentAgainToASaltMinionThatHasRestarted(t *testing.T) {
	f := newSaltFarm(t, "gather_job_timeout: 2\n")
	f.start("a")
	m := f.joinSalt("old", 2, "a")
	// The first could still be sent when the minion is back, and the second soon gets its verdict.
	f.submit("a", "old", "test.sleep")
	jid := f.submit("a", "--timeout=2", "old", "test.sleep")
	f.until("2", func() string { return fmt.Sprint(len(m.got("test.sleep"))) })
	m.Stop()
	f.restart("a")
	m = f.joinSalt("old", 2, "a")
	f.awaitLogged("lost", "a", "natron/job/"+jid+"/end")
	f.wantSent(m, "test.sleep", 0)
}

// claim subscribes under a minion's id without its key, and returns once the master has sent something there.
func (f *saltFarm) claim(id, member string) {
	f.Helper()
	claimant := &goSockets{t: f.T}
	claimant.subscribe(f.publishers[member], id)
	claimant.next()
}

func TestSecondClaimantOfASaltMinionsIDGetsNothing(t *testing.T) {
	f := newSaltFarm(t, "")
	f.start("a")
	m := f.joinSalt("new", 3, "a")
	other := salttest.NewChannel(salttest.Options{ID: "new", Masters: []string{f.requests["a"]}, Key: salttest.Key(1)})
	defer other.Close()
	if err := other.SignIn(t.Context()); !errors.Is(err, salttest.ErrRejected) {
		t.Fatalf("the sign-in with another key gave %v", err)
	}
	f.claim("new", "a")
	f.wantEcho("a", []string{"new"}, "new")

	// Nor does it stand in for a minion that is away.
	m.Stop()
	f.restart("a")
	f.claim("new", "a")
	if said := f.on("a", "run", "manage.present"); strings.Contains(said, "new") {
		t.Fatalf("the claimant counts as present: %s", said)
	}
	jid := f.submit("a", "new", "test.echo", "for the real one")
	f.startSalt("new", 3, "a")
	f.awaitLogged("for the real one", "a", "salt/job/"+jid+"/ret/new")
}

func TestDeletingASaltKeyDisturbsNoOther(t *testing.T) {
	f := newSaltFarm(t, "auto_accept: False\n")
	f.start("a")
	// With ids of one length, they might have to sign in again to be told apart.
	gone, kept := f.startSalt("deleted", 2, "a"), f.startSalt("kept", 2, "a")
	f.await(`(?s)deleted.*kept`, "a", "key", "-l", "unaccepted")
	f.on("a", "key", "-y", "-A")
	f.wantEcho("a", []string{"*"}, "deleted", "kept")

	f.on("a", "key", "-y", "-d", "deleted")
	if _, err := gone.Pillar(t.Context()); !errors.Is(err, salttest.ErrPending) {
		t.Fatalf("the deleted minion's request gave %v", err)
	}
	f.wantEcho("a", []string{"*"}, "kept")
	f.wantSent(gone, "test.echo", 1)
	if _, err := kept.Pillar(t.Context()); err != nil || kept.SignIns() != 1 {
		t.Fatalf("the other minion has signed in %d times: %v", kept.SignIns(), err)
	}
}

func TestFollowerServesASaltMinion(t *testing.T) {
	f := newSaltFarm(t, "")
	f.form()
	leader, followers := f.settle()
	m := f.joinSalt("old", 2, followers[0])
	f.joinSalt("new", 3, followers[1])
	f.wantEcho(leader, []string{"*"}, "old", "new")
	if pillar, err := m.Pillar(t.Context()); err != nil || pillar.Str("owner") != "old" {
		t.Fatalf("the pillar is %s: %v", value.Show(pillar), err)
	}

	jid := f.submit(followers[1], "old", "test.sleep")
	f.awaitSent(m, "test.sleep")
	f.end(leader, syscall.SIGKILL)
	leader, _ = f.settle()
	f.await("True", leader, "exec", "old", "test.ping")
	f.await("True", leader, "exec", "new", "test.ping")
	close(m.release)
	f.awaitLogged("slept", leader, "salt/job/"+jid+"/ret/old")
	f.wantSent(m, "test.sleep", 1)
}
