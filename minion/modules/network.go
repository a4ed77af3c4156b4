package modules

var networkFunctions []*Func
