package wire

import "time"

// PollTimeout is the longest that a request waits for news, so that one whose client has gone does not stay.
const PollTimeout = 30 * time.Second
