//go:build integration && linux

package chaos

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/natronhq/natron/cmd/cmdtest"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/master"
)

const (
	// roleVariable makes the test binary something else: "sandbox", "natron", "salt-minion", "master" or "unfenced".
	roleVariable = "NATRON_CHAOS_ROLE"
	// workDir is on a tmpfs that only the sandbox sees.
	workDir = "/run/chaos"
)

func TestMain(m *testing.M) {
	role := os.Getenv(roleVariable)
	if role == "" || role == "sandbox" {
		os.Exit(m.Run())
	}
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	if role == "natron" {
		os.Exit(cmdtest.Main(ctx, append([]string{"natron"}, os.Args[1:]...), os.Stdin, os.Stdout, os.Stderr))
	}
	var err error
	if role == saltRole {
		err = runSaltMinion(ctx, os.Args[1], os.Args[2], os.Args[3:])
	} else {
		err = runMaster(ctx, os.Args[1], role == "unfenced")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// runMaster is a master that notes the time and the last seq of each commit in the file "commits".
func runMaster(ctx context.Context, dir string, unfenced bool) error {
	cfg, err := config.LoadMaster(dir)
	if err != nil {
		return err
	}
	commits, err := appendTo(filepath.Join(dir, "commits"))
	if err != nil {
		return err
	}
	return master.Run(ctx, cfg, master.Options{
		Log:      slog.New(slog.NewTextHandler(os.Stderr, nil)),
		Unfenced: unfenced,
		Committed: func(f *record.Frame) {
			first := slices.ContainsFunc(f.Records, func(r *record.Record) bool {
				_, leads := r.Body.(*record.Lead)
				return leads
			})
			_, _ = fmt.Fprintln(commits, time.Now().UnixMicro(), first, f.Next()-1)
		},
	})
}

func appendTo(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
}

// sandboxed runs a test's body in a copy of this process that is the first of new namespaces. When that ends, the kernel
// takes every process, link and mount with it.
func sandboxed(t *testing.T, body func()) {
	if os.Getenv(roleVariable) == "sandbox" && os.Getpid() == 1 {
		must(t, syscall.Mount("tmpfs", "/run", "tmpfs", 0, ""))
		must(t, os.Mkdir(workDir, 0o700))
		body()
		return
	}
	self, err := os.Executable()
	must(t, err)
	args := []string{
		"--user", "--map-root-user", "--net", "--mount", "--pid", "--mount-proc", "--kill-child",
		self, "-test.v", "-test.run=^" + strings.ReplaceAll(t.Name(), "/", "$/^") + "$",
	}
	flag.Visit(func(f *flag.Flag) {
		if !strings.HasPrefix(f.Name, "test.") {
			args = append(args, "-"+f.Name+"="+f.Value.String())
		}
	})
	cmd := exec.Command("unshare", args...)
	cmd.Env = append(os.Environ(), roleVariable+"=sandbox", "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread() // the signal comes with the end of the thread that started it
	defer runtime.UnlockOSThread()
	must(t, cmd.Run())
}

// execute runs a program to its end.
func execute(cmd *exec.Cmd, input string) error {
	cmd.Stdin = strings.NewReader(input)
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", cmd, err, said)
	}
	return nil
}
