package runners

// WatchServices is what the watch runners reach of the master.
type WatchServices struct{}

var watchRunners []*Func
