//go:build integration && linux

package chaos

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

var (
	// answerPattern matches what a job of testdata/react.sls returns.
	answerPattern = regexp.MustCompile(`answer:\w+-\d+\.`)
	crashPattern  = regexp.MustCompile(`(?m)^(panic|fatal error): .*`)
)

// repairTime is what a member that has found damage gets to repair it, so that what it then serves is checked too.
const repairTime = 20 * time.Second

// flipBits damages one of a follower's files whose names match a pattern. The member must then either say that it is
// damaged, or serve nothing but the truth. In the end it is mended as docs/cluster.md says, so that damage never adds up.
func (f *fault) flipBits(pattern string) error {
	victim := f.follower()
	var path, answer string
	if err := eventually(maxWait, func() (err error) {
		path, answer, err = f.storedAnswer(victim, pattern)
		return err
	}); err != nil {
		return err
	}
	victim.damaged.Store(true)
	defer victim.damaged.Store(false)
	logged := int64(len(victim.readFrom("log", 0)))
	if err := f.down(func() error { return f.damage(victim, path, answer) }, victim); err != nil {
		return err
	}
	restarted := time.Now()
	err := eventually(maxWait, func() error {
		said := victim.readFrom("log", logged)
		if strings.Contains(said, "exit status") {
			return nil
		}
		status, err := ask(f.site, victim, wire.Status, wire.Nothing{})
		switch {
		case err == nil && status.Problem == "":
			return f.checkServed(victim, answer)
		case strings.Contains(said, "damaged") && time.Since(restarted) > repairTime:
			return nil
		}
		return fmt.Errorf("%s neither serves nor says that it is damaged: %w %s", victim.name, err, status.Problem)
	})
	err = errors.Join(err, f.wipe(victim))
	said := victim.readFrom("log", logged)
	if crash := crashPattern.FindString(said); crash != "" {
		return errors.Join(err, fmt.Errorf("%s crashed: %s", victim.name, crash))
	}
	if strings.Contains(said, "damaged") {
		victim.mu.Lock()
		defer victim.mu.Unlock()
		victim.exits = slices.DeleteFunc(victim.exits, f.began.Before)
	}
	return err
}

// storedAnswer picks a job's answer in one of a master's files.
func (f *fault) storedAnswer(h *host, pattern string) (path, answer string, err error) {
	var paths []string
	err = filepath.WalkDir(h.disk(), func(path string, entry fs.DirEntry, err error) error {
		if matches, _ := filepath.Match(pattern, filepath.Base(path)); matches {
			paths = append(paths, path)
		}
		return err
	})
	f.Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
	for _, path := range paths {
		content, _ := os.ReadFile(path) // the master may have removed it
		if answers := answerPattern.FindAll(content, -1); answers != nil {
			return path, string(answers[f.IntN(len(answers))]), nil
		}
	}
	return "", "", errors.Join(err, fmt.Errorf("%s has no answer in %s", h.name, pattern))
}

// damage flips a bit in each copy of an answer, since only one may be in use, and two more wherever the file has data.
func (f *fault) damage(h *host, path, answer string) error {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(content) == 0 {
		return nil // the master was done with the file just before it was killed
	} else if err != nil {
		return err
	}
	flip := func(at int) {
		bit := f.IntN(8)
		content[at] ^= 1 << bit
		h.note(fmt.Sprintf("flipped bit %d of byte %d of %s", bit, at, path))
	}
	for at := bytes.Index(content, []byte(answer)); at >= 0; at = bytes.Index(content, []byte(answer)) {
		flip(at + f.IntN(len(answer)))
	}
	for left, tries := 2, 0; left > 0 && tries < 1000; tries++ {
		if at := f.IntN(len(content)); content[at] != 0 {
			flip(at)
			left--
		}
	}
	return os.WriteFile(path, content, 0o600)
}

// checkServed reads a damaged member's log, and the job with an answer from its checkpoint. Gaps and refusals will do, and
// any other difference from what the subscriber was told goes into the history. An error means that it must be tried again.
func (f *fault) checkServed(h *host, answer string) error {
	log := f.history().log
	differs := func(how string) error {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.seen.forks = append(f.seen.forks, fmt.Sprintf("%s serves damaged data: %s", h.name, how))
		return nil
	}
	at := slices.IndexFunc(log, func(e wire.Logged) bool { return e.Data.Str("return") == answer })
	if at < 0 {
		return fmt.Errorf("the subscriber has not been told of %q", answer)
	}
	verdicts, err := ask(f.site, h, wire.Await, wire.Progress{JID: log[at].Data.Str("jid")})
	if refusal := new(bus.RemoteError); err != nil && !errors.As(err, &refusal) {
		return err
	}
	for _, ret := range verdicts.Returns {
		if ret.Verdict != wire.Lost && value.Str(ret.Value.V) != answer {
			return differs(fmt.Sprintf("it has %q for %q", value.Str(ret.Value.V), answer))
		}
	}
	for after, told := log[0].Seq, log[1:]; len(told) > 0; {
		page, err := ask(f.site, h, wire.Follow, wire.Cursor{After: after, NoWait: true})
		if err != nil {
			return err
		} else if page.After <= after {
			return fmt.Errorf("%s serves nothing after seq %d", h.name, after)
		}
		if _, difference := compare(told, page); difference != "" && !page.Gap {
			return differs(difference)
		}
		for after = page.After; len(told) > 0 && told[0].Seq <= after; {
			told = told[1:]
		}
	}
	return nil
}
