package minion

import (
	"context"
	"log/slog"
	"testing"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
)

func TestACallIsReportedWithoutADaemon(t *testing.T) {
	var sent wire.Item
	host := &runtime.Host{Config: &config.Minion{Common: config.Common{DataDir: t.TempDir()}}, Log: slog.New(slog.DiscardHandler)}
	host.Send = func(_ context.Context, item wire.Item) error {
		sent = item
		return nil
	}
	ReportCall(t.Context(), host, "parent", wire.CallOf("test.echo", fn.Call("hi")), fn.Outcome{Result: "hi"})
	if sent.Report == nil || sent.Report.Call.Fun != "test.echo" || sent.Return.Value.V != "hi" || sent.Return.JID != "parent" {
		t.Errorf("sent %+v", sent)
	}
}
