package states

import (
	"context"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/modules"
)

func hostStates() []*Func {
	return []*Func{
		New("host.present", "Give a name addresses in the hosts file.", hostPresent, fn.Repeatable),
		New("host.absent", "Take a name from addresses in the hosts file.", hostAbsent, fn.Repeatable),
		New("host.only", "Give an address in the hosts file these names alone.", hostOnly, fn.Repeatable),
	}
}

func planHosts(ctx context.Context, env *Env, change func(h *modules.Hosts, changes *value.Dict) error) (Plan, error) {
	var changes *value.Dict
	edit, err := modules.EditHosts(ctx, env.Env, func(h *modules.Hosts) error {
		changes = value.NewDict()
		return change(h, changes)
	})
	if err != nil {
		return Plan{}, err
	}
	return editPlan{FileEdit: edit, changes: func() *value.Dict { return changes }}.plan(ctx, env)
}

type hostPairArgs struct {
	Name string   `arg:"name,required" doc:"The host's name."`
	IP   []string `arg:"ip,required" doc:"One address or several."`
}

func hostPresent(ctx context.Context, env *Env, a struct {
	hostPairArgs
	Comment string `arg:"comment" doc:"Comment for the lines."`
	Clean   bool   `arg:"clean" doc:"Take the name from every other address."`
}) (Plan, error) {
	return planHosts(ctx, env, func(h *modules.Hosts, changes *value.Dict) error {
		note := func(what, ip, text string) {
			value.Merge(changes, value.NewDict(what, value.NewDict(ip, []string{text})), true)
		}
		for _, ip := range a.IP {
			had := len(h.Names(ip))
			if err := h.Add(ip, a.Name); err != nil {
				return err
			} else if len(h.Names(ip)) > had {
				note("added", ip, a.Name)
			}
			if a.Comment == "" {
				continue
			}
			if changed, err := h.Comment(ip, a.Comment); err != nil {
				return err
			} else if changed {
				note("comment_added", ip, a.Comment)
			}
		}
		for _, ip := range h.Addresses(a.Name) {
			if a.Clean && !slices.Contains(a.IP, ip) {
				h.Remove(ip, a.Name)
				note("removed", ip, a.Name)
			}
		}
		return nil
	})
}

func hostAbsent(ctx context.Context, env *Env, a hostPairArgs) (Plan, error) {
	return planHosts(ctx, env, func(h *modules.Hosts, changes *value.Dict) error {
		for _, ip := range a.IP {
			h.Remove(ip, a.Name)
		}
		changes.Set("host", a.Name)
		return nil
	})
}

func hostOnly(ctx context.Context, env *Env, a struct {
	IP    string   `arg:"name,required" doc:"The address."`
	Names []string `arg:"hostnames,required" doc:"Its names. None at all removes it."`
}) (Plan, error) {
	return planHosts(ctx, env, func(h *modules.Hosts, changes *value.Dict) error {
		changes.Set(a.IP, value.NewDict("old", strings.Join(h.Names(a.IP), " "), "new", strings.Join(a.Names, " ")))
		return h.Set(a.IP, a.Names...)
	})
}
