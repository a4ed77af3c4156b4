package saltdriver

import (
	"context"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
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

// Power implements driver.Driver. If the provider has unusual words for its states, the driver's return has to do.
func (d *Driver) Power(ctx context.Context, id string, action driver.Power) error {
	node, err := d.node(ctx, id)
	if err != nil || reachedBy(node.State) == action {
		return err
	}
	if _, err := d.call(ctx, string(action), fn.Args{Positional: []any{node.Name}, Keywords: value.NewDict("call", "action")}); err != nil {
		return &driver.Unsure{Err: err}
	}
	if action == driver.Reboot || reachedBy(node.State) == "" {
		return nil
	}
	return d.await(ctx, id, func(n driver.Node) bool { return reachedBy(n.State) == action })
}
