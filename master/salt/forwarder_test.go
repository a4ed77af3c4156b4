package salt

import (
	"context"
	"testing"
)

func TestRequestReachesTheLeaderAfterItsPeerHasLeft(t *testing.T) {
	passedOn := make(chan error, 1)
	d := newTestDoor(t, roomy, nil)
	d.leader = &forwarder{door: d.Door, leader: fakeLeader(func(ctx context.Context, r request) ([]byte, error) {
		if r.Abandoned {
			passedOn <- ctx.Err()
			return nil, nil
		}
		<-ctx.Done()
		return nil, ctx.Err()
	})}
	conn := d.greet(remoteAddress)
	_ = conn.WriteMessage(nil, encrypted("", 100))
	conn.Close()
	if err := <-passedOn; err != nil {
		t.Errorf("the leader got the request with a context that had ended: %v", err)
	}
}
