package yaml

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
)

// ParseJSON reads JSON text. Marked stretches stay data, as in Parse: such text is read as the YAML that JSON is.
func ParseJSON(file string, text any) (any, error) {
	s, plain := text.(string)
	if !plain {
		return Parse(file, text)
	}
	v, err := value.ParseJSON([]byte(s))
	if err == nil {
		return v, nil
	}
	line := 0
	if syntax := new(json.SyntaxError); errors.As(err, &syntax) {
		line = 1 + strings.Count(s[:min(int(syntax.Offset), len(s))], "\n")
	}
	return nil, source.Errorf(file, line, "bad JSON: %v", err)
}
