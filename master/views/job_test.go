package views

import (
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

func TestArgumentsNamedLikePasswordsAreMasked(t *testing.T) {
	args := fn.Call("web", value.NewDict("token", "hunter2")).With("password", "hunter2", "pillar", value.NewDict("db_password", "hunter2", "port", "5432"))
	call := wire.CallOf("state.apply", args)
	detail := detailOf(&store.Job{Record: &record.Job{Spec: wire.Spec{Call: call}}})
	for _, shown := range []string{argumentLine(call), value.Str(detail.Args.V) + value.Str(detail.Kwargs.V)} {
		if strings.Contains(shown, "hunter2") || !strings.Contains(shown, "5432") {
			t.Errorf("shown: %s", shown)
		}
	}
}
