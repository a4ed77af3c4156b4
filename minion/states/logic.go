package states

var logicStates []*Func
