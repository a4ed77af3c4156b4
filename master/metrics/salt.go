package metrics

import (
	"sync"

	"github.com/natronhq/natron/master/keys"
	"github.com/natronhq/natron/master/salt/connlimit"
)

// Salt is what a process counts of Salt's protocol.
type Salt struct {
	retPort, publishPort *connlimit.Limiter

	mu      sync.Mutex
	signIns map[string]int
}

// NewSalt returns the metrics of a process that has these limiters on its ports.
func NewSalt(retPort, publishPort *connlimit.Limiter) *Salt {
	return &Salt{retPort: retPort, publishPort: publishPort, signIns: map[string]int{"accepted": 0, "pending": 0, "refused": 0}}
}

// CountSignIn counts a sign-in by its outcome, as keys.Service.SignIn names it.
func (s *Salt) CountSignIn(outcome string) {
	label := "refused"
	switch outcome {
	case "accept":
		label = "accepted"
	case "pend", keys.Vouched:
		label = "pending"
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.signIns[label]++
}

func (s *Salt) describe(e *exposition) {
	ret, publish := s.retPort.Counts(), s.publishPort.Counts()
	e.gauge("natron_salt_connections", "Connections to ret_port, apart from Natron's own that have signed in.", float64(ret.Open))
	e.counts("natron_salt_unverified_connections", "gauge", "Connections that have shown no accepted key.", "port",
		map[string]int{"ret_port": ret.Unverified, "publish_port": publish.Unverified})
	e.counts("natron_salt_refused_connections_total", "counter", "Connections that were refused at a limit, or closed to make room.", "port",
		map[string]int{"ret_port": ret.Refused, "publish_port": publish.Refused})
	s.mu.Lock()
	defer s.mu.Unlock()
	e.counts("natron_salt_sign_ins_total", "counter", "Sign-ins of Salt's minions.", "outcome", s.signIns)
}
