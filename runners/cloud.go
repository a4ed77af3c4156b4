package runners

// CloudServices is what the cloud runners reach of the master.
type CloudServices struct{}

var cloudRunners []*Func
