package states

var systemStates []*Func
