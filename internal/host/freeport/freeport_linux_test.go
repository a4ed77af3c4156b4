package freeport

import (
	"fmt"
	"net"
	"testing"
)

// Of ports that were only closed again, some would come twice among so many.
func TestAPortIsGivenOnceAndCanBeListenedOn(t *testing.T) {
	given := map[int]bool{}
	for range 400 {
		port, err := Reserve()
		if err != nil || given[port] {
			t.Fatalf("after %d ports came %d again, or %v", len(given), port, err)
		}
		given[port] = true
	}
	for port := range given {
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		if err != nil {
			t.Fatal(err)
		}
		_ = listener.Close()
	}
}
