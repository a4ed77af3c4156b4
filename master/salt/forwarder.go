package salt

import (
	"context"
	"errors"
	"sync/atomic"
)

// maxAbandoned bounds the requests that wait for a leader though their connections are closed.
const maxAbandoned = 10_000

// forwarder passes one door's requests to the leader, also those whose senders leave meanwhile. A minion drops a job's return
// after some seconds without an answer, so a master that has stalled or had no leader for that long holds the only copy.
type forwarder struct {
	leader
	door      *Door
	abandoned atomic.Int64
}

func (f *forwarder) answer(ctx context.Context, r request) ([]byte, error) {
	r.Member = f.door.config.Member
	reply, err := f.leader.answer(ctx, r)
	if err != nil && errors.Is(ctx.Err(), context.Canceled) && r.envelope.Str("enc") == "aes" {
		f.passOnAbandoned(r)
	}
	return reply, err
}

func (f *forwarder) passOnAbandoned(r request) {
	defer f.abandoned.Add(-1)
	if f.abandoned.Add(1) > maxAbandoned {
		return
	}
	ctx, cancel := context.WithTimeout(f.door.ctx, f.door.limits.requestTime)
	defer cancel()
	r.Abandoned = true
	_, _ = f.leader.answer(ctx, r) // nobody is left to tell
}
