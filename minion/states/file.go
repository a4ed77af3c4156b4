package states

var fileStates []*Func
