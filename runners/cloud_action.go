package runners

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/runners/cloud"
	"github.com/natronhq/natron/runners/cloud/driver"
)

type cloudActionArgs struct {
	Func      string       `arg:"func,required" doc:"start, stop or reboot."`
	Map       fn.Text      `arg:"cloudmap" doc:"A map, if it has a slash or ends in .map, and else the machines' names."`
	Instances machineNames `arg:"instances" doc:"The machines' names."`
	Provider  string       `arg:"provider" doc:"The provider at which the names are meant."`
	Instance  machineNames `arg:"instance" doc:"The same as instances."`
	Opts      *value.Dict  `arg:"opts" doc:"May hold test."`
	Test      bool         `arg:"test,keyword" doc:"Only return the machines that are meant."`
}

// IsRepeatableCall reports whether a runner that cannot always be run again after a crash can be with these arguments.
func IsRepeatableCall(call wire.Call) bool {
	if call.Fun != "cloud.action" {
		return false
	}
	a, err := fn.Bind[cloudActionArgs](call.Arguments())
	return err == nil && driver.Power(a.Func) != driver.Reboot
}

func cloudAction(ctx context.Context, env *Env, a cloudActionArgs) (_ any, err error) {
	b := cloud.PowerBatch{Action: driver.Power(a.Func), Test: a.Test || value.Truth(a.Opts.Get("test"))}
	if !slices.Contains([]driver.Power{driver.Start, driver.Stop, driver.Reboot}, b.Action) {
		return nil, fmt.Errorf("Natron lacks the action %q; it has start, stop and reboot", a.Func)
	}
	for key := range a.Opts.All() {
		if value.Str(key) != "test" {
			return nil, fmt.Errorf("opts has %s, which an action does not read", value.Show(key))
		}
	}
	name := a.Map.String()
	b.FromMap = strings.Contains(name, "/") || strings.HasSuffix(name, ".map")
	if b.Orders, err = a.orders(ctx, env, b); err != nil {
		return nil, err
	}
	if b.Config, err = cloud.LoadOnMaster(ctx, env.Config.Dir, env.Host); err != nil {
		return nil, err
	}
	return cloudResult(env.Cloud.Power(ctx, b))
}

func (a cloudActionArgs) orders(ctx context.Context, env *Env, b cloud.PowerBatch) ([]cloud.Order, error) {
	given := slices.DeleteFunc([]bool{a.Map.String() != "", a.Instances != nil, a.Instance != nil}, func(is bool) bool { return !is })
	switch {
	case len(given) != 1:
		return nil, errors.New("it needs one of cloudmap, instances and instance")
	case b.FromMap && a.Provider != "":
		return nil, errors.New("a map names its own providers, and takes no provider")
	case b.FromMap && value.Marks(a.Map.V)&value.Event != 0:
		return nil, errors.New("cloudmap holds text of an event, which must not choose a map")
	case b.FromMap:
		return cloudMapArgs{Path: a.Map.String(), cloudOverrides: cloudOverrides{Test: b.Test}}.orders(ctx, env)
	}
	names := slices.Concat(a.Instances, a.Instance)
	if a.Map.String() != "" { // as in the example of Salt's manual: cloud.action start NAME
		if err := names.SetArg(value.Entry{Value: a.Map.V}); err != nil {
			return nil, fmt.Errorf("cloudmap: %w", err)
		}
	}
	orders := names.orders("")
	for i := range orders {
		if a.Provider != "" {
			orders[i].Layers = []*value.Dict{value.NewDict("provider", a.Provider)}
		}
	}
	return orders, nil
}
