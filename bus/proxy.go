package bus

import (
	"fmt"
	"net"
	"net/netip"
	"sync"
)

// proxiedHost is where a server listens whose port belongs to a proxy.
const proxiedHost = "127.0.0.1"

// Proxy joins a client to a server that was started with Proxied, and returns when either has closed. First holds the bytes
// that were already read from the client. SignedIn is called once the client has shown a key that is let in. The caller closes
// the client's connection.
func (s *Server) Proxy(client net.Conn, first []byte, signedIn func()) error {
	address := s.nats.Addr()
	if address == nil {
		return ErrUnavailable
	}
	server, err := net.Dial("tcp", address.String())
	if err != nil {
		return err
	}
	defer server.Close()
	from := proxiedAddress(client.RemoteAddr())
	s.signingIn.Store(from, &signedIn)
	defer s.signingIn.CompareAndDelete(from, &signedIn)
	if _, err := server.Write(append(proxyHeader(client), first...)); err != nil {
		return err
	}
	go func() {
		copyAll(server, client)
		server.Close()
	}()
	copyAll(client, server)
	return nil
}

// reportSignIn tells the caller of Proxy, if the client has come that way, that it was let in.
func (s *Server) reportSignIn(client net.Addr) {
	if client == nil {
		return // it has gone already
	}
	if signedIn, proxied := s.signingIn.LoadAndDelete(proxiedAddress(client)); proxied {
		(*signedIn.(*func()))()
	}
}

// proxiedAddress returns as much of an address as the server is told, which is all but its zone.
func proxiedAddress(address net.Addr) netip.AddrPort {
	parsed, _ := netip.ParseAddrPort(address.String()) // one that is not TCP's is the zero value
	return netip.AddrPortFrom(parsed.Addr().WithZone(""), parsed.Port())
}

// proxyHeader tells the server a client's address, in version 1 of the PROXY protocol.
func proxyHeader(client net.Conn) []byte {
	from, _ := client.RemoteAddr().(*net.TCPAddr)
	to, _ := client.LocalAddr().(*net.TCPAddr)
	if from == nil || to == nil {
		return []byte("PROXY UNKNOWN\r\n")
	}
	family := "TCP6"
	if from.IP.To4() != nil {
		family = "TCP4"
	}
	return fmt.Appendf(nil, "PROXY %s %s %s %d %d\r\n", family, from.IP, to.IP, from.Port, to.Port)
}

const (
	idleBufferSize = 1 << 10
	busyBufferSize = 64 << 10
)

var busyBuffers = sync.Pool{New: func() any { return new([busyBufferSize]byte) }}

// copyAll copies until either side fails. It waits with a small buffer, where io.Copy would hold a large one, or a pipe, for
// each of thousands of idle connections.
func copyAll(to, from net.Conn) {
	idle := make([]byte, idleBufferSize)
	for {
		filled, err := copyOnce(to, from, idle)
		if filled {
			busy := busyBuffers.Get().(*[busyBufferSize]byte)
			for filled {
				filled, err = copyOnce(to, from, busy[:])
			}
			busyBuffers.Put(busy)
		}
		if err != nil {
			return
		}
	}
}

// copyOnce copies what one read returns, and reports whether that filled the buffer.
func copyOnce(to, from net.Conn, buffer []byte) (filled bool, err error) {
	n, err := from.Read(buffer)
	if err != nil {
		return false, err
	}
	if _, err := to.Write(buffer[:n]); err != nil {
		return false, err
	}
	return n == len(buffer), nil
}
