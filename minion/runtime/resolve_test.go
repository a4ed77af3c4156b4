package runtime

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/fn"
)

type fakeModules map[string]string

func (m fakeModules) Override(name string) (string, bool) { return m[name], m[name] != "" }

func (m fakeModules) MayHave(name string) bool { return strings.HasPrefix(name, "shop.") }

func (m fakeModules) Find(name string) (string, error) {
	if m[name] == "" {
		return "", fn.Unknown(name, []string{"shop.price"})
	}
	return m[name], nil
}

func TestChainAsksTheSiteFirst(t *testing.T) {
	chain := Chain[string]{
		Site:    fakeModules{"test.ping": "custom ping", "shop.price": "price"},
		BuiltIn: map[string]string{"test.ping": "ping", "test.echo": "echo"},
	}
	for _, c := range []struct {
		name, want string
		origin     Origin
		suggestion string
	}{
		{"test.ping", "custom ping", SiteModule, ""},
		{"test.echo", "echo", BuiltIn, ""},
		{"shop.price", "price", SiteModule, ""},
		{"shop.prise", "", NotFound, "shop.price"},
		{"test.ecko", "", NotFound, "test.echo"},
	} {
		got, origin, err := chain.Resolve(c.name)
		missing := c.origin == NotFound
		if got != c.want || origin != c.origin || errors.Is(err, fn.ErrUnknown) != missing || chain.Has(c.name) == missing {
			t.Errorf("%s resolves to %q from link %d with the error %v, want %q from link %d", c.name, got, origin, err, c.want, c.origin)
		}
		if err != nil && !strings.Contains(err.Error(), c.suggestion) {
			t.Errorf("%s: the error %q does not suggest %s", c.name, err, c.suggestion)
		}
	}
}

func TestFindingABuiltInFunctionAllocatesNothing(t *testing.T) {
	ping := fn.New("test.ping", "", func(context.Context, *Env, struct{}) (bool, error) { return true, nil })
	env := (&Host{Functions: fn.NewTable([]*Func{ping})}).Env("", "")
	count := testing.AllocsPerRun(100, func() {
		if f, err := env.Find("test.ping"); f != ping || !env.Has("test.ping") {
			t.Errorf("found %v: %v", f, err)
		}
	})
	if count > 0 {
		t.Errorf("it takes %v allocations", count)
	}
}
