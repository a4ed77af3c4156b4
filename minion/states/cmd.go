package states

var cmdStates []*Func
