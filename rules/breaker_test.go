package rules_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/rules"
)

func TestAWrongBreakerIsRefused(t *testing.T) {
	for want, breaker := range map[string]*value.Dict{
		"failures is 0": value.NewDict("failures", 0, "within", "1h"),
		"within is 0":   value.NewDict("failures", 1, "within", 0),
		"within":        value.NewDict("failures", 1),
		"count":         value.NewDict("failures", 1, "within", "1h", "count", 2),
	} {
		entry := value.NewDict("tag", "go", "react", "salt://go.sls", "breaker", breaker)
		_, err := rules.Parse([]any{entry}, func(any) string { return "master" })
		if text := fmt.Sprint(err); !strings.Contains(text, "breaker: ") || !strings.Contains(text, want) {
			t.Errorf("%s gave %v, want %q", value.Repr(breaker), err, want)
		}
	}
}
