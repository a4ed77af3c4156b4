package connect

import (
	"math/rand/v2"
	"time"
)

// The pause after a failure doubles from minPause to maxPause.
const (
	minPause = 250 * time.Millisecond
	maxPause = 30 * time.Second
)

// backoff gives the pauses between attempts. The zero value begins with the shortest.
type backoff struct{ last time.Duration }

// next returns a pause, less a random part of up to a quarter.
func (b *backoff) next() time.Duration {
	b.last = min(max(2*b.last, minPause), maxPause)
	return b.last - rand.N(b.last/4)
}

func (b *backoff) reset() { b.last = 0 }
