package modules

var fileFunctions []*Func
