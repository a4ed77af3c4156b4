//go:build integration && linux

package chaos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/host/clock"
)

// clockVariable names a file with a duration, which a process that is built with the tag testclock adds to its wall clock.
// The machine's clock is never set.
const clockVariable = "NATRON_CLOCK_FILE"

func clocksCanStep(t *testing.T) bool {
	path := filepath.Join(workDir, "clock")
	must(t, os.WriteFile(path, []byte("2h"), 0o600))
	must(t, os.Setenv(clockVariable, path))
	ahead := time.Until(clock.Now())
	must(t, os.Unsetenv(clockVariable))
	return ahead > time.Hour
}

// offset returns by how much a clock is to be wrong.
func (f *fault) offset() time.Duration {
	sizes := []time.Duration{10 * time.Second, 10 * time.Minute, 24 * time.Hour, 400 * 24 * time.Hour}
	return sizes[f.IntN(len(sizes))] * time.Duration(1-2*f.IntN(2))
}

// setClock starts no outage: a wrong clock is no excuse for a job without an effect.
func (f *fault) setClock(h *host, offset time.Duration) error {
	h.note(fmt.Sprint("the clock is off by ", offset))
	return os.WriteFile(h.file("clock"), []byte(offset.String()), 0o600)
}

func (f *fault) stepMinion() error {
	f.announce(f.minion)
	return errors.Join(f.setClock(f.minion, f.offset()), f.briefly(), f.setClock(f.minion, 0))
}

func (f *fault) stepMaster() error {
	victim := f.leader
	if len(f.masters) > 1 && f.IntN(4) == 0 {
		victim = f.follower()
	}
	f.announce(victim)
	return errors.Join(
		f.underTimer(func() error { return f.setClock(victim, f.offset()) }),
		f.underTimer(func() error { return f.setClock(victim, 0) }))
}

// stepAndKillLeader has the log pass from a leader whose clock is wrong to one whose clock is right.
func (f *fault) stepAndKillLeader() error {
	return errors.Join(
		f.underTimer(func() error { return f.setClock(f.leader, f.offset()) }),
		f.down(f.succession, f.leader),
		f.underTimer(func() error { return f.setClock(f.leader, 0) }))
}

// underTimer steps a clock while an orchestration waits for a second, and fails if that wait is cut short or does not end.
func (f *fault) underTimer(step func() error) error {
	ctx, cancel := context.WithTimeout(context.Background(), maxWait)
	defer cancel()
	c, began := &commander{load: f.load}, time.Now()
	jid, err := c.submit(ctx, orchestration("timer", "seconds", 1))
	time.Sleep(200 * time.Millisecond)
	if err := errors.Join(err, step()); err != nil {
		return err
	}
	ret, err := c.await(ctx, jid)
	if err != nil {
		return fmt.Errorf("the wait of a second in run %s has not ended after %v: %w", jid, maxWait, err)
	}
	if took := time.Since(began); took < time.Second {
		return fmt.Errorf("the wait of a second in run %s ended after %v: %v", jid, took, ret.Value.V)
	}
	return nil
}
