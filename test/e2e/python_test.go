//go:build integration

package e2e

import (
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestPython runs the scripts that need python3.
func TestPython(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "python", Setup: setUp,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"start": start, "halt": signalDaemon(syscall.SIGTERM), "on": on, "await": await, "example": example, "typed": typed,
		},
	})
}
