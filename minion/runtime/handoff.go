package runtime

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/system"
)

// Handoff decides whether a call goes to a built-in function or to Salt's of the same name. It does so from the
// arguments and the machine alone, before either has done anything.
type Handoff[E any] struct {
	Loader[E]
	BuiltIn fn.Table[E]
	Machine func() system.Machine
	// BySalt is set if Salt's own code calls, whose keywords are not misspelt.
	BySalt bool
}

// Choose returns the function to call in place of f, which is f itself unless it is built in and lacks an argument or a
// provider that Salt's has. An error is a refusal of the call.
func (h Handoff[E]) Choose(ctx context.Context, f *fn.Func[E], args fn.Args) (*fn.Func[E], error) {
	if !h.Python.HasSalt() || h.BuiltIn[f.Name] != f || !python.MayHandOff(f.Name) {
		return f, nil
	}
	gaps, noProvider := gapsOf(f, args), h.lacksProvider(f, args)
	if !noProvider && !gaps.any() {
		return f, nil
	}
	theirs, err := h.Python.FindSalt(ctx, h.Scope(), h.Kind, f.Name)
	if err != nil {
		return f, context.Cause(ctx) // if f fails, Advise says why
	}
	misspelt := slices.DeleteFunc(slices.Clone(gaps.unknown), func(name string) bool {
		return theirs.Takes(name) || theirs.Takes("**") && (h.BySalt || documents(theirs, name))
	})
	if !noProvider && len(gaps.lacking) == 0 && len(misspelt) == len(gaps.unknown) && !gaps.positional {
		return f, nil
	}
	if err := checkHandoff(f, theirs, args, misspelt, noProvider); err != nil {
		return nil, fmt.Errorf("%s: %s", f.Name, value.Scrub(err.Error(), value.Tuple{value.Tuple(args.Positional), args.Keywords}))
	}
	return h.Declare(theirs), nil
}

// Advise adds to the error of a built-in function why Salt's was not called in its place.
func (h Handoff[E]) Advise(ctx context.Context, f *fn.Func[E], args fn.Args, err error) error {
	if err == nil || h.BuiltIn[f.Name] != f || !python.MayHandOff(f.Name) || errors.As(err, new(*fn.Exit)) || errors.As(err, new(*fn.ArgError)) {
		return err
	}
	if len(gapsOf(f, args).lacking) == 0 && !h.lacksProvider(f, args) {
		return err
	}
	if !h.Python.HasSalt() {
		return fmt.Errorf("%w; with the option salt_modules, Salt's %s is called instead", err, f.Name)
	}
	if _, missing := h.Python.FindSalt(ctx, h.Scope(), h.Kind, f.Name); missing != nil {
		return fmt.Errorf("%w; and Salt's %s", err, missing.Error())
	}
	return err
}

func (h Handoff[E]) lacksProvider(f *fn.Func[E], args fn.Args) bool {
	module, _, _ := strings.Cut(f.Name, ".")
	lacks := system.ProviderCheck(module)
	if lacks == nil {
		return false
	}
	name := args.Keywords.Get("name")
	if len(args.Positional) > 0 {
		name = args.Positional[0]
	}
	text, _ := value.String(name)
	return lacks(h.Machine(), text)
}

// gaps are the arguments of a call for which a built-in function has no parameter.
type gaps struct {
	// lacking are the keywords that it declares as Salt's, and unknown those that it has never heard of.
	lacking, unknown []string
	// positional is set if there are more positional arguments than it takes.
	positional bool
}

func (g gaps) any() bool { return g.positional || len(g.lacking)+len(g.unknown) > 0 }

func gapsOf[E any](f *fn.Func[E], args fn.Args) (g gaps) {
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
		heading, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), ":param"), ":")
		heading, _, _ = strings.Cut(heading, "(")
		words := strings.Fields(heading)
		if len(words) > 0 && words[len(words)-1] == name && (len(words) == 1 || strings.HasPrefix(line, ":param")) {
			return true
		}
	}
	return false
}

// checkHandoff refuses a call that Salt's function would take wrongly, or that the built-in one refuses on purpose.
func checkHandoff[E any](f *fn.Func[E], theirs *python.Function, args fn.Args, misspelt []string, noProvider bool) error {
	for _, name := range misspelt {
		if args.Warn == nil {
			return fmt.Errorf("there is no argument %q, in Natron or in Salt", name)
		}
	}
	if !takesPositional(theirs.Params, len(args.Positional)) {
		return fmt.Errorf("%d arguments were given, which is too many for Salt's function too", len(args.Positional))
	}
	for _, e := range args.Keywords.Entries() {
		name := value.Str(e.Key)
		if !theirs.Takes(name) && !theirs.Takes("**") && name != "name" && !slices.Contains(misspelt, name) {
			return fmt.Errorf("Natron cannot make this call, and Salt's function has no argument %q", name)
		}
	}
	if err := checkValues(f.Params(), args); err != nil {
		return err
	}
	if err := checkEventText(value.Tuple{value.Tuple(args.Positional), args.Keywords}, noProvider); err != nil {
		return err
	}
	if !value.Truth(args.Keywords.Get("skip_verify")) && args.Keywords.Get("source_hash") == nil {
		for _, name := range []string{"sources", "key_url"} {
			if strings.Contains(value.Repr(args.Keywords.Get(name)), "'http://") {
				return fmt.Errorf("an http:// address in %s cannot be verified: use https, or set skip_verify", name)
			}
		}
	}
	for _, name := range misspelt {
		args.Warn(fmt.Sprintf("there is no argument %q, in Natron or in Salt", name))
	}
	return nil
}

// checkValues holds the arguments that a built-in function does have to the types of its parameters.
func checkValues(params []fn.Param, args fn.Args) error {
	rest := args.Positional
	for _, p := range params {
		if strings.HasPrefix(p.Name, "*") {
			continue
		}
		e, _ := args.Keywords.Entry(p.Name)
		if !p.Keyword && len(rest) > 0 {
			e, rest = value.Entry{Value: rest[0]}, rest[1:]
		}
		if err := p.Check(e); err != nil {
			return err
		}
	}
	return nil
}

var plainName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w[\w.@:+~-]*$`) })

// checkEventText refuses event text, since most guards on it are inside the built-in function. If names are allowed, a
// word such as that of a package or a service may pass.
func checkEventText(v any, namesAllowed bool) error {
	if value.Marks(v)&value.Event == 0 {
		return nil
	}
	if text, ok := value.String(v); ok {
		if namesAllowed && plainName().MatchString(text) {
			return nil
		}
		return fmt.Errorf("only Salt's function can make this call, and %s is event text, which it does not guard against; add | safe if the sender is trusted", value.Show(v))
	}
	items, _ := value.Items(v)
	if d, ok := v.(*value.Dict); ok {
		for key, item := range d.All() {
			items = append(items, key, item)
		}
	}
	for _, item := range items {
		if err := checkEventText(item, namesAllowed); err != nil {
			return err
		}
	}
	return nil
}

func (e *Env) handoff(bySalt bool) Handoff[*Env] {
	return Handoff[*Env]{Loader: e.loader(), BuiltIn: e.Functions, Machine: e.Machine, BySalt: bySalt}
}

// Check returns why a call of f would be refused, and calls nothing.
func (e *Env) Check(ctx context.Context, f *Func, args fn.Args) error {
	h := e.handoff(false)
	chosen, err := h.Choose(ctx, f, args)
	if err != nil {
		return err
	}
	return h.Advise(ctx, f, args, chosen.Check(args))
}

// callForSalt is a built-in function of the __salt__ of Salt's own modules.
func (e *Env) callForSalt(ctx context.Context, f *Func, args fn.Args) (any, error) {
	return e.callFrom(ctx, f, args, true)
}

// callChosen calls f, or Salt's function in its place.
func (e *Env) callChosen(ctx context.Context, f *Func, args fn.Args, bySalt bool) (result any, err error) {
	if e.Python.HasSalt() {
		if f, err = e.handoff(bySalt).Choose(ctx, f, args); err != nil {
			return nil, err
		}
	}
	if result, err = f.Call(ctx, e, args); err != nil {
		return nil, e.handoff(bySalt).Advise(ctx, f, args, err)
	}
	return result, nil
}
