package record

var mineKinds []func() Body
