package record

var watchKinds []func() Body
