package states

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/system"
)

func mountStates() []*Func {
	return []*Func{
		systemState("mount.mounted", "Mount a file system, and keep it in fstab.", mountMounted),
		systemState("mount.unmounted", "Unmount a file system.", mountUnmounted),
		systemState("mount.swap", "Use a device as swap space, and keep it in fstab.", mountSwap),
	}
}

type mountedArgs struct {
	modules.MountArgs
	Dump    int  `arg:"dump" doc:"The fifth field of fstab."`
	PassNum int  `arg:"pass_num" doc:"The sixth field of fstab: when fsck checks it."`
	Persist bool `arg:"persist" default:"true" doc:"Keep it in fstab."`
	Now     bool `arg:"mount" default:"true" doc:"False only keeps it in fstab."`
	modules.FstabArgs
	MatchOn []string   `arg:"match_on" default:"auto" doc:"auto or name: an entry of fstab is known by its mount point."`
	_       fn.Ignores `arg:"device_name_regex,extra_mount_invisible_options,extra_mount_invisible_keys,extra_mount_ignore_fs_keys,extra_mount_translate_options,hidden_opts,bind_mount_copy_active_opts"`
}

// fstabStep adds the step that edits an fstab, if the edit returns Salt's word for a change.
func fstabStep(steps *systemSteps, t *system.Table, edit func(*system.Table) string) {
	if did := edit(t); did != "" {
		steps.add(func(context.Context) error {
			return system.EditTable(t.Path, func(t *system.Table) bool { return edit(t) != "" })
		}, "persist", did)
	}
}

func mountMounted(_ context.Context, env *Env, a mountedArgs) (Plan, error) {
	if on := strings.Join(a.MatchOn, ","); on != "auto" && on != "name" {
		return Plan{}, fmt.Errorf("Natron lacks match_on %s: it knows an entry by its mount point", on)
	}
	m, want := env.Machine(), a.Entry()
	want.Dump, want.Pass = a.Dump, a.PassNum
	if err := want.Check(); err != nil {
		return Plan{}, err
	}
	fstab, err := system.ReadTable(a.Config)
	if err != nil {
		return Plan{}, err
	}
	active, err := system.MountedAt(want.Point)
	var steps systemSteps
	mount := func(ctx context.Context) error { return a.Mount(ctx, m) }
	switch {
	case !a.Now:
	case active == nil:
		steps.add(mount, "mount", true)
	case want.IsOtherThan(*active):
		steps.add(func(ctx context.Context) error { return m.Unmount(ctx, want.Point, a.User) },
			"umount", fmt.Sprintf("Unmounted, because %s was mounted in the place of %s", active.Device, want.Device))
		steps.add(mount, "mount", true)
	default:
		unmet := want.Unmet(*active)
		// The kernel does not show every option, but fstab has those that were last asked for.
		if at := slices.IndexFunc(fstab.Mounts(), want.Replaces); at >= 0 && a.Persist && !want.Remote() {
			old := fstab.Mounts()[at].Options
			unmet = append(unmet, slices.DeleteFunc(slices.Clone(want.Options), func(o string) bool { return slices.Contains(old, o) })...)
		}
		if len(unmet) > 0 {
			steps.add(func(ctx context.Context) error { return m.Mount(ctx, want, true, a.User) },
				"umount", fmt.Sprintf("Remounted, because its options (%s) changed", strings.Join(system.Set(unmet), ",")))
		}
	}
	if a.Persist {
		fstabStep(&steps, fstab, func(t *system.Table) string { return t.PutMount(want) })
	}
	return steps.plan(systemSubject(env, "mount at"), "set up", "as it should be"), err
}

type unmountedArgs struct {
	modules.MountPoint
	Device  system.Operand `arg:"device" doc:"Leave any other device alone."`
	Persist bool           `arg:"persist" doc:"Take it out of fstab too."`
	modules.FstabArgs
}

func mountUnmounted(_ context.Context, env *Env, a unmountedArgs) (Plan, error) {
	fstab, err := system.ReadTable(a.Config)
	if err != nil {
		return Plan{}, err
	}
	named := func(e system.Mount) bool {
		return a.Device == "" || system.DevicePath(e.Device) == system.DevicePath(string(a.Device))
	}
	var steps systemSteps
	point := system.Mount{Point: string(a.Name)}
	bound := system.Mount{Point: point.Point, Device: string(a.Device), Options: []string{"bind"}}
	active, err := system.MountedAt(point.Point)
	if active != nil && (named(*active) || system.Exists(a.Device) && !bound.IsOtherThan(*active)) {
		steps.add(func(ctx context.Context) error { return env.Machine().Unmount(ctx, point.Point, a.User) }, "umount", true)
	}
	fstabStep(&steps, fstab, func(t *system.Table) string {
		if a.Persist && t.DropMounts(func(e system.Mount) bool { return point.Replaces(e) && named(e) }) {
			return "purged"
		}
		return ""
	})
	return steps.plan(systemSubject(env, "mount at"), "removed", "absent"), err
}

type swapArgs struct {
	modules.SwapDevice
	Persist bool `arg:"persist" default:"true" doc:"Keep it in fstab."`
	modules.FstabArgs
}

func mountSwap(ctx context.Context, env *Env, a swapArgs) (Plan, error) {
	want := system.Mount{Device: string(a.Name), Point: "none", Type: "swap", Options: []string{"defaults"}}
	if err := want.Check(); err != nil {
		return Plan{}, err
	}
	fstab, err := system.ReadTable(a.Config)
	if err != nil {
		return Plan{}, err
	}
	var steps systemSteps
	stats, err := a.Stats(ctx, env.Machine())
	if stats == nil {
		steps.add(func(ctx context.Context) error { return env.Machine().Swap(ctx, a.Name, true) }, "swap", true)
	}
	fstabStep(&steps, fstab, func(t *system.Table) string {
		if !a.Persist || slices.ContainsFunc(t.Mounts(), want.Replaces) {
			return ""
		}
		return t.PutMount(want)
	})
	return steps.plan(systemSubject(env, "swap space"), "set up", "in use"), err
}
