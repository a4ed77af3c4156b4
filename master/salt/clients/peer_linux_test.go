package clients

import (
	"net"
	"testing"
)

func TestAPeerCallsOnlyWhileItIsConnectedToThePort(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	local, err := net.Listen("unix", "")
	must(err)
	defer local.Close()
	peer, err := net.Dial("unix", local.Addr().String())
	must(err)
	defer peer.Close()
	port, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	defer port.Close()
	request, err := net.Dial("tcp", port.Addr().String())
	must(err)
	calls := connectedTo(port.Addr().(*net.TCPAddr).Port)
	if yes, known := calls(peer); !yes || !known {
		t.Errorf("with a connection: %v, %v", yes, known)
	}
	must(request.Close())
	if yes, known := calls(peer); yes || !known {
		t.Errorf("without a connection: %v, %v", yes, known)
	}
}
