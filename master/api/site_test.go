package api_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/cmd/cmdtest"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/freeport"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/master"
	"github.com/natronhq/natron/master/api"
)

// waitTimeout bounds a wait that is expected to end at once.
const waitTimeout = 2 * time.Minute

const secret = "only-for-tests"

// usualConfig ends inside rest_cherrypy, so that a test can go on there.
const usualConfig = `
timeout: 120
netapi_enable_clients: [local, local_async, local_batch, local_subset, runner, runner_async, wheel, wheel_async]
sharedsecret: ` + secret + `
external_auth:
  sharedsecret:
    admin: ['.*', '@runner', '@wheel']
    operator: ['.*']
    intern: [{'web*': [test.ping, grains.items]}]
rest_cherrypy:
  host: 127.0.0.1
  port: $PORT
  disable_ssl: True
`

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// site is a master that serves the API, and its minions, in this process.
type site struct {
	*testing.T
	*cmdtest.Site
	url, tree  string
	web        *http.Client
	bus        *client.Client
	log        lockedBuffer
	stopMaster func()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// newSite writes a site whose tree has a configuration and further files, given as alternating names and contents.
func newSite(t *testing.T, conf string, minions []string, files ...string) *site {
	port := fmt.Sprint(must(freeport.Reserve()))
	s := &site{T: t, url: "http://127.0.0.1:" + port, tree: t.TempDir(), web: &http.Client{Transport: &http.Transport{}, Timeout: waitTimeout}}
	fill := strings.NewReplacer("$PORT", port, "$TREE", s.tree)
	for files = append(files, "api.conf", fill.Replace(conf)); len(files) > 0; files = files[2:] {
		s.write(files[0], files[1])
	}
	s.Site = must(cmdtest.NewSite(t.TempDir(), s.tree, minions))
	return s
}

func startSite(t *testing.T, conf string, minions []string, files ...string) *site {
	t.Parallel()
	s := newSite(t, conf, minions, files...)
	s.start()
	return s
}

func (s *site) start() {
	s.startMaster()
	s.Cleanup(func() {
		s.stopMaster()
		if s.Failed() {
			s.Logf("the master's log:\n%.6000s", s.log.String())
		}
	})
	s.bus = must(s.Dial(s.Context()))
	s.Cleanup(s.bus.Close)
	var minions errgroup.Group
	s.Cleanup(func() { _ = minions.Wait() })
	if err := s.Start(s.Context(), s.bus, &minions, slog.New(slog.DiscardHandler)); err != nil {
		s.Fatal(err)
	}
}

func (s *site) startMaster() {
	ready, ended := s.spawnMaster()
	select {
	case <-ready:
	case err := <-ended:
		ended <- nil
		s.Fatal(err)
	}
}

func (s *site) spawnMaster() (ready chan struct{}, ended chan error) {
	ctx, cancel := context.WithCancel(context.Background())
	cfg, ready, ended := must(config.LoadMaster(s.Dir)), make(chan struct{}), make(chan error, 1)
	log := slog.New(slog.NewTextHandler(&s.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	go func() {
		ended <- master.Run(ctx, cfg, master.Options{Log: log, Ready: sync.OnceFunc(func() { close(ready) })})
	}()
	s.stopMaster = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil && !errors.Is(err, context.Canceled) {
			s.Error(err)
		}
		s.web.CloseIdleConnections()
	})
	return ready, ended
}

func (s *site) write(name, text string) {
	if err := os.MkdirAll(filepath.Dir(filepath.Join(s.tree, name)), 0o700); err != nil {
		s.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(s.tree, name), []byte(text), 0o600); err != nil {
		s.Fatal(err)
	}
}

func (s *site) eventually(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(waitTimeout); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("this never came about: %s", what)
		}
	}
}

// answer is a response whose body has been read, unless it is a stream.
type answer struct {
	*http.Response
	t    *testing.T
	text string
}

// do makes a request such as "GET /jobs", with headers given as alternating names and values, and holds the answer to
// the OpenAPI file. A body is a form unless it looks like JSON.
func (s *site) do(token, request, body string, headers ...string) answer {
	s.Helper()
	method, path, _ := strings.Cut(request, " ")
	r := must(http.NewRequest(method, s.url+path, strings.NewReader(body)))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if strings.IndexAny(body, "{[") == 0 {
		r.Header.Set("Content-Type", "application/json")
	}
	if token != "" {
		r.Header.Set("X-Auth-Token", token)
	}
	for ; len(headers) > 0; headers = headers[2:] {
		r.Header.Set(headers[0], headers[1])
	}
	response, err := s.web.Do(r)
	if err != nil {
		s.Fatal(err)
	}
	a := answer{Response: response, t: s.T}
	if response.Header.Get("Content-Type") == "text/event-stream" {
		s.Cleanup(func() { _ = response.Body.Close() })
	} else {
		defer response.Body.Close()
		a.text = string(must(io.ReadAll(response.Body)))
	}
	if err := checkAgainstOpenAPI(a); err != nil {
		s.Errorf("%s: the OpenAPI file does not describe the answer %d %.300s: %v", request, a.StatusCode, a.text, err)
	}
	return a
}

// is checks the status, and that the body holds some texts.
func (a answer) is(status int, texts ...string) answer {
	a.t.Helper()
	if a.StatusCode != status {
		a.t.Errorf("%s %s: got %d %.500s, want %d", a.Request.Method, a.Request.URL.Path, a.StatusCode, a.text, status)
	}
	for _, text := range texts {
		if !strings.Contains(a.text, text) {
			a.t.Errorf("%s %s: got %.2000s, want %s in it", a.Request.Method, a.Request.URL.Path, a.text, text)
		}
	}
	return a
}

func (a answer) has(header, want string) answer {
	a.t.Helper()
	if got := a.Header.Get(header); got != want {
		a.t.Errorf("%s: %s is %q, want %q", a.Request.URL.Path, header, got, want)
	}
	return a
}

// at returns what lies at a path such as "return:0:jid" in the body.
func (a answer) at(path string) any {
	body, _ := value.ParseJSON([]byte(a.text))
	found, _ := value.Traverse(body, path, ":")
	return found
}

func (a answer) str(path string) string { return value.Str(a.at(path)) }

func quoted(text string) string { return string(must(json.Marshal(text))) }

func (s *site) login(user string) string {
	s.Helper()
	return s.do("", "POST /login", "eauth=sharedsecret&password="+secret+"&username="+user).is(200).str("return:0:token")
}

// token returns a new API token whose permission list is given as YAML.
func (s *site) token(name, permissions string, lifetime time.Duration) string {
	return must(api.AddToken(s.Context(), s.bus, name, must(yaml.Parse("test", permissions)).(*value.List), lifetime))
}
