package bus

import (
	"errors"
	"io/fs"
	"log/slog"
	"strings"
	"syscall"
	"testing"
)

// The messages are those of nats-server.
func TestWhyJetStreamIsDisabled(t *testing.T) {
	const denied = "open /data/1.blk: permission denied"
	for name, c := range map[string]struct {
		messages []string
		is       error
		names    string
	}{
		"a message":  {[]string{"Filesystem permission denied while writing msg, disabling JetStream: " + denied}, fs.ErrPermission, denied},
		"the state":  {[]string{"Filestore [log] File system permission denied when flushing stream state, disabling JetStream: " + denied}, fs.ErrPermission, denied},
		"raft":       {[]string{"RAFT [a - b] Critical write error: " + denied, "File system permission denied while writing, disabling JetStream"}, fs.ErrPermission, denied},
		"space":      {[]string{"JetStream out of File resources, will be DISABLED"}, syscall.ENOSPC, "no space"},
		"removed":    {[]string{"JetStream being DISABLED, our server was removed from the cluster"}, ErrLogDisabled, "removed from the cluster"},
		"no message": {nil, ErrLogDisabled, "turned itself off"},
	} {
		for _, write := range []func(*serverLog, string, ...any){(*serverLog).Warnf, (*serverLog).Errorf} {
			log := &serverLog{log: slog.New(slog.DiscardHandler)}
			for _, message := range c.messages {
				write(log, "%s", message)
			}
			err := log.whyDisabled()
			if !errors.Is(err, c.is) || !strings.Contains(err.Error(), c.names) || errors.Is(err, ErrNoSpace) == errors.Is(err, ErrLogDisabled) {
				t.Errorf("%s: got %v, want %v with %q", name, err, c.is, c.names)
			}
		}
	}
}
