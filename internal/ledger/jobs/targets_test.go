package jobs

import (
	"errors"
	"testing"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

func TestOnlyATargetWithARegularExpressionIsRefusedUnresolved(t *testing.T) {
	s := &Service{Config: &config.Master{Common: config.Common{Files: &config.Files{}}}}
	for _, c := range []struct {
		kind, text string
		regexp     bool
	}{
		{"", "web*", false}, {"list", "a,b", false}, {"grain", "os:Deb*", false}, {"compound", "web* and not G@os:Arch", false},
		{"pcre", "web", true}, {"grain_pcre", "os:Deb", true}, {"pillar_pcre", "a:b", true}, {"compound", "web* or not E@db", true},
	} {
		spec, state := wire.Spec{Target: value.Box{V: c.text}, TargetType: c.kind}, new(store.State)
		_, err := s.Targets(state, spec)
		if errors.Is(err, errUnresolved) != c.regexp || s.Resolved(state, &spec) == c.regexp {
			t.Errorf("%s %q: got the error %v", c.kind, c.text, err)
		}
	}
}
