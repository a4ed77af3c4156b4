package modules

var watchFunctions []*Func
