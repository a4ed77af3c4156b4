package runners

var manageRunners []*Func
