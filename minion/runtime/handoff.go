package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/volatile"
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
	rule := HandoffRule{BuiltIn: f, Salt: theirs, NoProvider: noProvider, BySalt: h.BySalt}
	if !rule.Applies(args) {
		return f, nil
	}
	given := value.Tuple{value.Tuple(args.Positional), args.Keywords}
	if err := cmp.Or(rule.Check(args), checkValues(f.Params(), args), checkEventText(given, noProvider)); err != nil {
		return nil, fmt.Errorf("%s: %s", f.Name, value.Scrub(err.Error(), given))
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
	if !f.Is(fn.Pure) {
		volatile.Note(ctx)
	}
	if result, err = f.Call(ctx, e, args); err != nil {
		return nil, e.handoff(bySalt).Advise(ctx, f, args, err)
	}
	return result, nil
}
