package modules

var pythonFunctions []*Func
