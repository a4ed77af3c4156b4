package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestHTTPSink(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "httpsink", Setup: setUpChat,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"start": start, "halt": signalDaemon(syscall.SIGTERM), "await": await},
	})
}

// setUpChat starts a server at $CHAT that writes each body for /right-token to a file in out.
func setUpChat(env *testscript.Env) error {
	var count atomic.Int64
	mux := http.NewServeMux()
	mux.HandleFunc("POST /right-token", func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err == nil {
			err = os.WriteFile(filepath.Join(env.WorkDir, "out", fmt.Sprint(count.Add(1))), body, 0o644)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	server := httptest.NewServer(mux)
	env.Defer(server.Close)
	env.Setenv("CHAT", server.URL)
	return setUp(env)
}
