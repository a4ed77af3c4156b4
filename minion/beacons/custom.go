package beacons

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

const (
	// customPoll is how often, at most, a beacon looks whether a sync has brought, fixed or removed its module.
	customPoll = 2 * time.Second
	// closeTime is how long a custom beacon gets to tidy up.
	closeTime = 2 * time.Second
)

// custom is a beacon of a site's own _beacons, or of Salt's.
type custom struct{ *beacon }

func (c custom) has(ctx context.Context, functions Functions, name string) bool {
	return functions.HasCustom(ctx, "beacons", c.Module+"."+name)
}

// replaces reports whether a Python module is to run, given the fault of the built-in beacon. Salt's runs only if there
// is none built in, or if that lacks an option. Otherwise the error is why the built-in one cannot run.
func (c custom) replaces(ctx context.Context, functions Functions, fault error) (bool, error) {
	name := c.Module + ".beacon"
	switch {
	case functions.HasOverride(ctx, "beacons", name):
		return true, nil
	case errors.Is(fault, fn.ErrUnknown):
		if err := functions.CheckCustom(ctx, "beacons", name); err != nil {
			return false, fmt.Errorf("%w %w", fault, err)
		}
		return true, nil
	case errors.Is(fault, fn.ErrUnsupportedArg) && functions.HasCustom(ctx, "beacons", name):
		return true, nil
	}
	return false, fault
}

// call gives a function the beacon's own options, as a list of maps unless they were written as one map.
func (c custom) call(ctx context.Context, functions Functions, name string) (any, error) {
	var config any = c.Rest.Clone()
	if items, ok := value.Items(c.written); ok {
		list := value.NewList()
		for _, item := range items {
			if keys, _ := item.(*value.Dict); keys.Len() != 1 || c.Rest.Has(keys.Keys()[0]) {
				list.Items = append(list.Items, item)
			}
		}
		config = list
	}
	return functions.CallCustom(ctx, "beacons", c.Module+"."+name, fn.Call(config))
}

func (c custom) validate(ctx context.Context, functions Functions) error {
	if !c.has(ctx, functions, "validate") {
		return nil
	}
	verdict, err := c.call(ctx, functions, "validate")
	if pair, _ := value.Items(verdict); err == nil && (verdict == false || len(pair) == 2 && !value.Truth(pair[0])) {
		return fmt.Errorf("%s.validate refuses the configuration: %s", c.Module, value.Show(verdict))
	}
	return err
}

func (c custom) poll(ctx context.Context, functions Functions) (events []*value.Dict, err error) {
	result, err := c.call(ctx, functions, "beacon")
	items, isList := value.Items(result)
	for _, item := range items {
		if data, ok := item.(*value.Dict); ok {
			events = append(events, data.Clone())
		}
	}
	if err == nil && (len(events) < len(items) || !isList && value.Truth(result)) {
		err = fmt.Errorf("%s.beacon must return a list of maps", c.Module)
	}
	return events, err
}

func (c custom) finish(ctx context.Context, functions Functions) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTime)
	defer cancel()
	if c.has(ctx, functions, "close") {
		_, err := c.call(ctx, functions, "close")
		c.report(err)
	}
}
