package connlimit

import (
	"errors"
	"net"
	"testing"
)

// fakeConn has only addresses, and notes that it was closed.
type fakeConn struct {
	net.Conn
	from   string
	closed bool
}

func (c *fakeConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(c.from)} }
func (*fakeConn) LocalAddr() net.Addr    { return &net.TCPAddr{IP: net.ParseIP("192.0.2.1")} }

func (c *fakeConn) Close() error {
	c.closed = true
	return nil
}

func TestGrowingClosesOnlyOtherStrangers(t *testing.T) {
	l := New(4, 4)
	var conns []*fakeConn
	var entries []*Entry
	for _, from := range []string{"192.0.2.2", "192.0.2.3", "192.0.2.4", "192.0.2.4"} {
		conn := &fakeConn{from: from}
		e, reached := l.Add(conn)
		if reached != nil {
			t.Fatal(reached)
		}
		conns, entries = append(conns, conn), append(entries, e)
	}
	l.Verify(entries[1])
	if reached := l.Grow(entries[0], 2); !errors.Is(reached, ErrFull) {
		t.Errorf("reached %v", reached)
	}
	for i, want := range []bool{false, false, true, true} {
		if conns[i].closed != want {
			t.Errorf("connection %d: closed is %v", i, conns[i].closed)
		}
	}
	l.Verify(entries[0])
	if e, _ := l.Add(&fakeConn{from: "192.0.2.5"}); e != nil {
		t.Error("a full port took a connection")
	}
	if got, want := l.Counts(), (Counts{Open: 2, Refused: 3}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	for _, e := range entries {
		l.Remove(e)
		_ = l.Grow(e, 2)
	}
	if l.all.weight != 0 || len(l.byAddress) != 0 {
		t.Errorf("a weight of %d and %d addresses are left", l.all.weight, len(l.byAddress))
	}
}
