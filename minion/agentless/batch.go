package agentless

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/natronhq/natron/internal/batch"
	"github.com/natronhq/natron/internal/wire"
)

// runBatch calls run for each host in its turn, in a goroutine, and take with each return. After a failure in a failhard
// batch, or once the context ends, the hosts that are left come with an Err that says why they are not to be tried.
func runBatch(ctx context.Context, hosts []Host, policy batch.Policy, run func(Host) *wire.Return, take func(*wire.Return)) {
	type result struct {
		index int
		ret   *wire.Return
	}
	results := make(chan result)
	running, halt := context.WithCancelCause(ctx)
	defer halt(nil)
	began := time.Now()
	now := func() int64 { return time.Since(began).Microseconds() }

	var progress batch.Progress[int]
	start := func(indexes []int) {
		for _, i := range indexes {
			pause := time.Duration(progress.Turns[i].From-now()) * time.Microsecond
			go func() {
				select {
				case <-time.After(pause):
				case <-running.Done():
				}
				host := hosts[i]
				host.Err = cmp.Or(host.Err, context.Cause(running))
				results <- result{i, run(host)}
			}()
		}
	}
	indexes := make([]int, len(hosts))
	for i := range indexes {
		indexes[i] = i
	}
	start(progress.Start(policy, indexes, now()))
	for len(progress.Turns) > 0 {
		ended := <-results
		next, _ := progress.End(policy, ended.index, ended.ret.Code != 0, now())
		if progress.Halted {
			halt(errors.New("it failed on " + hosts[ended.index].ID)) // only the first cause is kept
		}
		take(ended.ret)
		start(next)
	}
	for _, i := range progress.Queue {
		host := hosts[i]
		host.Err = cmp.Or(host.Err, context.Cause(running))
		take(run(host))
	}
}
