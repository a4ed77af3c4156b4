package digitalocean

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/digitalocean/godo"

	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/runners/cloud/driver"
)

// powerTime is how long a droplet gets to start, stop or reboot.
const powerTime = 10 * time.Minute

// Power implements driver.Driver. Stop asks the system to shut down, and never cuts the power.
func (d *Driver) Power(ctx context.Context, id string, action driver.Power) error {
	number, err := strconv.Atoi(id)
	if err != nil {
		return err
	}
	switch action {
	case driver.Start:
		return d.reach(ctx, number, "active", d.api.DropletActions.PowerOn)
	case driver.Stop:
		return d.reach(ctx, number, "off", d.api.DropletActions.Shutdown)
	}
	return d.reboot(ctx, number)
}

// poll calls look, with growing pauses, until it is done or fails for good.
func (d *Driver) poll(ctx context.Context, late string, look func() (done bool, err error)) error {
	deadline := time.Now().Add(powerTime)
	for pause := d.retryWait; ; pause = min(2*pause, maxPause) {
		done := false
		err := d.retry(ctx, transient, func() (err error) {
			done, err = look()
			return err
		})
		if err != nil || done {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%s after %s", late, powerTime)
		}
		if err := clock.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// reach asks for an action, unless the droplet has the wanted status, and waits for that status.
func (d *Driver) reach(ctx context.Context, id int, want string, ask func(context.Context, int) (*godo.Action, *godo.Response, error)) error {
	accepted := false
	return d.poll(ctx, fmt.Sprintf("the droplet %d is not %s", id, want), func() (bool, error) {
		droplet, _, err := d.api.Droplets.Get(ctx, id)
		if err != nil || droplet == nil {
			return false, err
		}
		if accepted || droplet.Status == want {
			return droplet.Status == want, nil
		}
		_, _, err = ask(ctx, id)
		accepted = err == nil
		if status(err) == http.StatusUnprocessableEntity { // another action is under way
			return false, nil
		}
		return false, err
	})
}

// reboot repeats only a 429, since that says that nothing was done.
func (d *Driver) reboot(ctx context.Context, id int) error {
	var action *godo.Action
	err := d.retry(ctx, throttled, func() (err error) {
		action, _, err = d.api.DropletActions.Reboot(ctx, id)
		return err
	})
	switch {
	case err != nil && !undecided(err):
		return err
	case err != nil:
		return &driver.Unsure{Err: err}
	case action == nil:
		return &driver.Unsure{Err: errors.New("DigitalOcean's answer names no action")}
	}
	err = d.poll(ctx, "the reboot is still under way", func() (bool, error) {
		now, _, err := d.api.DropletActions.Get(ctx, id, action.ID)
		if now != nil {
			action = now
		}
		return action.Status != godo.ActionInProgress, err
	})
	switch {
	case err != nil:
		return &driver.Unsure{Err: err}
	case action.Status != godo.ActionCompleted:
		return fmt.Errorf("DigitalOcean says that the reboot has %s", action.Status)
	}
	return nil
}
