package agentless

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natronhq/natron/internal/batch"
	"github.com/natronhq/natron/internal/wire"
)

func TestRunBatch(t *testing.T) {
	// The hosts a to d take 1, 3, 5 and 7 seconds, and b fails.
	hosts := []Host{{ID: "a"}, {ID: "b"}, {ID: "c"}, {ID: "d"}}
	for name, c := range map[string]struct {
		policy  batch.Policy
		timeout time.Duration
		want    string
	}{
		"two at a time": {batch.Policy{Size: 2}, time.Hour, "1s a, 3s b, 6s c, 10s d"},
		"with a pause":  {batch.Policy{Size: 1, Wait: time.Second}, time.Hour, "1s a, 5s b, 11s c, 19s d"},
		"failhard stops a host that waits": {
			batch.Policy{Size: 2, Wait: time.Minute, Failhard: true}, time.Hour, "1s a, 3s b, 3s c: it failed on b, 3s d: it failed on b",
		},
		"the context ends": {
			batch.Policy{Size: 1, Wait: 2 * time.Second}, 7 * time.Second,
			"1s a, 6s b, 7s c: context deadline exceeded, 7s d: context deadline exceeded",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), c.timeout)
				defer cancel()
				began := time.Now()
				var lines []string
				runBatch(ctx, hosts, c.policy, func(host Host) *wire.Return {
					if host.Err != nil {
						return &wire.Return{Minion: host.ID + ": " + host.Err.Error(), Code: 1}
					}
					time.Sleep(time.Duration(1+2*(host.ID[0]-'a')) * time.Second)
					return &wire.Return{Minion: host.ID, Code: strings.Count(host.ID, "b")}
				}, func(ret *wire.Return) { lines = append(lines, fmt.Sprint(time.Since(began), " ", ret.Minion)) })
				if got := strings.Join(lines, ", "); got != c.want {
					t.Errorf("got  %s\nwant %s", got, c.want)
				}
			})
		})
	}
}
