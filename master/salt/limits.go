package salt

import (
	"time"

	"github.com/natronhq/natron/internal/wire"
)

// limits bound how long the door waits for a peer.
type limits struct {
	// greetingTime is from the connection's start to the end of its greeting.
	greetingTime time.Duration
	// requestTime bounds each of three waits: for a request from its first byte on, for a master that can answer it, and for
	// the reply to be taken. A minion has given up by then, and sent the request again.
	requestTime time.Duration
	// stepTime is what a request gets for each step of its body, while others wait for the memory that it holds.
	stepTime time.Duration
}

var defaultLimits = limits{greetingTime: 30 * time.Second, requestTime: 2 * time.Minute, stepTime: 5 * time.Second}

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
	// maxSteps is the most steps that a body is read in. A medium request is one step.
	maxSteps = 10
)

// The values in an envelope. An encrypted request is one string in it, and a sign-in has a few grains. A client may list its targets.
const (
	maxRemoteValues = 1_000
	maxLocalValues  = 200_000
)
