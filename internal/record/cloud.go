package record

var cloudKinds []func() Body
