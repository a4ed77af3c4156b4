package salt

import "time"

// limits bound what a connection can make the master hold before anything is known of its sender.
type limits struct {
	// greetingTime is from the connection's start to the end of its greeting.
	greetingTime time.Duration
	// answerTime bounds the wait for a master that can answer. A minion has given up by then, and sent the request again.
	answerTime time.Duration
	// maxRequest is the size of the largest request.
	maxRequest int
}

var defaultLimits = limits{greetingTime: 30 * time.Second, answerTime: 2 * time.Minute, maxRequest: 64 << 20}

// maxEnvelopeValues bounds the values of an envelope. What a minion sends is one string in it; a client's list of targets is not.
const maxEnvelopeValues = 100_000
