package modules

import (
	"context"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/beacons"
)

var beaconFunctions = []*Func{
	onRoster("beacons", "list", "List the beacons.", beaconsList, fn.ReadOnly),
	fn.New("beacons.list_available", "List the kinds of beacon that are built in or synced.", beaconsAvailable, fn.ReadOnly),
	onRoster("beacons", "add", "Add a beacon, until the minion restarts or for good after beacons.save.", beaconsPut(false)),
	onRoster("beacons", "modify", "Replace a beacon's configuration.", beaconsPut(true)),
	onRoster("beacons", "delete", "Remove a beacon.", beaconsDelete),
	onRoster("beacons", "enable", "Let beacons run.", beaconsSwitch(true)),
	onRoster("beacons", "disable", "Stop all beacons.", beaconsSwitch(false)),
	onRoster("beacons", "enable_beacon", "Let one beacon run.", beaconSwitch(true)),
	onRoster("beacons", "disable_beacon", "Stop one beacon.", beaconSwitch(false)),
	onRoster("beacons", "save", "Keep the changes of beacons across restarts.", saveRoster),
	onRoster("beacons", "reset", "Drop the changes of beacons that are not saved.", revertRoster),
}

type beaconsAvailableArgs struct {
	AsYAML bool       `arg:"return_yaml" default:"True" doc:"Return YAML text, and not data."`
	_      fn.Ignores `arg:"timeout"`
}

func beaconsAvailable(ctx context.Context, env *Env, a beaconsAvailableArgs) (any, error) {
	kinds := beacons.Kinds()
	for _, f := range env.Python.Functions(ctx, env.PythonScope(), "beacons") {
		if kind, ok := strings.CutSuffix(f.Name, ".beacon"); ok {
			kinds = append(kinds, kind)
		}
	}
	slices.Sort(kinds)
	return rosterListing("beacons", value.Strings(slices.Compact(kinds)), a.AsYAML)
}

type beaconsListArgs struct {
	beaconsAvailableArgs
	Pillar bool `arg:"include_pillar" default:"True" doc:"List the beacons of pillar."`
	Own    bool `arg:"include_opts" default:"True" doc:"List those of the configuration, and those that were added."`
}

func beaconsList(_ context.Context, _ *Env, v rosterView, a beaconsListArgs) (any, error) {
	entries := value.NewDict()
	if a.Own {
		entries = v.Entries(nil)
	}
	if a.Pillar {
		entries.Update(v.pillar.Dict("beacons"))
	}
	return rosterListing("beacons", entries.DeepCopy(), a.AsYAML)
}

type beaconArgs struct {
	Name string `arg:"name,required" doc:"The beacon's name."`
	rosterTestArgs
	_ fn.Ignores `arg:"timeout"`
}

type beaconPutArgs struct {
	beaconArgs
	Data any `arg:"beacon_data,required" doc:"The beacon's options, as a list of maps."`
}

func beaconsPut(replace bool) func(context.Context, *Env, rosterView, beaconPutArgs) (any, error) {
	return func(ctx context.Context, env *Env, v rosterView, a beaconPutArgs) (any, error) {
		before := v.entry(a.Name)
		switch {
		case before == nil && replace:
			return rosterRefusal("There is no beacon %q.", a.Name), nil
		case before != nil && (!replace || value.Equal(before, a.Data)):
			return rosterReport("The beacon %q is already configured.", a.Name), nil
		}
		if err := beacons.Check(ctx, env, a.Name, a.Data); err != nil {
			return rosterRefusal("The beacon %q is not valid: %v", a.Name, err), nil
		}
		c := rosterChange{name: a.Name, entry: a.Data, test: a.Test, what: "added", changes: value.NewDict(a.Name, "added")}
		if replace {
			c.what, c.changes = "modified", value.NewDict("diff", rosterDiff(before, a.Data))
		}
		return v.change(c)
	}
}

func beaconsDelete(_ context.Context, _ *Env, v rosterView, a beaconArgs) (any, error) {
	if v.entry(a.Name) == nil {
		return rosterReport("There is no beacon %q.", a.Name), nil
	}
	return v.change(rosterChange{name: a.Name, test: a.Test, what: "removed", changes: value.NewDict(a.Name, "removed")})
}

func beaconsSwitch(on bool) func(context.Context, *Env, rosterView, rosterTestArgs) (any, error) {
	return func(_ context.Context, _ *Env, v rosterView, a rosterTestArgs) (any, error) {
		return v.change(rosterChange{name: "enabled", entry: on, test: a.Test, what: enabledWord(on)})
	}
}

func beaconSwitch(on bool) func(context.Context, *Env, rosterView, beaconArgs) (any, error) {
	return func(_ context.Context, _ *Env, v rosterView, a beaconArgs) (any, error) {
		keys, ok := value.Repack(v.entry(a.Name))
		if !ok {
			return rosterRefusal("There is no beacon %q.", a.Name), nil
		}
		if (keys.Get("enabled") != false) == on {
			return rosterReport("The beacon %q is already %s.", a.Name, enabledWord(on)), nil
		}
		entry := value.NewList()
		for _, e := range slices.DeleteFunc(slices.Clone(keys.Entries()), func(e value.Entry) bool { return e.Key == "enabled" }) {
			entry.Items = append(entry.Items, value.NewDict(e.Key, e.Value))
		}
		entry.Items = append(entry.Items, value.NewDict("enabled", on))
		return v.change(rosterChange{name: a.Name, entry: entry, test: a.Test, what: enabledWord(on), changes: value.NewDict(a.Name, enabledWord(on))})
	}
}
