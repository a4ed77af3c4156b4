package modules

import (
	"context"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/beacons"
	"github.com/natronhq/natron/minion/runtime"
)

func beaconFunctions() []*runtime.Func {
	return []*runtime.Func{
		onEntries("beacons", "list", "List the beacons.", beaconsList, fn.ReadOnly),
		fn.New("beacons.list_available", "List the kinds of beacon that are built in or synced.", beaconsAvailable, fn.ReadOnly),
		onEntries("beacons", "add", "Add a beacon, until the minion restarts or for good after beacons.save.", beaconsPut(false)),
		onEntries("beacons", "modify", "Replace a beacon's configuration.", beaconsPut(true)),
		onEntries("beacons", "delete", "Remove a beacon.", beaconsDelete),
		onEntries("beacons", "enable", "Let beacons run.", beaconsSwitch(true)),
		onEntries("beacons", "disable", "Stop all beacons.", beaconsSwitch(false)),
		onEntries("beacons", "enable_beacon", "Let one beacon run.", beaconSwitch(true)),
		onEntries("beacons", "disable_beacon", "Stop one beacon.", beaconSwitch(false)),
		onEntries("beacons", "save", "Keep the changes of beacons across restarts.", saveEntries),
		onEntries("beacons", "reset", "Drop the changes of beacons that are not saved.", revertEntries),
	}
}

type beaconsAvailableArgs struct {
	AsYAML bool       `arg:"return_yaml" default:"True" doc:"Return YAML text, and not data."`
	_      fn.Ignores `arg:"timeout"`
}

func beaconsAvailable(ctx context.Context, env *runtime.Env, a beaconsAvailableArgs) (any, error) {
	kinds := beacons.Kinds()
	for _, f := range env.Python.Functions(ctx, env.PythonScope(), "beacons") {
		if kind, ok := strings.CutSuffix(f.Name, ".beacon"); ok {
			kinds = append(kinds, kind)
		}
	}
	for _, f := range env.Python.SaltFunctions(ctx, env.PythonScope(), "beacons", nil) {
		if kind, ok := strings.CutSuffix(f.Name, ".beacon"); ok {
			kinds = append(kinds, kind)
		}
	}
	slices.Sort(kinds)
	return entryListing("beacons", value.Strings(slices.Compact(kinds)), a.AsYAML)
}

type beaconsListArgs struct {
	beaconsAvailableArgs
	Pillar bool `arg:"include_pillar" default:"True" doc:"List the beacons of pillar."`
	Own    bool `arg:"include_opts" default:"True" doc:"List those of the configuration, and those that were added."`
}

func beaconsList(_ context.Context, _ *runtime.Env, v entryView, a beaconsListArgs) (any, error) {
	entries := value.NewDict()
	if a.Own {
		entries = v.Entries(nil)
	}
	if a.Pillar {
		entries.Update(v.pillar.Dict("beacons"))
	}
	return entryListing("beacons", entries.DeepCopy(), a.AsYAML)
}

type beaconArgs struct {
	Name string `arg:"name,required" doc:"The beacon's name."`
	entryTestArgs
	_ fn.Ignores `arg:"timeout"`
}

type beaconPutArgs struct {
	beaconArgs
	Data any `arg:"beacon_data,required" doc:"The beacon's options, as a list of maps."`
}

func beaconsPut(replace bool) func(context.Context, *runtime.Env, entryView, beaconPutArgs) (any, error) {
	return func(ctx context.Context, env *runtime.Env, v entryView, a beaconPutArgs) (any, error) {
		before := v.entry(a.Name)
		switch {
		case before == nil && replace:
			return entryRefusal("There is no beacon %q.", a.Name), nil
		case before != nil && (!replace || value.Equal(before, a.Data)):
			return entryReport("The beacon %q is already configured.", a.Name), nil
		}
		if err := beacons.Check(ctx, env, a.Name, a.Data); err != nil {
			return entryRefusal("The beacon %q is not valid: %v", a.Name, err), nil
		}
		c := entryChange{name: a.Name, entry: a.Data, test: a.Test, what: "added", changes: value.NewDict(a.Name, "added")}
		if replace {
			c.what = "modified"
			c.changes = value.NewDict("diff", entryDiff(before, a.Data))
		}
		return v.change(c)
	}
}

func beaconsDelete(_ context.Context, _ *runtime.Env, v entryView, a beaconArgs) (any, error) {
	if v.entry(a.Name) == nil {
		return entryReport("There is no beacon %q.", a.Name), nil
	}
	return v.change(entryChange{name: a.Name, test: a.Test, what: "removed", changes: value.NewDict(a.Name, "removed")})
}

func beaconsSwitch(on bool) func(context.Context, *runtime.Env, entryView, entryTestArgs) (any, error) {
	return func(_ context.Context, _ *runtime.Env, v entryView, a entryTestArgs) (any, error) {
		return v.change(entryChange{name: "enabled", entry: on, test: a.Test, what: enabledWord(on)})
	}
}

func beaconSwitch(on bool) func(context.Context, *runtime.Env, entryView, beaconArgs) (any, error) {
	return func(_ context.Context, _ *runtime.Env, v entryView, a beaconArgs) (any, error) {
		keys, ok := value.Repack(v.entry(a.Name))
		if !ok {
			return entryRefusal("There is no beacon %q.", a.Name), nil
		}
		if (keys.Get("enabled") != false) == on {
			return entryReport("The beacon %q is already %s.", a.Name, enabledWord(on)), nil
		}
		entry := value.NewList()
		for _, e := range slices.DeleteFunc(slices.Clone(keys.Entries()), func(e value.Entry) bool { return e.Key == "enabled" }) {
			entry.Items = append(entry.Items, value.NewDict(e.Key, e.Value))
		}
		entry.Items = append(entry.Items, value.NewDict("enabled", on))
		return v.change(entryChange{name: a.Name, entry: entry, test: a.Test, what: enabledWord(on), changes: value.NewDict(a.Name, enabledWord(on))})
	}
}
