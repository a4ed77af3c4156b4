package modules

var saltutilFunctions []*Func
