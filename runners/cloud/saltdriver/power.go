package saltdriver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/runners/cloud/driver"
)

// reachedBy returns the action after which a machine has a state, or "" for a word that is not a usual one.
func reachedBy(state string) driver.Power {
	switch state = strings.ToLower(state); {
	case slices.Contains([]string{"running", "active", "started", "poweredon", "on"}, state):
		return driver.Start
	case slices.Contains([]string{"stopped", "off", "shutoff", "poweredoff", "halted", "offline"}, state):
		return driver.Stop
	}
	return ""
}

// act calls an action of the driver. A failure is unsure once the driver's function has started.
func (d *Driver) act(ctx context.Context, action, name string) error {
	var started bool
	scope := d.scope(value.NewDict(), &python.Table{Call: func(context.Context, string, fn.Args) (any, error) {
		started = true
		return nil, nil
	}})
	_, err := d.Python.CallCloudDriver(ctx, scope, d.Name, action, fn.Args{Positional: []any{name}, Keywords: value.NewDict("call", "action")})
	if err == nil {
		return nil
	}
	err = fmt.Errorf("Salt's driver %s: %w", d.Name, err)
	if started {
		return &driver.Unsure{Err: err}
	}
	return err
}

// Power implements driver.Driver. If the provider has unusual words for its states, the driver's return has to do.
func (d *Driver) Power(ctx context.Context, id string, action driver.Power) error {
	node, err := d.node(ctx, id)
	if err != nil || reachedBy(node.State) == action {
		return err
	}
	if err := d.act(ctx, string(action), node.Name); err != nil {
		return err
	}
	if action == driver.Reboot || reachedBy(node.State) == "" {
		return nil
	}
	return d.await(ctx, id, func(n driver.Node) bool { return reachedBy(n.State) == action })
}
