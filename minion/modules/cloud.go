package modules

var cloudFunctions []*Func
