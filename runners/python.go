package runners

var pythonRunners []*Func
