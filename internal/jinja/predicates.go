package jinja

import "github.com/natronhq/natron/internal/value"

func applyTest(name string, v any, c *call) bool { return find("test", name, tests)(v, c) }

func isType[T any](v any, _ *call) bool {
	_, ok := v.(T)
	return ok
}

// tests are what follows "is".
var tests = map[string]func(any, *call) bool{
	"defined":   func(v any, c *call) bool { return !isType[undefined](v, c) },
	"undefined": isType[undefined],
	"mapping":   isType[*value.Dict],
	"none":      func(v any, _ *call) bool { return v == nil },
	"string":    func(v any, _ *call) bool { return isString(v) },
}
