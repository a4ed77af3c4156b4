// Package freeport finds a port on loopback for a server that starts later.
package freeport

import (
	"errors"
	"net"
)

// Reserve returns a port that nothing listens on. It leaves a connection to that port in TIME_WAIT, so that for a
// minute Linux gives it only to a server that asks for it by number.
func Reserve() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	far, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return 0, err
	}
	near, err := listener.Accept()
	if err == nil {
		err = near.Close() // the end that closes first is the one that waits
	}
	return listener.Addr().(*net.TCPAddr).Port, errors.Join(err, far.Close())
}
