package wire

import (
	"time"

	"github.com/natronhq/natron/internal/lang/value"
)

// Requests of minions that the options peer and peer_run allow.
const (
	// Publish starts a job for a minion. The job's id is empty if it is not allowed, or has no target.
	Publish Method[PeerOrder, Started] = "peer.publish"
	// AwaitPublished is Await for a job that the same minion has started.
	AwaitPublished Method[Progress, Verdicts] = "peer.await"
)

// PeerOrder is a minion's request for a job on other minions, or for a runner.
type PeerOrder struct {
	// Number, unless it is zero, makes a repeat of the request return the job that it started before.
	Number Number
	// Runner asks for a runner, which has no target.
	Runner bool
	Fun    string
	// Args are as on a command line: text is typed, and key=value or a map with __kwarg__ gives keywords.
	Args       *value.List
	Target     value.Box
	TargetType string
	Returner   string
	// Timeout is how long the minion waits for returns.
	Timeout time.Duration
	// Parent is the job that asks, if any.
	Parent string
}
