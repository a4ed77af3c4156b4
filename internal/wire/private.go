package wire

import (
	"strings"

	"github.com/natronhq/natron/internal/value"
)

// Private reports whether a call reads pillar or settings, so that its result is for its caller alone.
func (c Call) Private() bool {
	name := c.Fun
	switch name { // these return what another function does
	case "salt.cmd":
		name = c.argument(0, "fun")
	case "saltutil.runner":
		name = c.argument(0, "name")
	case "salt.execute", "saltutil.cmd", "ssh.cmd":
		name = c.argument(1, "fun")
	}
	module, _, _ := strings.Cut(name, ".")
	return module == "pillar" || module == "sdb" || module == "config" || name == "cache.pillar"
}

// argument returns the text that was given under a name or at a position.
func (c Call) argument(position int, name string) string {
	args := c.Arguments()
	if given, ok := args.Keywords.Lookup(name); ok {
		return value.Str(given)
	}
	if position < len(args.Positional) {
		return value.Str(args.Positional[position])
	}
	return ""
}

// ForReaders returns the answer to a call as all but its caller get it: in events, job records and returners.
func (r Return) ForReaders(call Call) Return {
	if !r.Raised && call.Private() {
		r.Value.V = value.Masked
	}
	return r
}
