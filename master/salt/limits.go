package salt

import (
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/natronhq/natron/internal/wire"
)

// limits bound how long the door waits for a peer.
type limits struct {
	// greetingTime is from the connection's start to the end of its greeting.
	greetingTime time.Duration
	// requestTime bounds each of three waits: for a request from its first byte on, for a master that can answer it, and for
	// the reply to be taken. A minion has given up by then, and sent the request again.
	requestTime time.Duration
}

var defaultLimits = limits{greetingTime: 30 * time.Second, requestTime: 2 * time.Minute}

const (
	// maxSmallRequest is the most that is held of a sender who has shown no key. A sign-in has about 1 KiB.
	maxSmallRequest = 16 << 10
	// maxMediumRequest takes in the grains that come with a request for pillar, and most returns.
	maxMediumRequest = 1 << 20
	// maxRequest is above the largest return that can be stored, so that one which is a little larger still ends its job.
	maxRequest = wire.MaxReturn + 16<<20

	// The bytes of all medium and of all large requests that are being read or answered.
	mediumBudget = 64 << 20
	largeBudget  = 2 * maxRequest
)

// The values in an envelope. An encrypted request is one string in it, and a sign-in has a few grains. A client may list its targets.
const (
	maxRemoteValues = 1_000
	maxLocalValues  = 200_000
)

// budget is the memory for requests that are not small. It has two parts, so that a few large ones hold up no ordinary one.
type budget struct{ medium, large *semaphore.Weighted }

func newBudget() budget {
	return budget{semaphore.NewWeighted(mediumBudget), semaphore.NewWeighted(largeBudget)}
}

// partFor returns the part that a request of a size is counted in.
func (b budget) partFor(size int) *semaphore.Weighted {
	if size <= maxMediumRequest {
		return b.medium
	}
	return b.large
}
