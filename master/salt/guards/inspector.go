package guards

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/pillar"
	"github.com/natronhq/natron/internal/wire"
)

// renderTimeout bounds the work for one minion.
const renderTimeout = time.Minute

var errNotRendered = errors.New("the minion was not a target with Salt's key when the SLS files were rendered; try again")

// Inspector renders the SLS files of a state run whose inline pillar has event text that is not a plain word.
type Inspector struct {
	// Term ends when the master's term does.
	Term  context.Context
	Store *store.Store
	Files fileserver.Source
	// Options are the master's options for the state tree, which its minions follow.
	Options *value.Dict
	Pillars Pillars
}

// Pillars compiles a minion's pillar, and lays inline pillar over it.
type Pillars interface {
	Compile(context.Context, pillar.Request) (*value.Dict, error)
	Merge(compiled, inline *value.Dict)
}

// stateRun is a call that applies named SLS files.
type stateRun struct {
	mods               []string
	saltenv, pillarenv string
	inline             *value.Dict
}

// runParams are the arguments of a state run that the master can account for when it renders.
var runParams = []string{"mods", "pillar", "saltenv", "pillarenv", "test", "exclude", "queue", "concurrent", "failhard"}

// readRun returns the state run that a call asks for, if the master can render that.
func readRun(call wire.Call) (run stateRun, ok bool) {
	if call.Fun != "state.apply" && call.Fun != "state.sls" && call.Fun != "state.test" {
		return run, false
	}
	positional, keywords := yaml.Keywords(call.Arguments().Positional)
	keywords.Update(call.Kwargs)
	a := bind(call.Fun, fn.Args{Positional: positional, Keywords: keywords})
	if len(a.except(runParams...)) > 0 {
		return run, false
	}
	mods, err := fn.Convert[fn.Names](a.named.Get("mods"))
	run = stateRun{mods: mods, saltenv: a.named.Str("saltenv"), pillarenv: a.named.Str("pillarenv"), inline: a.named.Dict("pillar")}
	return run, err == nil && len(mods) > 0 && run.inline != nil
}

// Wants reports whether a call can be sent to Salt's minions only after Inspect.
func (*Inspector) Wants(call wire.Call) bool {
	if !strings.HasPrefix(call.Fun, "state.") || !hasEvent(value.Tuple{call.Args, call.Kwargs}) {
		return false
	}
	run, ok := readRun(call)
	return ok && plainWords(run.inline, "") != nil
}

// Inspect returns, for each minion, why it must not be sent a call if it is one of Salt's. One refusal is enough to refuse
// the job, so the minions after it get the same.
func (in *Inspector) Inspect(call wire.Call, minions []string) map[string]error {
	run, _ := readRun(call)
	files, results := fileserver.Snapshot(in.Files), map[string]error{}
	var refusal error
	for _, id := range minions {
		var isSalt bool
		var grains *value.Dict
		err := in.Store.View(func(state *store.State) {
			isSalt, grains = wire.IsSaltKey(state.Accepted(id)), state.Describe(id).Grains
		})
		if err != nil || !isSalt {
			results[id] = errNotRendered
			continue
		}
		if refusal == nil {
			refusal = in.inspect(files, run, id, grains)
		}
		results[id] = refusal
	}
	return results
}

// inspect judges a run for one minion.
func (in *Inspector) inspect(files fileserver.Source, run stateRun, id string, grains *value.Dict) (err error) {
	defer panics.Recover(&err)
	if err := printable(run.inline); err != nil {
		return err
	}
	if grains.Len() == 0 {
		return errors.New("the minion's grains are not known")
	}
	ctx, cancel := context.WithTimeout(in.Term, renderTimeout)
	defer cancel()
	compiled, err := in.Pillars.Compile(ctx, pillar.Request{ID: id, Grains: grains.DeepCopy(), Saltenv: run.saltenv, Pillarenv: run.pillarenv})
	if err != nil || compiled.Has(pillar.ErrorsKey) {
		return errors.New("the minion's pillar cannot be compiled")
	}
	j := &judge{shells: shellsOf(grains), inline: []*value.Dict{run.inline}}
	if err := j.replacesPillar(compiled); err != nil {
		return err
	}
	merged := compiled.DeepCopy()
	in.Pillars.Merge(merged, run.inline.DeepCopy())
	envs := []string{run.saltenv}
	if run.saltenv == "" { // the minion's configuration may name any
		if envs, err = files.Envs(ctx); err != nil {
			return err
		}
	}
	minion := view{files: files, options: in.Options, grains: grains, pillar: merged}
	found := false
	for _, env := range envs {
		states, err := j.rendered(ctx, minion, env, run.mods)
		if err != nil {
			return err
		}
		found = found || states > 0
	}
	if !found {
		return fmt.Errorf("the master finds no states in %s", strings.Join(run.mods, ", "))
	}
	return nil
}

// printable refuses the characters that YAML parsers treat in ways of their own, and that | json may leave as they are.
func printable(inline *value.Dict) error {
	return eachText(inline, func(text *value.Text) error {
		if slices.ContainsFunc([]rune(text.S), func(r rune) bool {
			return r > '~' && unicode.IsControl(r) || strings.ContainsRune("\u2028\u2029\ufeff\ufffd", r)
		}) {
			return errors.New("it has a control character, an unusual line break or bytes that are not UTF-8")
		}
		return nil
	})
}
