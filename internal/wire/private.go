package wire

import (
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

// Private reports whether a call reads pillar or settings, so that its result is for its caller alone.
func (c Call) Private() bool {
	switch c.Fun { // these return what another function does
	case "salt.cmd":
		return c.passedOn().Private()
	case "saltutil.runner":
		return c.inner(0, "name").Private()
	case "salt.execute", "saltutil.cmd", "ssh.cmd":
		return c.inner(1, "fun").Private()
	}
	module, _, _ := strings.Cut(c.Fun, ".")
	return module == "pillar" || module == "sdb" || module == "config" || c.Fun == "cache.pillar"
}

// passedOn returns the call that is written as a function and then its own arguments.
func (c Call) passedOn() Call {
	args := c.Arguments()
	keywords := value.NewDict()
	keywords.Update(args.Keywords)
	keywords.Delete("fun")
	positional := args.Positional
	if !args.Keywords.Has("fun") && len(positional) > 0 {
		positional = positional[1:]
	}
	return CallOf(value.Str(c.argument(0, "fun")), fn.Args{Positional: positional, Keywords: keywords})
}

// inner returns the call that is written as a function, at a position or under a name, and then arg and kwarg.
func (c Call) inner(position int, name string) Call {
	positional, _ := value.Items(c.argument(position+1, "arg"))
	keywords := value.NewDict()
	keywords.Update(c.Kwargs) // a runner takes its keywords beside kwarg too
	for _, own := range []string{name, "arg", "kwarg"} {
		keywords.Delete(own)
	}
	if given, ok := c.argument(position+2, "kwarg").(*value.Dict); ok {
		keywords.Update(given)
	}
	return CallOf(value.Str(c.argument(position, name)), fn.Args{Positional: positional, Keywords: keywords})
}

// argument returns what was given under a name or at a position, or nil.
func (c Call) argument(position int, name string) any {
	args := c.Arguments()
	if given, ok := args.Keywords.Lookup(name); ok {
		return given
	}
	if position < len(args.Positional) {
		return args.Positional[position]
	}
	return nil
}

// withSecretArgument returns a copy of a call in which what was given under a name or at a position is marked as secret.
func (c Call) withSecretArgument(position int, name string) Call {
	args := c.Arguments()
	if position < len(args.Positional) {
		c.Args = value.NewList(slices.Clone(args.Positional)...)
		c.Args.Items[position] = value.MarkValues(args.Positional[position])
	}
	if e, ok := c.Kwargs.Entry(name); ok {
		e.Value = value.MarkValues(e.Value)
		c.Kwargs = c.Kwargs.Clone()
		c.Kwargs.Put(e)
	}
	return c
}

// ForReaders returns the answer to a call as all but its caller get it: in events, job records and returners.
func (r Return) ForReaders(call Call) Return {
	if !r.Raised && call.Private() {
		r.Value.V = value.Masked
	}
	return r
}
