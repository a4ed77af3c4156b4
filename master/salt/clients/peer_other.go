//go:build !linux

package clients

import "net"

// connectedTo returns a test that never knows: only Linux tells which connections a socket's peer has.
func connectedTo(int) func(net.Conn) (yes, known bool) {
	return func(net.Conn) (bool, bool) { return false, false }
}
