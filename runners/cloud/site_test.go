package cloud_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/natronhq/natron/cmd/cmdtest"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/ssh/sshtest"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master"
	"github.com/natronhq/natron/runners/cloud/digitalocean/dotest"
)

// timeout bounds a wait that is expected to end at once.
const timeout = 3 * time.Minute

// TestMain lets the test binary stand in for natron, on the master and on the machines.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) < 2 || strings.HasPrefix(os.Args[1], "-"):
		os.Exit(m.Run())
	case os.Args[1] == "doomed-master":
		fmt.Fprintln(os.Stderr, doomedMaster(os.Args[2]))
		os.Exit(1)
	}
	os.Exit(cmdtest.Main(context.Background(), os.Args, os.Stdin, os.Stdout, os.Stderr))
}

// crashPoint names the moment after a record's commit, or is "".
func crashPoint(r *record.Record) string {
	switch body := r.Body.(type) {
	case *record.Key:
		return "key-" + string(body.State)
	case *record.Machine:
		if body.Cancelled {
			return "cancelled"
		} else if len(body.Callers.Jobs) > 1 {
			return "joined"
		} else if body.Phase == record.MachineRequested && body.NodeID != "" {
			return "created"
		} else if body.Phase == record.MachineRequested && body.Sent != 0 {
			return "sending"
		}
		if n := len(body.Commands); n > 0 && body.Commands[n-1].State == record.CommandBegun {
			return "command-" + strconv.Itoa(n)
		}
		return string(body.Phase)
	}
	return ""
}

// doomedMaster kills itself, once, at each crash point for which its folder has a file doom-POINT.
func doomedMaster(dir string) error {
	cfg, err := config.LoadMaster(dir)
	if err != nil {
		return err
	}
	return master.Run(context.Background(), cfg, master.Options{
		Log: slog.New(slog.NewTextHandler(os.Stderr, nil)),
		Committed: func(f *record.Frame) {
			for _, r := range f.Records {
				if point := crashPoint(r); point != "" && os.Remove(filepath.Join(dir, "doom-"+point)) == nil {
					_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
					select {}
				}
			}
		},
	})
}

// Machines are folders behind one SSH server. They claim another architecture, whose "binary" is a two-line script, so
// that twenty of them cost no time.
var siteFiles = map[string]string{
	"master":                   "id: hq\nroot_dir: $DIR\ninterface: 127.0.0.1\nret_port: $PORT\ntimeout: 60\nbinary_dir: $DIR/bin\nfile_roots: {base: [$DIR/srv]}\nosenv: {driver: env}\n",
	"bin/uname":                "#!/bin/sh\necho Linux pretend\n",
	"bin/natron-linux-pretend": "#!/bin/sh\nexec '$SELF' \"$@\"\n",
	"cloud": `
minion: {master: 127.0.0.1, master_port: $PORT, acceptance_wait_time: 0.1, grains: {from: [cloud]}}
ssh_port: $SSH
key_filename: $KEY
tmp_dir: $CACHE
install_root: $DIR/machines/only
wait_for_ip_interval: 0.05
create_settle_time: 1
wait_for_minion_timeout: 120
`,
	"cloud.providers.d/both.conf": `
ocean:
  driver: digitalocean
  personal_access_token: $TOKEN
  api_url: $API
  api_retry_wait: 0.01
  ssh_key_name: ops
  location: New York 3
  minion: {grains: {site: ocean}}
rack:
  driver: saltify
  ssh_host: 127.0.0.1
  minion: {grains: {site: rack}}
`,
	"cloud.profiles.d/both.conf": `
ocean: {provider: ocean, size: s-1vcpu-1gb, image: debian-12-x64, minion: {grains: {size: small}}}
rack: {extends: ocean, provider: rack}
`,
}

type site struct {
	t       *testing.T
	dir     string
	api     *dotest.Server
	ssh     *sshtest.Server
	expand  *strings.Replacer
	crashes atomic.Int64
	mu      sync.Mutex
	// events holds each event so far, as its tag and its data.
	events []string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var portsGiven atomic.Int64

// freePort stays below the ephemeral range, where a client could take the port while its master is down, and below
// the range of the end-to-end scripts, which run at the same time.
func freePort() string {
	for {
		port := strconv.FormatInt(5000+(int64(os.Getpid())*211+portsGiven.Add(1))%5000, 10)
		if probe, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil && probe.Close() == nil {
			return port
		}
	}
}

// configured returns a site whose master has not started.
func configured(t *testing.T) *site {
	t.Parallel()
	self, err := os.Executable()
	must(t, err)
	s := &site{t: t, dir: t.TempDir(), api: dotest.New(t)}
	s.ssh = sshtest.Start(t, sshtest.Options{Env: []string{"PATH=" + s.dir + "/bin:" + os.Getenv("PATH")}})
	s.expand = strings.NewReplacer("$DIR", s.dir, "$PORT", freePort(), "$SELF", self, "$TOKEN", dotest.Token, "$API", s.api.URL,
		"$SSH", strconv.Itoa(s.ssh.Target.Port), "$KEY", s.ssh.Target.Keys[0], "$CACHE", s.ssh.Target.CacheDir)
	for name, text := range siteFiles {
		s.write(name, text)
	}
	return s
}

// running returns a site with a master, which is started again whenever it has killed itself.
func running(t *testing.T) *site { return configured(t).start() }

func (s *site) start() *site {
	t := s.t
	var group sync.WaitGroup
	t.Cleanup(func() {
		group.Wait()
		s.killDaemons()
	})
	group.Go(func() {
		for ; ; s.crashes.Add(1) {
			cmd := exec.CommandContext(t.Context(), s.expand.Replace("$SELF"), "doomed-master", s.dir)
			cmd.Env = append(os.Environ(), "HOME="+s.dir, "TMPDIR="+s.dir, "OCEAN_TOKEN="+dotest.Token)
			said, _ := cmd.CombinedOutput()
			if bytes.Contains(said, []byte(dotest.Token)) || bytes.Contains(said, []byte("made-up-")) || cmd.ProcessState.Exited() && t.Context().Err() == nil {
				t.Errorf("the master ended by itself, or logged a secret: %s", said)
			}
			if t.Context().Err() != nil || cmd.ProcessState.Exited() {
				return
			}
		}
	})
	c, err := (&cmdtest.Site{Dir: s.dir}).Dial(t.Context())
	must(t, err)
	following := make(chan struct{})
	began := sync.OnceFunc(func() { close(following) })
	group.Go(func() {
		defer c.Close()
		_ = c.Follow(t.Context(), "", func(events []wire.Logged) error {
			s.mu.Lock()
			defer s.mu.Unlock()
			for _, event := range events {
				s.events = append(s.events, event.Tag+" "+value.Repr(event.Data))
			}
			began()
			return nil
		})
	})
	<-following
	return s
}

// killDaemons ends what the test's deployments have started, and waits until each has let go of its pid file.
func (s *site) killDaemons() {
	files, _ := fs.Glob(os.DirFS(s.dir), "machines/*/var/lib/natron/install/*.pid")
	for _, name := range files {
		file, err := os.Open(filepath.Join(s.dir, name))
		must(s.t, err)
		if pid, _ := strconv.Atoi(strings.TrimSpace(s.read(name))); pid > 1 && syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
			must(s.t, syscall.Kill(pid, syscall.SIGKILL))
			must(s.t, syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
		}
		must(s.t, file.Close())
	}
}

func (s *site) write(name, text string) {
	s.t.Helper()
	path := filepath.Join(s.dir, name)
	must(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(s.t, os.WriteFile(path, []byte(s.expand.Replace(text)), 0o755))
}

func (s *site) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(s.dir, name))
	return string(text)
}

// run runs one of Salt's commands, and returns all that it printed.
func (s *site) run(ctx context.Context, words ...string) (string, int) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	args := []string{words[0], "-c", s.dir, "--out=json", "--out-indent=-1"}
	for _, word := range words[1:] {
		args = append(args, s.expand.Replace(word))
	}
	var stdout, stderr bytes.Buffer
	code := cmdtest.Main(ctx, args, strings.NewReader(""), &stdout, &stderr)
	return stdout.String() + stderr.String(), code
}

// output is what a command printed.
type output struct {
	t    *testing.T
	text string
}

func (s *site) ok(words ...string) output {
	s.t.Helper()
	return s.expect(0, words)
}

func (s *site) fails(words ...string) output {
	s.t.Helper()
	return s.expect(1, words)
}

func (s *site) expect(want int, words []string) output {
	s.t.Helper()
	text, code := s.run(s.t.Context(), words...)
	if code != want {
		s.t.Fatalf("%q ended with %d, want %d:\n%s", words, code, want, text)
	}
	return output{s.t, text}
}

func (o output) has(parts ...string) output {
	o.t.Helper()
	for _, part := range parts {
		if !strings.Contains(o.text, part) {
			o.t.Fatalf("%q is not in:\n%s", part, o.text)
		}
	}
	return o
}

func (o output) lacks(parts ...string) output {
	o.t.Helper()
	for _, part := range parts {
		if strings.Contains(o.text, part) {
			o.t.Fatalf("%q is in:\n%s", part, o.text)
		}
	}
	return o
}

// eventsUpTo waits for an event whose tag begins so, and returns all until then.
func (s *site) eventsUpTo(tag string) output {
	s.t.Helper()
	for deadline := time.Now().Add(timeout); ; time.Sleep(10 * time.Millisecond) {
		s.mu.Lock()
		all := "\n" + strings.Join(s.events, "\n")
		s.mu.Unlock()
		if strings.Contains(all, "\n"+tag) || time.Now().After(deadline) {
			return output{s.t, all}.has("\n" + tag)
		}
	}
}

func (s *site) wantDroplets(ever int, names ...string) {
	s.t.Helper()
	if have, made := s.api.Droplets(); made != ever || strings.Join(have, " ") != strings.Join(names, " ") {
		s.t.Fatalf("there are the droplets %v of %d ever made, want %v of %d", have, made, names, ever)
	}
}
