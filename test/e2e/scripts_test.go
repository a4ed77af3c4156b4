package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/natronhq/natron/cmd/cmdtest"
)

// maxWait bounds a wait that is expected to end at once. No test depends on speed.
const maxWait = 90 * time.Second

func TestMain(m *testing.M) {
	run := func() {
		ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		os.Exit(cmdtest.Main(ctx, os.Args, os.Stdin, os.Stdout, os.Stderr))
	}
	commands := map[string]func(){"natron": run, "doomed-master": doomedMaster}
	for name := range cmdtest.SaltNames {
		commands[name] = run
	}
	testscript.Main(m, commands)
}

func TestScripts(t *testing.T) {
	areas, err := os.ReadDir("testdata")
	if err != nil {
		t.Fatal(err)
	}
	for _, area := range areas {
		t.Run(area.Name(), func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, testscript.Params{
				Dir: filepath.Join("testdata", area.Name()), Setup: setUp,
				Cmds: map[string]func(*testscript.TestScript, bool, []string){
					"start": start, "spawn": spawn, "halt": signalDaemon(syscall.SIGTERM), "crash": signalDaemon(syscall.SIGKILL),
					"on": on, "await": await, "example": example, "typed": typed, "flip": flip,
				},
			})
		})
	}
}

var portsGiven atomic.Int64

// freePort stays below the ephemeral range, where a client could take the port while its master is down.
func freePort() string {
	for {
		port := strconv.FormatInt(10000+(int64(os.Getpid())*211+portsGiven.Add(1))%22000, 10)
		if probe, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil && probe.Close() == nil {
			return port
		}
	}
}

type daemons map[string]*exec.Cmd

type daemonsKey struct{}

func write(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o644)
}

func setUp(env *testscript.Env) error {
	work, port, running := env.WorkDir, freePort(), daemons{}
	env.Setenv("SALT_CONFIG_DIR", work+"/etc")
	env.Setenv("PORT", port)
	stores, err := filepath.Abs("stores")
	if err != nil {
		return err
	}
	env.Setenv("STORES", stores)
	env.Values[daemonsKey{}] = running
	env.Defer(func() {
		for _, daemon := range running {
			_ = syscall.Kill(-daemon.Process.Pid, syscall.SIGKILL)
			_ = daemon.Wait()
		}
	})
	roots := "file_roots: {base: [$WORK/srv/salt]}\npillar_roots: {base: [$WORK/srv/pillar]}\n"
	for name, text := range map[string]string{
		"etc/master": "id: hq\nroot_dir: $WORK/master\ninterface: 127.0.0.1\nret_port: $PORT\nauto_accept: True\ntimeout: 60\n" + roots,
		"etc/minion": "id: solo\nroot_dir: $WORK/solo\nmaster: 127.0.0.1\nmaster_port: $PORT\nfile_client: local\n" + roots,
	} {
		if err := write(filepath.Join(work, name), text); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(work+"/out", 0o755); err != nil {
		return err
	}
	return filepath.WalkDir(work, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("$WORK"), []byte(work)), []byte("$PORT"), []byte(port))
		return os.WriteFile(path, text, 0o644)
	})
}

var isMaster = regexp.MustCompile(`^master[2-9]?$`).MatchString

// configOf returns the configuration folder of the master, of solo or of another daemon, which it first writes.
func configOf(ts *testscript.TestScript, name string) string {
	if name == "master" || name == "solo" {
		return ts.MkAbs("etc")
	}
	home := filepath.Join(ts.Getenv("WORK"), name)
	if _, err := os.Stat(home + "/etc/master"); err != nil && isMaster(name) {
		ts.Check(write(home+"/etc/master", fmt.Sprintf(
			"id: %s\nroot_dir: %s\ninterface: 127.0.0.%s\nret_port: %s\nauto_accept: True\ntimeout: 60\n"+
				"file_roots: {base: [%[2]s/srv/salt]}\npillar_roots: {base: [%[2]s/srv/pillar]}\n", name, home, name[len("master"):], ts.Getenv("PORT"))))
	}
	if _, err := os.Stat(home + "/etc/minion"); err != nil {
		ts.Check(write(home+"/etc/minion", fmt.Sprintf(
			"id: %s\nroot_dir: %s\nmaster: 127.0.0.1\nmaster_port: %s\nacceptance_wait_time: 0.1\n", name, home, ts.Getenv("PORT"))))
	}
	return home + "/etc"
}

func spawn(ts *testscript.TestScript, _ bool, names []string) {
	for _, name := range names {
		program := "salt-minion"
		if isMaster(name) {
			program = "salt-master"
		}
		log, err := os.OpenFile(filepath.Join(ts.Getenv("WORK"), name+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
		ts.Check(err)
		daemon := exec.Command(program)
		daemon.Dir, daemon.Stdout, daemon.Stderr = ts.Getenv("WORK"), log, log
		daemon.Env = []string{"SALT_CONFIG_DIR=" + configOf(ts, name), "NATRON_CLOCK_FILE=" + ts.MkAbs(name+".clock")}
		for _, variable := range []string{"PATH", "HOME", "TMPDIR", "WORK", "GORACE", "GOCOVERDIR"} {
			daemon.Env = append(daemon.Env, variable+"="+ts.Getenv(variable))
		}
		daemon.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		ts.Check(daemon.Start())
		ts.Check(log.Close())
		ts.Value(daemonsKey{}).(daemons)[name] = daemon
		ts.Defer(func() {
			text, _ := os.ReadFile(log.Name())
			if ts.Logf("%s.log:\n%s", name, text); bytes.Contains(text, []byte("DATA RACE")) {
				ts.Fatalf("%s had a data race", name)
			}
		})
	}
}

func start(ts *testscript.TestScript, _ bool, names []string) {
	for _, name := range names {
		if spawn(ts, false, []string{name}); isMaster(name) {
			await(ts, false, []string{"args", "salt-run", "-c", configOf(ts, name), "test.arg"})
		} else {
			await(ts, false, []string{"True", "salt", name, "test.ping"})
		}
	}
}

func signalDaemon(sig syscall.Signal) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, args []string) {
		running := ts.Value(daemonsKey{}).(daemons)
		daemon := running[args[0]]
		if daemon == nil {
			ts.Fatalf("%s is not running", args[0])
			return
		}
		delete(running, args[0])
		if sig == syscall.SIGKILL {
			ts.Check(syscall.Kill(-daemon.Process.Pid, sig))
			_ = daemon.Wait()
			return
		}
		ts.Check(daemon.Process.Signal(sig))
		ts.Check(daemon.Wait())
	}
}

func on(ts *testscript.TestScript, wantFailure bool, args []string) {
	err := ts.Exec("env", append([]string{"SALT_CONFIG_DIR=" + configOf(ts, args[0])}, args[1:]...)...)
	if (err != nil) != wantFailure {
		ts.Fatalf("the command ended with: %v", err)
	}
}

func await(ts *testscript.TestScript, _ bool, args []string) {
	want := regexp.MustCompile("(?m)" + args[0])
	for deadline := time.Now().Add(maxWait); ; time.Sleep(100 * time.Millisecond) {
		err := ts.Exec(args[1], args[2:]...)
		if want.MatchString(ts.ReadFile("stdout")) {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("the output never matched %q; the last run ended with: %v", args[0], err)
		}
	}
}
