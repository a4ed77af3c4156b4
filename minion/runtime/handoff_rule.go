package runtime

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/lang/value"
)

// Signature is what a function takes.
type Signature interface {
	Params() []fn.Param
	Check(fn.Args) error
}

// HandoffRule is the part of a handoff that needs neither Python nor the machine, so that natron check shares it.
type HandoffRule struct {
	BuiltIn Signature
	// Salt needs only its parameters and its documentation.
	Salt *python.Function
	// NoProvider is set if Natron has none for the machine, and BySalt as in Handoff.
	NoProvider, BySalt bool
}

// Applies reports whether a call goes to Salt's function.
func (r HandoffRule) Applies(args fn.Args) bool {
	g := gapsOf(r.BuiltIn, args)
	return r.NoProvider || g.positional || len(g.lacking) > 0 || len(r.misspelt(g)) < len(g.unknown)
}

// misspelt returns the keywords that neither function has.
func (r HandoffRule) misspelt(g gaps) []string {
	return slices.DeleteFunc(slices.Clone(g.unknown), func(name string) bool {
		return r.Salt.Takes(name) || r.Salt.Takes("**") && (r.BySalt || documents(r.Salt, name))
	})
}

// Check refuses a call that Salt's function would take wrongly, or that the built-in one refuses on purpose.
func (r HandoffRule) Check(args fn.Args) error {
	misspelt := r.misspelt(gapsOf(r.BuiltIn, args))
	for _, name := range misspelt {
		message := fmt.Sprintf("there is no argument %q, in Natron or in Salt", name)
		if args.Warn == nil {
			return errors.New(message)
		}
		args.Warn(message)
	}
	if !takesPositional(r.Salt.Params, len(args.Positional)) {
		return fmt.Errorf("%d arguments were given, which is too many for Salt's function too", len(args.Positional))
	}
	for _, e := range args.Keywords.Entries() {
		name := value.Str(e.Key)
		if !r.Salt.Takes(name) && !r.Salt.Takes("**") && name != "name" && !slices.Contains(misspelt, name) {
			return fmt.Errorf("Natron cannot make this call, and Salt's function has no argument %q", name)
		}
	}
	return CheckPublished(args.Keywords)
}

// CheckPublished refuses the packages and keys that would come over plain http, with nothing to verify them by.
func CheckPublished(keywords *value.Dict) error {
	if !value.Truth(keywords.Get("skip_verify")) && keywords.Get("source_hash") == nil {
		for _, name := range []string{"sources", "key_url"} {
			if strings.Contains(value.Repr(keywords.Get(name)), "'http://") {
				return fmt.Errorf("an http:// address in %s cannot be verified: use https, or set skip_verify", name)
			}
		}
	}
	return nil
}

// gaps are the arguments of a call for which a built-in function has no parameter.
type gaps struct {
	// lacking are the keywords that it declares as Salt's, and unknown those that it has never heard of.
	lacking, unknown []string
	// positional is set if there are more positional arguments than it takes.
	positional bool
}

func (g gaps) any() bool { return g.positional || len(g.lacking)+len(g.unknown) > 0 }

func gapsOf(f Signature, args fn.Args) (g gaps) {
	params := f.Params()
	g.positional = !takesPositional(params, len(args.Positional))
	for _, e := range args.Keywords.Entries() {
		name := value.Str(e.Key)
		if paramNamed(params, name) != nil {
			continue
		}
		alone := fn.Args{Keywords: value.NewDict(name, e.Value), Warn: func(string) { g.unknown = append(g.unknown, name) }}
		if errors.Is(f.Check(alone), fn.ErrUnsupportedArg) {
			g.lacking = append(g.lacking, name)
		}
	}
	return g
}

func paramNamed(params []fn.Param, name string) *fn.Param {
	for i := range params {
		if params[i].Name == name {
			return &params[i]
		}
	}
	return nil
}

func takesPositional(params []fn.Param, count int) bool {
	for i := range params {
		if params[i].Name == "*" {
			return true
		} else if !params[i].Keyword && params[i].Name != "**" {
			count--
		}
	}
	return count <= 0
}

// documents reports whether a function's documentation has an entry for an argument. Nothing else tells which keywords
// a function with **kwargs looks at.
func documents(f *python.Function, name string) bool {
	for line := range strings.Lines(f.Doc) {
		line = strings.TrimSpace(line)
		heading, _, _ := strings.Cut(strings.TrimPrefix(line, ":param"), ":")
		heading, _, _ = strings.Cut(heading, "(")
		words := strings.Fields(heading)
		if len(words) > 0 && words[len(words)-1] == name && (len(words) == 1 || strings.HasPrefix(line, ":param")) {
			return true
		}
	}
	return false
}
