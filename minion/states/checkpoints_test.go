package states_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/states"
	"github.com/natronhq/natron/minion/states/statetest"
)

// memoryJournal is the daemon of one job. A crash keeps only what has been synced.
type memoryJournal struct {
	runtime.Jobs
	mu            sync.Mutex
	notes, synced map[string][]byte
	syncs         int
	stopping      context.Context
	stop          context.CancelFunc
}

type rebootArgs struct {
	Now bool `arg:"now"`
}

// restart gives the minion a daemon that finds the given notes, and a function test.call that calls f.
func restart(t testing.TB, m *statetest.Minion, notes map[string][]byte, f func(*memoryJournal)) *memoryJournal {
	j := &memoryJournal{notes: map[string][]byte{}, synced: notes}
	maps.Copy(j.notes, notes)
	j.stopping, j.stop = context.WithCancel(t.Context())
	m.Env.Jobs, m.Env.Functions = j, maps.Clone(m.Env.Functions)
	for _, name := range []string{"test.call", "system.reboot"} {
		m.Env.Functions[name] = fn.New(name, "", func(context.Context, *runtime.Env, rebootArgs) (bool, error) {
			f(j)
			if name == "system.reboot" {
				j.stop()
			}
			return true, nil
		})
	}
	return j
}

func (j *memoryJournal) Journal(string) states.Journal    { return j }
func (j *memoryJournal) Notes() (map[string][]byte, bool) { return j.synced, j.synced != nil }
func (j *memoryJournal) Stopping() context.Context        { return j.stopping }

func (j *memoryJournal) Turn() <-chan struct{} {
	turn := make(chan struct{})
	close(turn)
	return turn
}

func (j *memoryJournal) Note(key string, data []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.notes[key] = data
}

func (j *memoryJournal) Sync() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.synced, j.syncs = maps.Clone(j.notes), j.syncs+1
	return nil
}

func TestARunResumesAfterACrash(t *testing.T) {
	for _, c := range []struct{ name, middle, want string }{
		{"a state that was cut off is interrupted", "module.run: [name: test.call]", "first=True+ middle=False last=True+ 2"},
		{"unless it has retry", "module.run: [name: test.call, retry: {interval: 0}]", "first=True+ middle=True+ last=True+ 0"},
		{"or was meant to end the minion", "module.run: [name: system.reboot]", "first=True+ middle=True+ last=True+ 0"},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := statetest.New(t)
			m.Write("srv/a.sls", "first: {cmd.run: [name: echo first >>$WORK/out/log]}\nmiddle: {"+c.middle+"}\nlast: test.succeed_with_changes")
			var left map[string][]byte
			restart(t, m, nil, func(j *memoryJournal) { left = j.synced })
			m.Call("state.apply", "mods: a")
			m.Write("srv/a.sls", "the stored plan is used, and not this")
			restart(t, m, left, func(*memoryJournal) {})
			wantDigest(t, m.Call("state.apply", "mods: a"), c.want)
			if log := m.Read("out/log"); log != "first\n" {
				t.Errorf("the log is %q", log)
			}
		})
	}
}

func TestACrashDoesNotHideAChangeFromItsWatcher(t *testing.T) {
	m := statetest.New(t)
	m.Write("srv/a.sls", `
conf: {file.managed: [name: $WORK/out/conf, contents: x]}
between: {test.nop: [onlyif: [fun: test.call]]}
reload: {test.nop: [watch: [conf]]}`)
	var left map[string][]byte
	restart(t, m, nil, func(j *memoryJournal) { left = j.synced })
	m.Call("state.apply", "mods: a")
	restart(t, m, left, func(*memoryJournal) {})
	wantDigest(t, m.Call("state.apply", "mods: a"), "conf=True+ between=True reload=True+ 0")
}

func TestChangesFromBeforeACrashKeepTheirSecrets(t *testing.T) {
	m := statetest.New(t)
	m.Write("srv/a.sls", `
folder: {file.directory: [name: $WORK/out/{{ pillar.word }}]}
between: {test.nop: [onlyif: [fun: test.call]]}
reload: {test.nop: [watch: [folder]]}`)
	apply := func() fn.Outcome {
		pillar := value.NewDict("word", value.Marked("opensesame", value.Secret))
		return fn.Conclude(m.Env.Call(t.Context(), "state.apply", fn.Call("a").With("pillar", pillar)))
	}
	var left map[string][]byte
	restart(t, m, nil, func(j *memoryJournal) { left = j.synced })
	apply()
	restart(t, m, left, func(*memoryJournal) {})
	resumed := apply()
	wantDigest(t, resumed, "folder=True+ between=True reload=True+ 0")
	if shown := value.Show(resumed.Result); strings.Contains(shown, "opensesame") {
		t.Errorf("the secret is shown in %s", shown)
	}
}

func TestAStopEndsTheRunningStateAndNoMore(t *testing.T) {
	m := statetest.New(t)
	m.Write("srv/a.sls", "running: {module.run: [name: test.call]}\nnext: {cmd.run: [name: touch $WORK/out/next]}")
	j := restart(t, m, nil, func(j *memoryJournal) { j.stop() })
	outcome := m.Call("state.apply", "mods: a")
	if _, err := os.Stat(m.Path("out/next")); err == nil || !outcome.Raised {
		t.Fatalf("the run went on: %s", digest(outcome))
	}
	restart(t, m, j.synced, func(*memoryJournal) { t.Error("a finished state ran again") })
	wantDigest(t, m.Call("state.apply", "mods: a"), "running=True+ next=True+ 0")
}

const manyFiles = "{% for i in range(pillar.count) %}\n$WORK/out/{{ i }}: {file.managed: [contents: v{{ pillar.version }}]}\n{% endfor %}"

func TestRepeatableStatesCostNoSync(t *testing.T) {
	m := statetest.New(t)
	m.Write("srv/a.sls", manyFiles)
	for _, notes := range []int{6, 0} {
		j := restart(t, m, nil, nil)
		if outcome := m.Call("state.apply", "mods: a, pillar: {count: 5, version: 1}"); outcome.Code != 0 || j.syncs != 0 || len(j.notes) != notes {
			t.Errorf("%d syncs and %d notes, want 0 and %d: %s", j.syncs, len(j.notes), notes, digest(outcome))
		}
	}
}

func BenchmarkChangedFiles(b *testing.B) {
	m := statetest.New(b)
	m.Write("srv/a.sls", manyFiles)
	for version := 0; b.Loop(); version++ {
		restart(b, m, nil, nil)
		if got := digest(m.Call("state.apply", fmt.Sprintf("mods: a, pillar: {count: 500, version: %d}", version))); strings.Count(got, "+") != 500 {
			b.Fatal(got)
		}
	}
}

func TestStatesAfterARebootWaitForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := statetest.New(t)
		m.Write("srv/a.sls", "reboot: {module.run: [name: system.reboot]}\nafter: {module.run: [name: test.call, onchanges: [reboot]]}")
		j := restart(t, m, nil, func(*memoryJournal) { t.Error("a state ran before the reboot") })
		m.Env.Functions["system.reboot"] = fn.New("system.reboot", "", func(_ context.Context, _ *runtime.Env, a rebootArgs) (bool, error) {
			time.AfterFunc(time.Minute, j.stop)
			return a.Now, nil
		})
		m.Call("state.apply", "mods: a")
		restart(t, m, j.synced, func(*memoryJournal) {})
		wantDigest(t, m.Call("state.apply", "mods: a"), "reboot=True+ after=True+ 0")
	})
}
