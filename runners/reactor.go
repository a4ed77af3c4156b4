package runners

// Reactions is the master's reactor.
type Reactions struct{}

var reactorRunners []*Func
