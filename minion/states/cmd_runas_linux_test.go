//go:build integration

package states_test

import (
	"errors"
	"os"
	"testing"

	"github.com/natronhq/natron/minion/states/statetest"
)

func TestRunAsInAFolderBelowAPrivateOne(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Fatal("only root can run a command as another user")
	}
	m := statetest.New(t)
	m.Write("out/private/open/f", "seen")
	if err := errors.Join(os.Chmod(m.Path("out/private"), 0o700), os.Chmod(m.Path("out/private/open"), 0o755), os.Chmod(m.Path("out/private/open/f"), 0o644)); err != nil {
		t.Fatal(err)
	}
	result := m.Apply("cmd.run", "name: 'id -un; cat f', runas: nobody, shell: /bin/sh, cwd: $WORK/out/private/open")
	sameText(t, "the output", result.Changes.Str("stdout"), "nobody\nseen")
	m.Fails("cmd.run", "name: ls, runas: nobody, shell: /bin/sh, cwd: $WORK/out/private", "permission denied")
}
