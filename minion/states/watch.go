package states

var watchStates []*Func
