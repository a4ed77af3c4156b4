package modules

import (
	"context"
	"fmt"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

// PythonSerializer is a serializer that is not built in: the site's own, or Salt's.
type PythonSerializer struct {
	env  *runtime.Env
	name string
}

// FindPythonSerializer returns nil for a serializer that is built in, and an error if there is none of the name.
func FindPythonSerializer(env *runtime.Env, name string) (*PythonSerializer, error) {
	err := CheckSerializer(name)
	if err != nil && (env.Python.Claims("serializers", name) || env.Python.SaltClaims("serializers", name)) {
		return &PythonSerializer{env, name}, nil
	}
	return nil, err
}

// Binary reports whether what it writes is bytes, to which no line break may be added.
func (s *PythonSerializer) Binary() bool { return s.name == "msgpack" || s.name == "plist" }

// Serialize returns a value as text, all of which has the value's marks.
func (s *PythonSerializer) Serialize(ctx context.Context, v any, options *value.Dict) (any, error) {
	result, err := s.call(ctx, "serialize", v, options)
	if _, isText := value.String(result); err == nil && !isText {
		err = fmt.Errorf("the serializer %s gave a %s, want text", s.name, value.TypeName(result))
	}
	return result, err
}

// Deserialize reads a text. All of the result has its marks.
func (s *PythonSerializer) Deserialize(ctx context.Context, text any, options *value.Dict) (any, error) {
	if err := checkWhole(text); err != nil {
		return nil, err
	}
	return s.call(ctx, "deserialize", text, options)
}

func (s *PythonSerializer) call(ctx context.Context, function string, input any, options *value.Dict) (any, error) {
	args := fn.Args{Positional: []any{input}, Keywords: options}
	result, err := fn.Tolerate(s.env.CallCustom(ctx, "serializers", s.name+"."+function, args))
	mark := value.Marks(value.Tuple{input, options}) &^ value.Quoted
	if err != nil && mark&value.Secret != 0 && function == "deserialize" { // its message may quote a part of the text
		return nil, fmt.Errorf("the text is secret, and the serializer %s cannot read it", s.name)
	} else if err != nil || mark == 0 {
		return result, err
	}
	return value.MarkAll(result, mark), nil
}
