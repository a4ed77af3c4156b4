package states

var cloudStates []*Func
