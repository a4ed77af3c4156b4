//go:build unix

package api_test

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/cmd/cmdtest"
)

// command runs one of Salt's commands with the site's configuration, and returns its exit code and all that it printed.
func (s *site) command(ctx context.Context, args ...string) (int, string) {
	var out lockedBuffer
	code := cmdtest.Main(ctx, append(args, "-c", s.Dir), strings.NewReader(""), &out, &out)
	return code, strings.TrimSpace(out.String())
}

func TestTokensFromTheKeyCommand(t *testing.T) {
	s := startSite(t, usualConfig, []string{"web1", "db1"})
	key := func(wantCode int, want string, args ...string) string {
		t.Helper()
		code, out := s.command(t.Context(), append([]string{"salt-key"}, args...)...)
		if code != wantCode || !strings.Contains(out, want) {
			t.Errorf("salt-key %v ended with %d: %s", args, code, out)
		}
		return out
	}
	token := key(0, "", "--add-token", "ci", "--allow", "{web*: [test.ping]}", "--allow", "@jobs", "--expire", "90d")
	s.do(token, "POST /", "client=local&tgt=web1&fun=test.ping").is(200)
	s.do(token, "POST /", "client=local&tgt=db1&fun=test.ping").is(401)
	s.do(token, "POST /hook/ci", "").is(401)
	s.do(token, "POST /logout", "").is(200, "stays valid")
	s.do(token, "GET /jobs", "").is(200, `"User": "token:ci"`)
	if listed := key(0, "@jobs", "--list-tokens"); strings.Contains(listed, token) {
		t.Errorf("the list shows the token: %s", listed)
	}
	key(1, "already a token", "--add-token", "ci", "--allow", "@jobs")
	key(1, "needs permissions", "--add-token", "bare")
	key(1, "not a regular expression", "--add-token", "wrong", "--allow", "*")
	key(1, "go with --add-token", "--allow", "@jobs")
	key(0, "", "--revoke-token", "ci")
	key(1, "no token", "--revoke-token", "ci")
	s.do(token, "GET /jobs", "").is(401)

	admin, operator := s.login("admin"), s.login("operator")
	key(0, "", "--revoke-logins", "admin")
	key(1, "not logged in", "--revoke-logins", "admin")
	s.do(admin, "POST /hook", "").is(401)
	s.do(operator, "POST /hook", "").is(200)
	s.do("", "POST /login", "eauth=sharedsecret&username=token:ci&password="+secret).is(401)
}

func TestSaltAPIRunsUnderAServiceManager(t *testing.T) {
	if code, out := newSite(t, "", nil).command(t.Context(), "salt-api"); code != 1 || !strings.Contains(out, "rest_cherrypy") {
		t.Errorf("without an API it ended with %d: %s", code, out)
	}
	s := newSite(t, usualConfig+"log_format: json\nlog_level: quiet\nlog_level_logfile: info\napi_logfile: api.log\napi_pidfile: api.pid\n", nil)
	s.start()
	dir := must(os.MkdirTemp("", "n")) // a socket's path must be short
	defer os.RemoveAll(dir)
	manager := must(net.ListenPacket("unixgram", filepath.Join(dir, "notify")))
	defer manager.Close()
	t.Setenv("NOTIFY_SOCKET", filepath.Join(dir, "notify"))

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if code, out := s.command(ctx, "salt-api"); code != 0 || out != "" {
			t.Errorf("it ended with %d: %s", code, out)
		}
	}()
	word := make([]byte, 64)
	_ = manager.SetDeadline(time.Now().Add(waitTimeout))
	if count, _, err := manager.ReadFrom(word); err != nil || string(word[:count]) != "READY=1" {
		t.Errorf("the manager was told %q: %v", word[:count], err)
	}
	s.eventually("a line of JSON in the log", func() bool {
		var line struct{ Level, Address string }
		text, _ := os.ReadFile(filepath.Join(s.Dir, "api.log"))
		return json.Unmarshal(text, &line) == nil && line.Level == "INFO" && strings.HasSuffix(s.url, line.Address)
	})
	if _, err := os.Stat(filepath.Join(s.Dir, "api.pid")); err != nil {
		t.Error(err)
	}
	stop()
	<-ended
	s.do("", "GET /healthz", "").is(200)
}
