package console_test

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/cmd/cmdtest"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// markup would run a script, load a picture and add an element, if anything took it for HTML.
const markup = `<img src=x onerror="window.ran=1"><script>window.ran=1</script><blink>hi</blink>`

// site is "natron dev" over a copy of testdata/tree.
type site struct {
	*testing.T
	*client.Client
	tree string
	// link is the one that was printed: the console's address and a token.
	link, address, token string
}

// startSite takes further lines of configuration.
func startSite(t *testing.T, conf ...string) *site {
	s := &site{T: t, tree: t.TempDir()}
	s.must(os.CopyFS(s.tree, os.DirFS("testdata/tree")))
	s.must(os.WriteFile(filepath.Join(s.tree, "test.conf"), []byte(strings.Join(conf, "\n")), 0o600))
	ctx, stop := context.WithCancel(context.Background())
	printed, out := io.Pipe()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		out.CloseWithError(cmdtest.Serve(ctx, s.tree, []string{"web1", "web2"}, out, slog.New(slog.DiscardHandler)))
	}()
	t.Cleanup(func() { stop(); <-ended })
	for lines := bufio.NewScanner(printed); s.Client == nil; {
		if !lines.Scan() {
			t.Fatalf("the site did not start: %v", lines.Err())
		}
		line := strings.TrimSpace(lines.Text())
		if address, token, ok := strings.Cut(line, "#token="); ok {
			s.link, s.address, s.token = line, address, token
		} else if dir, ok := strings.CutPrefix(line, "export SALT_CONFIG_DIR="); ok {
			go io.Copy(io.Discard, printed) //nolint:errcheck // it ends with the site
			c, err := (&cmdtest.Site{Dir: strings.Trim(dir, "'")}).Dial(ctx)
			s.must(err)
			s.Client = c
		}
	}
	t.Cleanup(s.Close)
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) send(tag string, pairs ...any) {
	s.Helper()
	s.must(s.Sender().Send(s.Context(), wire.Event{Tag: tag, Data: value.Box{V: value.NewDict(pairs...)}}))
}

// orchestrate runs an SLS to its end, and returns the run's id.
func (s *site) orchestrate(sls string) string {
	s.Helper()
	returns, err := s.Client.Run(s.Context(), wire.Spec{Kind: wire.Runner, Call: wire.CallOf("state.orchestrate", fn.Call(sls))})
	s.must(err)
	return returns[0].JID
}

// knock offers a new key for an id, as a minion does that is not accepted, and returns its public half.
func (s *site) knock(id string) string {
	key := bus.NewKey()
	options := bus.ClientOptions{Addresses: []string{s.Config.LocalAddress()}, Minion: id, Key: key, Trust: func(string) error { return nil }}
	if _, err := bus.Dial(options); err == nil {
		s.Fatalf("%s was let in", id)
	}
	return key.Public()
}
