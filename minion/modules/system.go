package modules

var systemFunctions []*Func
