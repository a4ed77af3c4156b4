package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// flip is the script command "flip GLOB TEXT", for a pattern that matches one file.
func flip(ts *testscript.TestScript, _ bool, args []string) {
	paths, err := filepath.Glob(ts.MkAbs(args[0]))
	if err != nil || len(paths) != 1 {
		ts.Fatalf("%s matches %q (%v)", args[0], paths, err)
	}
	ts.Check(flipIn(paths[0], args[1]))
}

// flipIn flips a bit in each occurrence of a text in a file, which a daemon may have open.
func flipIn(path, text string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if !bytes.Contains(content, []byte(text)) {
		return fmt.Errorf("%s does not hold %q", path, text)
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	for at := 0; at < len(content) && err == nil; at++ {
		if bytes.HasPrefix(content[at:], []byte(text)) {
			_, err = file.WriteAt([]byte{content[at] ^ 1}, int64(at))
		}
	}
	return errors.Join(err, file.Close())
}

func TestMemberWithADamagedCheckpointTakesAnothers(t *testing.T) {
	f := newFarm(t, "keep_events_seconds: 1\n")
	f.form()
	f.start("web1")
	leader, followers := f.settle()
	f.await("True", leader, "exec", "web1", "test.ping")
	f.await("retention has passed", leader, "event", "tail", "--after", "1", "--count", "1")
	damaged := followers[0]
	f.await("web1", damaged, "key", "-l", "accepted")
	f.end(damaged, syscall.SIGTERM)
	must(t, flipIn(f.data(damaged, "checkpoint.db"), "web1"))
	f.start(damaged)
	f.awaitFile("takes another's checkpoint", f.path(damaged+".log"))
	f.settle()
	f.await("True", damaged, "exec", "web1", "test.ping")
}
