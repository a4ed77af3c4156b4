package bus

import (
	"context"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/wire"
)

func TestAHandlerThatPanicsFailsOneRequest(t *testing.T) {
	const echo wire.Method[string, string] = "echo"
	w := newTwoMinions(t)
	Handle(w.Server, echo, Minions, func(_ context.Context, _ Peer, text string) (string, error) { return text[:2], nil })
	w.Serve(t.Context(), w, Leading)
	client, err := w.dial("victim", w.keys["victim"])
	fatalIf(t, err)
	defer client.Close()
	if _, err := Call(t.Context(), client, echo, "a"); err == nil || !strings.Contains(err.Error(), "internal error") {
		t.Errorf("got %v, want an internal error", err)
	}
	if got, err := Call(t.Context(), client, echo, "abc"); got != "ab" {
		t.Errorf("the next request got %q, %v", got, err)
	}
}
