package clients

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// connectedTo returns a test of whether the process at the other end of a Unix socket has a TCP connection to a port.
// That is not known of another user's process, unless the master runs as root.
func connectedTo(port int) func(net.Conn) (yes, known bool) {
	sockets := socketsTo(port)
	return func(conn net.Conn) (bool, bool) {
		dir := fmt.Sprintf("/proc/%d/fd", peerProcess(conn))
		files, err := os.ReadDir(dir)
		for _, file := range files {
			target, err := os.Readlink(filepath.Join(dir, file.Name()))
			if sockets[target] {
				return true, true
			} else if os.IsPermission(err) {
				return false, false
			}
		}
		return false, err == nil && len(sockets) > 0
	}
}

// socketsTo returns the TCP sockets that lead to a port, as the links in /proc name them.
func socketsTo(port int) map[string]bool {
	const remoteColumn, inodeColumn = 2, 9
	sockets, suffix := map[string]bool{}, fmt.Sprintf(":%04X", port)
	for _, path := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, _ := os.ReadFile(path) // a system may have no IPv6
		for line := range strings.Lines(string(table)) {
			if columns := strings.Fields(line); len(columns) > inodeColumn && strings.HasSuffix(columns[remoteColumn], suffix) {
				sockets["socket:["+columns[inodeColumn]+"]"] = true
			}
		}
	}
	return sockets
}

// peerProcess returns the id of the process that made a connection, or 0.
func peerProcess(conn net.Conn) (pid int32) {
	raw, err := conn.(*net.UnixConn).SyscallConn()
	if err != nil {
		return 0
	}
	_ = raw.Control(func(fd uintptr) { // it fails if the connection is closed
		if peer, err := syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED); err == nil {
			pid = peer.Pid
		}
	})
	return pid
}
