package saltdriver

import (
	"context"
	"fmt"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/host/slots"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/runners/cloud/driver"
)

// maxCreations is how many machines are created at a time. Each holds a Python process for minutes.
const maxCreations = 16

var creations = slots.NewPool(maxCreations)

// Create runs the driver's create to its end. The node that it returns has no id: Find tells that.
func (d *Driver) Create(ctx context.Context, r driver.Request, sending func() error) (driver.Node, error) {
	ctx, release, err := creations.Acquire(ctx)
	if err != nil {
		return driver.Node{}, err
	}
	defer release()
	machine := value.NewDict("profile", nil, "pub_key", nil, "priv_key", nil, "inline_script", nil, "os", "bootstrap-salt")
	machine.Update(r.Options)
	profiles := value.NewDict()
	if profile := machine.Str("profile"); profile != "" {
		profiles.Set(profile, machine)
	}
	var unsure bool
	answer := func(_ context.Context, name string, args fn.Args) (_ any, err error) {
		switch name {
		case "sending":
			err = sending()
			unsure = err == nil
		case "refused":
			unsure = false
		case "bootstrap":
			unsure = true
			login, _ := wire.ConcealOptions(args.Positional[0]).(*value.Dict)
			return login, r.HandOver(login)
		}
		return nil, err
	}
	scope := d.scope(profiles, &python.Table{Call: answer})
	if _, err = d.Python.CallCloudDriver(ctx, scope, d.Name, "create", fn.Args{Positional: []any{machine}}); err == nil {
		return driver.Node{Name: r.Name}, nil
	}
	err = fmt.Errorf("Salt's driver %s: %w", d.Name, err)
	if unsure {
		err = &driver.Unsure{Err: err}
	}
	return driver.Node{}, err
}
