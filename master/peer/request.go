package peer

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
)

// minTimeout is Salt's default time to wait for a published job.
const minTimeout = 5 * time.Second

// errDenied is wrapped by the reason for which the permissions do not allow a job.
var errDenied = errors.New("is not allowed")

// request is a job that a minion may start, on any minions or within one of some compound targets.
type request struct {
	spec     wire.Spec
	anywhere bool
	within   []string
}

// userOf returns who a minion's jobs are said to come from.
func userOf(minion string) string { return "peer:" + minion }

// timeoutOf returns how long a job is waited for.
func timeoutOf(order wire.PeerOrder) time.Duration {
	return min(max(order.Timeout, minTimeout), wire.DefaultTTL)
}

// authorize turns an order into a job, as far as that can be done without knowing its targets.
func (p Permissions) authorize(minion string, order wire.PeerOrder) (r request, err error) {
	if err := wire.CheckValue("the published job", value.Tuple{order.Fun, order.Args, order.Target.V, order.Returner}, wire.MaxEvent); err != nil {
		return r, err
	}
	// A comma parts several functions, of which a pattern would have matched only the first.
	if strings.HasPrefix(order.Fun, "publish.") || strings.Contains(order.Fun, ",") {
		return r, fmt.Errorf("publishing publish.* or several functions at once %w", errDenied)
	}
	call, err := callOf(order)
	if err != nil {
		return r, err
	}
	// Salt's minions hand the option id to a function as __pub_id, by which a signing policy knows who asks.
	r.spec = wire.Spec{Call: call, User: userOf(minion), Options: value.NewDict("id", minion)}
	if order.Runner {
		return p.authorizeRunner(minion, r)
	}
	r.spec.Kind, r.spec.TTL = wire.Local, timeoutOf(order)
	r.spec.Target, r.spec.TargetType = value.Box{V: value.Unmark(order.Target.V, value.Event|value.Quoted)}, order.TargetType
	if order.Returner != "" {
		r.spec.Options.Set("ret", order.Returner)
	}
	return p.authorizeFunction(minion, r)
}

func (p Permissions) authorizeRunner(minion string, r request) (request, error) {
	list, err := listOf(p.runners, minion)
	if err != nil {
		return r, err
	}
	if r.anywhere, err = list.Master(wire.Runner, r.spec.Call); err != nil {
		return r, err
	} else if !r.anywhere {
		return r, fmt.Errorf("the runner %w by peer_run, whose patterns match whole ids and names", errDenied)
	}
	r.spec.Kind, r.spec.Call = wire.Runner, asEventText(r.spec.Call)
	return r, nil
}

func (p Permissions) authorizeFunction(minion string, r request) (request, error) {
	list, err := listOf(p.functions, minion)
	if err != nil {
		return r, err
	}
	if probes, err := list.Probes(r.spec); err != nil {
		return r, err
	} else if probes {
		return r, fmt.Errorf("a pattern in a pillar target %w unless peer allows pillar.items", errDenied)
	}
	call := r.spec.Call
	runsCommand := strings.HasPrefix(call.Fun, "cmd.")
	if runsCommand { // whoever wrote a pattern for each argument has vouched for what fits it
		if r.anywhere, r.within, err = list.Limited().Minions(call); err != nil || r.anywhere || r.within != nil {
			return r, err
		}
	}
	if r.anywhere, r.within, err = list.Minions(call); err != nil {
		return r, err
	} else if !r.anywhere && r.within == nil {
		return r, fmt.Errorf("the function %w by peer, whose patterns match whole ids, names and arguments", errDenied)
	}
	r.spec.Call = asEventText(call)
	if given := call.Arguments(); runsCommand && (len(given.Positional) != 1 || given.Keywords.Len() > 0 || value.CheckCommand(r.spec.Call.Args.Items[0]) != nil) {
		return r, fmt.Errorf("a minion may give %s only one plain word, unless peer has a pattern for each argument, as in {'*': [{%[1]s: {args: ['uptime -p']}}]}", call.Fun)
	}
	return r, nil
}

// callOf reads an order's arguments, so that the permissions see the keywords that the function will get.
func callOf(order wire.PeerOrder) (wire.Call, error) {
	items, _ := value.Items(order.Args)
	positional, keywords := yaml.Keywords(items)
	for i, arg := range positional {
		if word, plain := arg.(string); plain {
			positional[i] = yaml.Argument(word)
		}
	}
	if _, hidden := yaml.Keywords(positional); hidden.Len() > 0 { // Salt's minion would read these once more
		return wire.Call{}, errors.New("a positional argument is a keyword in quotes; pass it under its parameter's name")
	}
	for _, name := range keywords.Keys() {
		text, plain := name.(string)
		if !plain {
			return wire.Call{}, fmt.Errorf("the argument %s is not a name", value.Show(name))
		}
		if strings.HasPrefix(text, "__pub_") { // these describe the job, and are the master's to set
			keywords.Delete(name)
		}
	}
	wire.Item{Grains: value.NewDict("arg", value.NewList(positional...), "kwarg", keywords)}.Distrust()
	return wire.CallOf(order.Fun, fn.Args{Positional: positional, Keywords: keywords}), nil
}

// asEventText marks a call's arguments. The names of its keywords are the permission list's to limit.
func asEventText(call wire.Call) wire.Call {
	given := call.Arguments()
	marked := fn.Args{Keywords: value.NewDict()}
	for _, arg := range given.Positional {
		marked.Positional = append(marked.Positional, value.MarkAll(arg, value.Event))
	}
	for name, v := range given.Keywords.All() {
		marked.Keywords.Set(name, value.MarkAll(v, value.Event))
	}
	return wire.CallOf(call.Fun, marked)
}
