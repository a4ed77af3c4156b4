package modules

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/system"
)

func settingFunctions() []*runtime.Func {
	return []*runtime.Func{
		machineFunction("mount.active", "Return what is mounted, by mount point.", mountActive, fn.ReadOnly),
		machineFunction("mount.is_mounted", "Report whether something is mounted at a path.", func(_ system.Machine, _ context.Context, a MountPoint) (bool, error) {
			active, err := system.MountedAt(string(a.Name))
			return active != nil, err
		}, fn.ReadOnly),
		machineFunction("mount.fstab", "Return the entries of fstab, by mount point.", mountFstab, fn.ReadOnly),
		machineFunction("mount.mount", "Mount a file system.", func(m system.Machine, ctx context.Context, a MountArgs) (bool, error) {
			return true, a.Mount(ctx, m)
		}),
		machineFunction("mount.umount", "Unmount a file system.", func(m system.Machine, ctx context.Context, a MountPoint) (bool, error) {
			return true, m.Unmount(ctx, string(a.Name), a.User)
		}),
		machineFunction("mount.swaps", "Return the swap space that is in use.", func(m system.Machine, ctx context.Context, _ none) (any, error) {
			return m.Swaps(ctx)
		}, fn.ReadOnly),
		machineFunction("mount.swapon", "Use a device as swap space.", mountSwapon, fn.Repeatable),
		machineFunction("mount.swapoff", "Stop using a device as swap space. Return None if it was not in use.", mountSwapoff, fn.Repeatable),
		machineFunction("sysctl.get", "Return a kernel parameter.", func(m system.Machine, ctx context.Context, a sysctlName) (string, error) {
			return m.Sysctl(ctx, a.Name)
		}, fn.ReadOnly),
		machineFunction("sysctl.assign", "Set a kernel parameter until the next boot.", func(m system.Machine, ctx context.Context, a sysctlSetting) (any, error) {
			return value.NewDict(string(a.Name), string(a.Value)), m.SetSysctl(ctx, a.Name, a.Value)
		}, fn.Repeatable),
		machineFunction("sysctl.persist", "Set a kernel parameter, now and at boot.", func(m system.Machine, ctx context.Context, a SysctlArgs) (string, error) {
			apply, err := a.Plan(ctx, m)
			if apply == nil {
				return "Already set", err
			}
			return "Updated", apply(ctx)
		}, fn.Repeatable),
		machineFunction("timezone.get_zone", "Return the time zone.", func(system.Machine, context.Context, none) (string, error) {
			if zone := system.Zone(); zone != "" {
				return zone, nil
			}
			return "", errors.New("/etc/localtime is not a zone whose name is known")
		}, fn.ReadOnly),
		machineFunction("timezone.set_zone", "Set the time zone.", func(m system.Machine, ctx context.Context, a struct {
			Zone system.Word `arg:"timezone,required" doc:"A zone such as Europe/Paris."`
		}) (bool, error) {
			return true, m.SetZone(ctx, a.Zone)
		}, fn.Repeatable),
		machineFunction("alternatives.show_current", "Return the program that stands for a name, or False.", alternativesCurrent, fn.ReadOnly),
		alternativesCheck("alternatives.check_exists", "Report whether a program is one of a name's alternatives.", func(a system.Alternatives, path string) bool {
			_, ok := a.Priorities[path]
			return ok
		}),
		alternativesCheck("alternatives.check_installed", "Report whether a program stands for a name.", func(a system.Alternatives, path string) bool {
			return a.Current == path
		}),
		machineFunction("alternatives.set", "Choose the program that stands for a name.", func(m system.Machine, ctx context.Context, a AlternativeArgs) (string, error) {
			return "", m.UpdateAlternatives(ctx, "--set", a.Name, a.Path)
		}, fn.Repeatable),
	}
}

// MountPoint names a mount.
type MountPoint struct {
	Name system.Path    `arg:"name,required" doc:"Mount point."`
	User system.Account `arg:"user,keyword" doc:"User that mounts or unmounts it."`
}

// MountArgs describe a mount.
type MountArgs struct {
	MountPoint
	Device system.Operand `arg:"device,required" doc:"Device, tag such as UUID=..., or remote file system."`
	Mkmnt  bool           `arg:"mkmnt" doc:"Make the mount point if it is missing."`
	Fstype system.Word    `arg:"fstype" doc:"Type of the file system."`
	Opts   []system.Line  `arg:"opts" default:"defaults" doc:"Options, as a list or with commas."`
}

// Entry returns the mount as a line of fstab.
func (a MountArgs) Entry() system.Mount {
	e := system.Mount{Device: string(a.Device), Point: string(a.Name), Type: cmp.Or(string(a.Fstype), "auto")}
	for option := range strings.SplitSeq(cmp.Or(system.Join(a.Opts, ","), "defaults"), ",") {
		e.Options = append(e.Options, strings.TrimSpace(option))
	}
	return e
}

// Mount mounts it.
func (a MountArgs) Mount(ctx context.Context, m system.Machine) error {
	if a.Mkmnt && !system.Exists(a.Name) {
		if err := os.MkdirAll(string(a.Name), 0o755); err != nil {
			return err
		}
	}
	return m.Mount(ctx, a.Entry(), false, a.User)
}

func mountActive(_ system.Machine, _ context.Context, _ struct {
	_ fn.Lacks `arg:"extended"`
}) (any, error) {
	mounts, err := system.ActiveMounts()
	active := map[string]any{}
	for point, e := range mounts {
		active[point] = value.NewDict("device", e.Device, "alt_device", system.DevicePath(e.Device), "fstype", e.Type, "opts", e.Options)
	}
	return active, err
}

// FstabArgs name an fstab.
type FstabArgs struct {
	Config system.Path `arg:"config" default:"/etc/fstab" doc:"The fstab."`
}

func mountFstab(_ system.Machine, _ context.Context, a FstabArgs) (any, error) {
	t, err := system.ReadTable(a.Config)
	if err != nil {
		return nil, err
	}
	entries := value.NewDict()
	for _, e := range t.Mounts() {
		entries.Set(e.Point, e.Info())
	}
	return entries, nil
}

// SwapDevice names swap space.
type SwapDevice struct {
	Name system.Operand `arg:"name,required" doc:"Device or file."`
}

// Stats returns what mount.swaps has for the device, or nil.
func (a SwapDevice) Stats(ctx context.Context, m system.Machine) (*value.Dict, error) {
	swaps, err := m.Swaps(ctx)
	return swaps.Dict(system.DevicePath(string(a.Name))), err
}

type swaponArgs struct {
	SwapDevice
	Priority system.Word `arg:"priority" doc:"Its priority."`
}

func mountSwapon(m system.Machine, ctx context.Context, a swaponArgs) (any, error) {
	stats, err := a.Stats(ctx, m)
	if stats != nil || err != nil {
		return value.NewDict("stats", stats, "new", false), err
	}
	if err := m.Swap(ctx, a.Name, true, "--priority="+cmp.Or(string(a.Priority), "-1")); err != nil {
		return nil, err
	}
	stats, err = a.Stats(ctx, m)
	return value.NewDict("stats", stats, "new", true), err
}

func mountSwapoff(m system.Machine, ctx context.Context, a SwapDevice) (any, error) {
	if stats, err := a.Stats(ctx, m); stats == nil {
		return nil, err
	}
	return true, m.Swap(ctx, a.Name, false)
}

type sysctlName struct {
	Name system.Word `arg:"name,required" doc:"Kernel parameter."`
}

type sysctlSetting struct {
	sysctlName
	Value system.Line `arg:"value,required" doc:"Its value."`
}

// SysctlArgs describe a kernel parameter that lasts.
type SysctlArgs struct {
	sysctlSetting
	Config system.Path `arg:"config" doc:"File to keep it in. By default /etc/sysctl.d/99-salt.conf, or without systemd /etc/sysctl.conf."`
}

// Plan returns the function that sets it, or nil if it is set.
func (a SysctlArgs) Plan(ctx context.Context, m system.Machine) (func(context.Context) error, error) {
	now, err := m.Sysctl(ctx, a.Name)
	if err != nil {
		return nil, err
	}
	t, err := system.ReadTable(cmp.Or(a.Config, system.SysctlFile()))
	if err != nil || !t.PutSysctl(a.Name, a.Value) && system.SameWords(now, string(a.Value)) {
		return nil, err
	}
	return func(ctx context.Context) error {
		// A value that the kernel refuses is not kept for the next boot.
		if !system.SameWords(now, string(a.Value)) {
			if err := m.SetSysctl(ctx, a.Name, a.Value); err != nil {
				return err
			}
		}
		return system.EditTable(t.Path, func(t *system.Table) bool { return t.PutSysctl(a.Name, a.Value) })
	}, nil
}

// AlternativesName names a group of alternatives.
type AlternativesName struct {
	Name system.Word `arg:"name,required" doc:"Name that the programs stand for, such as editor."`
}

// AlternativeArgs name one of them.
type AlternativeArgs struct {
	AlternativesName
	Path system.Path `arg:"path,required" doc:"The program."`
}

func alternativesCurrent(m system.Machine, ctx context.Context, a AlternativesName) (any, error) {
	group, err := m.Alternatives(ctx, a.Name)
	if group.Current == "" {
		return false, err
	}
	return group.Current, err
}

func alternativesCheck(name, doc string, holds func(system.Alternatives, string) bool) *runtime.Func {
	return machineFunction(name, doc, func(m system.Machine, ctx context.Context, a AlternativeArgs) (bool, error) {
		group, err := m.Alternatives(ctx, a.Name)
		return holds(group, string(a.Path)), err
	}, fn.ReadOnly)
}
