package fn

import (
	"reflect"

	"github.com/natronhq/natron/internal/lang/value"
)

// Check returns an *ArgError if the parameter would refuse a value.
func (p Param) Check(e value.Entry) error {
	if e.Value == nil || p.Type == nil {
		return nil
	}
	if err := convert(reflect.New(p.Type).Elem(), e); err != nil {
		return &ArgError{Name: p.Name, Line: e.Line, Value: e.Value, Err: err}
	}
	return nil
}
