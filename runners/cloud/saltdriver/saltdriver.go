// Package saltdriver reaches a provider through a cloud driver of Salt's or of an extension, for the option salt_modules.
//
// Such a driver knows a machine by its name alone, and its create is one long call that cannot be resumed.
package saltdriver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/runners/cloud/driver"
)

const (
	// changeTimeout is how long the provider's list may take to show that a machine is destroyed, started or stopped.
	changeTimeout = 10 * time.Minute
	// maxPause is the longest pause between two looks at it.
	maxPause = 10 * time.Second
)

// Driver is one provider with a driver of Salt's.
type Driver struct {
	Python      *python.Runtime
	Alias, Name string
	// Defaults are the options of the file cloud, and Options are the provider's.
	Defaults, Options *value.Dict
}

// scope returns what the driver sees: __opts__ as Salt's loader of the cloud configuration leaves them.
func (d *Driver) scope(profiles *value.Dict, callbacks *python.Table) *python.Scope {
	provider, opts := d.Options.Clone(), wire.ConcealOptions(d.Defaults.Clone()).(*value.Dict)
	provider.Update(value.NewDict("provider", d.Alias+":"+d.Name, "profiles", profiles))
	opts.Update(value.NewDict("providers", value.NewDict(d.Alias, value.NewDict(d.Name, provider)), "profiles", profiles))
	data := map[string]*value.Dict{"opts": opts, "grains": value.NewDict(), "pillar": value.NewDict()}
	return &python.Scope{
		Globals: value.NewDict("__active_provider_name__", d.Alias+":"+d.Name),
		Data:    func(_ context.Context, name string) (*value.Dict, error) { return data[name], nil },
		Builtin: func(kind string) *python.Table { return map[string]*python.Table{"cloud": callbacks}[kind] },
	}
}

// call calls a function of the driver.
func (d *Driver) call(ctx context.Context, function string, args fn.Args) (any, error) {
	result, err := d.Python.CallCloudDriver(ctx, d.scope(value.NewDict(), nil), d.Name, function, args)
	if err != nil {
		return nil, fmt.Errorf("Salt's driver %s: %w", d.Name, err)
	}
	return result, nil
}

// table calls a function that returns things by their names, and marks what looks secret in each.
func (d *Driver) table(ctx context.Context, function string) (*value.Dict, error) {
	result, err := d.call(ctx, function, fn.Args{})
	if err != nil {
		return nil, err
	}
	table := value.NewDict()
	if entries, ok := result.(*value.Dict); ok {
		for name, entry := range entries.All() {
			table.Set(name, wire.ConcealOptions(entry))
		}
	} else if names, ok := value.Items(result); ok && (len(names) == 0 || strings.HasPrefix(function, "avail_")) {
		for _, name := range names {
			table.Set(value.Str(value.Mask(wire.ConcealOptions(name))), value.NewDict())
		}
	} else {
		return nil, fmt.Errorf("Salt's driver %s: %s returned a %s, want a map", d.Name, function, value.TypeName(result))
	}
	return table, nil
}

// Check accepts any options, since only the driver knows its own.
func (*Driver) Check(driver.Request) error { return nil }

// Find ignores the label, which such a driver cannot give to a machine.
func (d *Driver) Find(ctx context.Context, name, _ string) ([]driver.Node, error) {
	nodes, err := d.nodes(ctx)
	return slices.DeleteFunc(nodes, func(n driver.Node) bool { return n.Name != name }), err
}

// List implements driver.Driver.
func (d *Driver) List(ctx context.Context) ([]driver.Node, error) {
	nodes, err := d.nodes(ctx)
	if len(nodes) == 0 {
		return nil, err
	}
	full, err := d.table(ctx, "list_nodes_full")
	for _, node := range nodes {
		if err != nil { // the short list stands without the details
			node.Details.Set("details_error", err.Error())
		}
		for key, detail := range full.Dict(node.Name).All() {
			if !node.Details.Has(key) {
				node.Details.Set(key, detail)
			}
		}
	}
	return nodes, nil
}

// nodes lists the machines, without those that a provider goes on listing after their end. Google's
// TERMINATED is not among them: it means stopped.
func (d *Driver) nodes(ctx context.Context) (nodes []driver.Node, err error) {
	listed, err := d.table(ctx, "list_nodes")
	for key := range listed.All() {
		name, fields := value.Str(key), listed.Dict(key).Clone()
		if state := fields.Str("state"); !slices.Contains([]string{"terminated", "deleted", "DELETED"}, state) {
			nodes = append(nodes, driver.Node{
				ID: cmp.Or(fields.Str("id"), name), Name: name, Image: fields.Str("image"), Size: fields.Str("size"), State: state,
				PublicIPs: addresses(fields.Get("public_ips")), PrivateIPs: addresses(fields.Get("private_ips")),
				Ready: reachedBy(state) != driver.Stop, KnownByName: true, Details: fields,
			})
		}
	}
	return nodes, err
}

// addresses reads what drivers list as such: one, several, or maps such as {ipv4: ...} and {ip: ...}.
func addresses(listed any) (found []string) {
	if byKind, ok := listed.(*value.Dict); ok {
		listed = value.Tuple{byKind.Get("ip"), byKind.Get("address"), byKind.Get("ipv4"), byKind.Get("ipv6")}
	}
	if text, ok := value.String(listed); ok && text != "" {
		return []string{text}
	}
	items, _ := value.Items(listed)
	for _, item := range items {
		found = append(found, addresses(item)...)
	}
	return found
}

// errGone says that the provider lists no machine with an id.
var errGone = errors.New("the provider no longer lists the machine")

// node returns the machine that has an id. The driver's functions know it by its name.
func (d *Driver) node(ctx context.Context, id string) (driver.Node, error) {
	nodes, err := d.nodes(ctx)
	if i := slices.IndexFunc(nodes, func(n driver.Node) bool { return n.ID == id }); i >= 0 {
		return nodes[i], nil
	}
	return driver.Node{}, cmp.Or(err, errGone)
}

// await returns once a machine is listed as wanted. The list counts, since drivers report a failure in many ways.
func (d *Driver) await(ctx context.Context, id string, wanted func(driver.Node) bool) error {
	deadline := time.Now().Add(changeTimeout)
	for pause := time.Second / 2; ; pause = min(2*pause, maxPause) {
		node, err := d.node(ctx, id)
		if err != nil || wanted(node) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("after %s, Salt's driver %s still lists the machine as %q", changeTimeout, d.Name, node.State)
		}
		if err := clock.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// Destroy implements driver.Driver.
func (d *Driver) Destroy(ctx context.Context, id string) error {
	node, err := d.node(ctx, id)
	if err == nil {
		_, err = d.call(ctx, "destroy", fn.Args{Positional: []any{node.Name}})
	}
	if err == nil {
		err = d.await(ctx, id, func(driver.Node) bool { return false })
	}
	if errors.Is(err, errGone) {
		return nil
	}
	return err
}

// Catalog implements driver.Driver.
func (d *Driver) Catalog(ctx context.Context, what driver.Catalog) (*value.Dict, error) {
	return d.table(ctx, "avail_"+string(what))
}
