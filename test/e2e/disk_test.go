//go:build integration

package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// fill writes to a file until its disk has no more than so many bytes free.
func fill(t *testing.T, path string, left uint64) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(t, err)
	defer file.Close()
	var stat syscall.Statfs_t
	for block := make([]byte, 64<<10); syscall.Statfs(path, &stat) == nil && stat.Bavail*uint64(stat.Bsize) > left; {
		if _, err := file.Write(block); !errors.Is(err, syscall.ENOSPC) {
			must(t, err)
		}
	}
}

func TestFullDiskRefusesWorkAndRecovers(t *testing.T) {
	f := newFarm(t, "")
	must(t, os.MkdirAll(f.path("a", "var"), 0o755))
	log, err := os.Create(f.path("a.log"))
	must(t, err)
	defer log.Close()
	daemon := exec.Command("sh", "-c", `mount -t tmpfs -o size=256m none "$0/var" && exec natron master -c "$0"`, f.path("a"))
	daemon.Stdout, daemon.Stderr, daemon.SysProcAttr = log, log, &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	must(t, daemon.Start())
	f.running["a"] = daemon
	// Commands see the master's disk through its process.
	root := fmt.Sprintf("/proc/%d/root%s", daemon.Process.Pid, f.path("a"))
	options, err := os.ReadFile(f.path("a", "master"))
	must(t, err)
	must(t, write(f.path("cli", "master"), strings.Replace(string(options), "root_dir: "+f.path("a"), "root_dir: "+root, 1)))
	f.start("web1")
	f.await("True", "cli", "exec", "web1", "test.ping")
	f.on("cli", "event", "send", "now", "what=roomy")
	waiting := f.deploy("cli", 1)

	fill(t, root+"/var/filler", 20<<20)
	f.await("less than 32 MiB free", "cli", "status")
	f.refused("takes no new events", "cli", "event", "send", "now", "what=refused")
	f.on("cli", "exec", "web1", "test.ping")

	fill(t, root+"/var/filler", 0)
	f.await("the disk of .* is full", "cli", "exec", "-t", "1", "web1", "test.ping")
	f.on("web1", "call", "--local", "event.send", "later", "what=kept")

	must(t, os.Remove(root+"/var/filler"))
	f.await("kept", "cli", "event", "tail", "later", "--after", "0", "--count", "1")
	f.await("approved", "cli", "orch", "approve", waiting)
	f.wantJournal("roomy", "before 1", "after 1")
	f.end("a", syscall.SIGTERM)
}
