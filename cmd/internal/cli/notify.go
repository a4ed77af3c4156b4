package cli

import (
	"log/slog"
	"net"
	"os"
)

// notifier returns what tells systemd that a daemon is ready, as Salt's units of Type=notify expect. The programs that
// the daemon starts do not inherit the socket.
func notifier(log *slog.Logger) (ready func()) {
	const variable = "NOTIFY_SOCKET"
	socket := os.Getenv(variable)
	if socket == "" || os.Unsetenv(variable) != nil {
		return func() {}
	}
	return func() {
		conn, err := net.Dial("unixgram", socket)
		if err == nil {
			defer conn.Close()
			_, err = conn.Write([]byte("READY=1"))
		}
		if err != nil {
			log.Warn("cannot tell the service manager that the daemon is ready", "cause", err)
		}
	}
}
