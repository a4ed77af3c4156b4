package clients_test

import (
	"context"
	"encoding/binary"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tinylib/msgp/msgp"
	"golang.org/x/sync/errgroup"

	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/cmd/cmdtest"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master"
	"github.com/natronhq/natron/master/salt/clients"
	"github.com/natronhq/natron/master/salt/pack"
)

// waitTimeout bounds a wait that is expected to end at once.
const waitTimeout = 2 * time.Minute

var quiet = slog.New(slog.DiscardHandler)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// site is a master, its minions and a service for Salt's clients, in this process.
type site struct {
	*testing.T
	config  *config.Master
	service *clients.Service
	key     string
}

// newSite starts all but the service. Each minion's pillar has the key "password".
func newSite(t *testing.T, minions ...string) *site {
	t.Parallel()
	dir := must(os.MkdirTemp("", "")) // the path of t.TempDir can be too long for a socket
	t.Cleanup(func() { check(os.RemoveAll(dir)) })
	tree := t.TempDir()
	check(os.Mkdir(filepath.Join(tree, "pillar"), 0o700))
	for name, text := range map[string]string{"pillar/top.sls": "base: {'*': [db]}", "pillar/db.sls": "password: hunter2", "site.conf": "timeout: 120"} {
		check(os.WriteFile(filepath.Join(tree, name), []byte(text), 0o600))
	}
	files := must(cmdtest.NewSite(dir, tree, minions))
	s := &site{T: t, config: must(config.LoadMaster(files.Dir))}
	processes, ctx := errgroup.WithContext(t.Context())
	t.Cleanup(func() { _ = processes.Wait() })
	ready := make(chan struct{})
	processes.Go(func() error {
		return master.Run(ctx, must(config.LoadMaster(files.Dir)), master.Options{Log: quiet, Ready: sync.OnceFunc(func() { close(ready) })})
	})
	select {
	case <-ready:
	case <-ctx.Done():
		t.Fatal(context.Cause(ctx))
	}
	operator := must(files.Dial(ctx))
	defer operator.Close()
	check(files.Start(ctx, operator, processes, quiet))
	return s
}

func startSite(t *testing.T, minions ...string) *site {
	s := newSite(t, minions...)
	s.serve()
	return s
}

func (s *site) serve() {
	s.service = clients.New(s.config, quiet)
	s.Cleanup(s.service.Close)
	s.key = string(must(os.ReadFile(s.keyFile())))
}

func (s *site) keyFile() string { return filepath.Join(s.config.SaltDir("cachedir"), ".root_key") }

func (s *site) socket(name string) string { return filepath.Join(s.config.SaltDir("sock_dir"), name) }

func (s *site) dial(name string) net.Conn {
	conn := must(net.Dial("unix", s.socket(name)))
	s.Cleanup(func() { _ = conn.Close() })
	check(conn.SetDeadline(time.Now().Add(waitTimeout)))
	return conn
}

// ask sends a command with the right key, unless it has one.
func (s *site) ask(pairs ...any) *value.Dict {
	load := value.NewDict("key", s.key, "user", "sudo_ann")
	load.Update(value.NewDict(pairs...))
	return must(pack.DecodeMap(must(s.service.Handle(s.Context(), load)), 1<<20))
}

func (s *site) publish(target, function string, args ...any) *value.Dict {
	return s.ask("cmd", "publish", "tgt", target, "tgt_type", "glob", "fun", function, "arg", args, "ret", "", "jid", "").Dict("load")
}

func (s *site) same(got any, want string) {
	s.Helper()
	if text := value.Str(got); text != want {
		s.Errorf("got %.300s, want %.300s", text, want)
	}
}

// reader reads events as Salt does.
type reader struct{ *msgp.Reader }

func (s *site) listen() reader { return reader{msgp.NewReader(s.dial("master_event_pub.ipc"))} }

// until returns the data of the next event whose tag has a prefix.
func (r reader) until(prefix string) *value.Dict {
	for {
		body := must(r.ReadIntf()).(map[string]any)["body"].([]byte)
		if tag, data, _ := strings.Cut(string(body), "\n\n"); strings.HasPrefix(tag, prefix) {
			return must(pack.DecodeMap([]byte(data), 1<<20))
		}
	}
}

// frame returns an event as Salt sends it before 3008.
func frame(tag string, data any) []byte {
	body := must(pack.Append([]byte(tag+"\n\n"), data))
	return must(pack.Encode(value.NewDict("head", value.NewDict(), "body", pack.Binary(body))))
}

// withLength returns a frame as Salt 3008 sends it.
func withLength(frame []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...)
}

// submitElsewhere starts a job on all minions as Natron's own command does, and returns its id.
func (s *site) submitElsewhere(function string, args ...any) string {
	operator := must(client.Dial(s.config, nil))
	defer operator.Close()
	spec := wire.Spec{Kind: wire.Local, Target: value.Box{V: "*"}, Call: wire.CallOf(function, fn.Args{Positional: args})}
	return must(operator.Submit(s.Context(), spec)).JID
}
