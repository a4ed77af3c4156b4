package runtime

import (
	"context"
	"maps"
	"slices"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/python"
)

// Origin is the link of a Chain that has a function.
type Origin int

// The links, in the order in which they are asked.
const (
	NotFound Origin = iota
	SiteModule
	BuiltIn
	SaltModule
)

// Modules are Python modules of one kind. The runtime loads them, and natron check reads their source.
type Modules[F any] interface {
	// Override returns the function that takes the place of a built-in one.
	Override(name string) (f F, found bool)
	Supplier[F]
}

// Supplier is the modules that are asked for a function that is not built in.
type Supplier[F any] interface {
	// MayHave reports whether Find is worth a try. It starts no Python.
	MayHave(name string) bool
	// Find returns a function that is not built in, or an error that says why there is none.
	Find(name string) (F, error)
}

// Chain resolves the names of one kind of function: execution functions, states, runners or wheel functions.
type Chain[F any] struct {
	Site    Modules[F]
	BuiltIn map[string]F
	// Salt is the modules of Salt and its extensions, or nil.
	Salt Supplier[F]
}

// Resolve returns the function of the site's own module, or else the built-in one, or else Salt's. The error for a
// name that no link has wraps fn.ErrUnknown.
func (c Chain[F]) Resolve(name string) (F, Origin, error) {
	f, origin, err := c.lookup(name)
	if origin == NotFound && err == nil {
		err = fn.Unknown(name, slices.Sorted(maps.Keys(c.BuiltIn)))
	}
	return f, origin, err
}

// Has reports whether any link has a function.
func (c Chain[F]) Has(name string) bool {
	if _, found := c.BuiltIn[name]; found { // an override would not change the answer, and may start Python
		return true
	}
	_, origin, _ := c.lookup(name)
	return origin != NotFound
}

// lookup asks the links in their order. The error is set only if a link can say why it does not have the name.
func (c Chain[F]) lookup(name string) (f F, origin Origin, err error) {
	if builtIn, found := c.BuiltIn[name]; found {
		if custom, found := c.Site.Override(name); found {
			return custom, SiteModule, nil
		}
		return builtIn, BuiltIn, nil
	}
	if c.Site.MayHave(name) {
		if f, err = c.Site.Find(name); err == nil {
			return f, SiteModule, nil
		}
	}
	if c.Salt != nil && c.Salt.MayHave(name) {
		if f, err = c.Salt.Find(name); err == nil {
			return f, SaltModule, nil
		}
	}
	return f, NotFound, err
}

// FindBuiltIn returns the built-in function to which the chain of a kind of module is sure to resolve a name. It returns
// nil if there is none, or if a site's module may take its place. It starts no Python and allocates nothing.
func FindBuiltIn[E any](site *python.Runtime, kind string, builtIn fn.Table[E], name string) *fn.Func[E] {
	if f := builtIn[name]; f != nil && !site.Claims(kind, name) {
		return f
	}
	return nil
}

// Loader says how the Python modules of one kind become functions that take an E.
type Loader[E any] struct {
	Python *python.Runtime
	// Kind is the modules' folder, such as "states".
	Kind string
	// Scope is called only if Python has to run.
	Scope   func() *python.Scope
	Declare func(*python.Function) *fn.Func[E]
	// ClaimedOnly starts Python only for a name that some module claims. Otherwise any unknown name does, so that the
	// error can suggest the site's own functions.
	ClaimedOnly bool
}

// Chain returns the chain of these modules and a table. The end of ctx stops the loading of a module.
func (l Loader[E]) Chain(ctx context.Context, builtIn fn.Table[E]) Chain[*fn.Func[E]] {
	return Chain[*fn.Func[E]]{Site: siteModules[E]{l, ctx}, BuiltIn: builtIn, Salt: saltModules[E]{l, ctx}}
}

// WhyMissing says why the module of an execution function did not load, or is nil.
func (e *Env) WhyMissing(name string) error {
	return e.Python.Failures(e.PythonScope(), "modules", name)
}

type saltModules[E any] siteModules[E]

func (s saltModules[E]) MayHave(name string) bool { return s.Python.SaltClaims(s.Kind, name) }

func (s saltModules[E]) Find(name string) (*fn.Func[E], error) {
	f, err := s.Python.FindSalt(s.ctx, s.Scope(), s.Kind, name)
	if err != nil {
		return nil, err
	}
	return s.Declare(f), nil
}

type siteModules[E any] struct {
	Loader[E]
	ctx context.Context
}

func (s siteModules[E]) Override(name string) (*fn.Func[E], bool) {
	if !s.Python.Claims(s.Kind, name) {
		return nil, false
	}
	f := s.Python.Override(s.ctx, s.Scope(), s.Kind, name)
	if f == nil {
		return nil, false
	}
	return s.Declare(f), true
}

func (s siteModules[E]) MayHave(name string) bool {
	if s.ClaimedOnly {
		return s.Python.Claims(s.Kind, name)
	}
	return s.Python.Any(s.Kind)
}

func (s siteModules[E]) Find(name string) (*fn.Func[E], error) {
	f, err := s.Python.FindCustom(s.ctx, s.Scope(), s.Kind, name)
	if err != nil {
		return nil, err
	}
	return s.Declare(f), nil
}
