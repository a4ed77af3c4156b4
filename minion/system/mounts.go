package system

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// Mount is a line of fstab, or a file system that is mounted.
type Mount struct {
	Device, Point, Type string
	Options             []string
	Dump, Pass          int
}

// The fields of the kernel's tables and of fstab have white space and backslashes in octal.
func escapeField(s string) string {
	return strings.NewReplacer(" ", `\040`, "\t", `\011`, `\`, `\134`).Replace(s)
}

func unescapeFields(line string) []string {
	fields := strings.Fields(line)
	for i, field := range fields {
		if strings.Contains(field, `\`) {
			fields[i] = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace(field)
		}
	}
	return fields
}

func parseFstab(line string) (Mount, bool) {
	f := unescapeFields(line)
	if len(f) < 3 || f[0][0] == '#' {
		return Mount{}, false
	}
	f = append(f, "", "", "")
	return Mount{f[0], f[1], f[2], strings.Split(cmp.Or(f[3], "defaults"), ","), max(0, number(f[4])), max(0, number(f[5]))}, true
}

// Check refuses an entry that fstab cannot hold.
func (e Mount) Check() error {
	if e.Device == "" || e.Device[0] == '#' || e.Point == "" || e.Type == "" {
		return errors.New("a mount needs a device, a mount point and a type")
	}
	return nil
}

func (e Mount) String() string {
	return escapeField(e.Device) + "\t\t" + escapeField(e.Point) + "\t" + e.Type + "\t" + escapeField(strings.Join(e.Options, ",")) +
		"\t" + strconv.Itoa(e.Dump) + " " + strconv.Itoa(e.Pass)
}

// Info returns the entry as Salt's mount.fstab does.
func (e Mount) Info() *value.Dict {
	return value.NewDict("device", e.Device, "fstype", e.Type, "opts", e.Options, "dump", strconv.Itoa(e.Dump), "pass", strconv.Itoa(e.Pass))
}

// Mounts returns the entries of an fstab.
func (t *Table) Mounts() []Mount {
	var mounts []Mount
	for _, line := range t.Lines {
		if e, ok := parseFstab(line); ok {
			mounts = append(mounts, e)
		}
	}
	return mounts
}

// Replaces reports whether two entries are for one mount point, or for one swap device.
func (e Mount) Replaces(o Mount) bool {
	if e.Type == "swap" || o.Type == "swap" {
		return e.Type == o.Type && DevicePath(e.Device) == DevicePath(o.Device)
	}
	return filepath.Clean(e.Point) == filepath.Clean(o.Point)
}

func mountLine(holds func(Mount) bool) func(string) bool {
	return func(line string) bool {
		e, ok := parseFstab(line)
		return ok && holds(e)
	}
}

// PutMount sets an entry of an fstab, and returns "new", "update" or "".
func (t *Table) PutMount(e Mount) string {
	return t.put(e.String(), mountLine(e.Replaces), mountLine(func(o Mount) bool {
		return o.Device == e.Device && o.Type == e.Type && o.Dump == e.Dump && o.Pass == e.Pass && slices.Equal(Set(o.Options), Set(e.Options))
	}))
}

// DropMounts removes entries from an fstab, and reports whether there were any.
func (t *Table) DropMounts(matches func(Mount) bool) bool { return t.drop(mountLine(matches)) }

// ActiveMounts returns what is mounted, by mount point. Of several at one point it has the topmost.
func ActiveMounts() (map[string]Mount, error) {
	data, err := os.ReadFile("/proc/self/mountinfo")
	mounts := map[string]Mount{}
	for _, line := range splitLines(string(data)) {
		f := unescapeFields(line)
		if at := slices.Index(f, "-"); at > 5 && len(f) > at+2 {
			options := strings.Split(f[5], ",")
			mounts[f[4]] = Mount{Device: f[at+2], Point: f[4], Type: f[at+1], Options: append(options, strings.Split(f[len(f)-1], ",")[1:]...)}
		}
	}
	return mounts, err
}

// MountedAt returns what is mounted at a path, or nil.
func MountedAt(point string) (*Mount, error) {
	mounts, err := ActiveMounts()
	if e, ok := mounts[resolved(point)]; ok {
		return &e, nil
	}
	return nil, err
}

// DevicePath returns the file that a device's name, link or tag such as UUID= stands for.
func DevicePath(device string) string {
	if tag, v, ok := strings.Cut(device, "="); ok && !filepath.IsAbs(device) {
		device = "/dev/disk/by-" + strings.ToLower(tag) + "/" + strings.Trim(v, `"`)
	}
	if !filepath.IsAbs(device) {
		return device
	}
	return resolved(device)
}

// Binds reports whether the entry is a bind mount.
func (e Mount) Binds() bool {
	return slices.Contains(e.Options, "bind") || slices.Contains(e.Options, "rbind")
}

// Remote reports whether the entry is on another machine.
func (e Mount) Remote() bool { return strings.HasPrefix(e.Type, "nfs") || e.Type == "cifs" }

// IsOtherThan reports whether what is mounted is certainly not the entry's device.
func (e Mount) IsOtherThan(active Mount) bool {
	if e.Remote() {
		return strings.TrimRight(e.Device, "/") != strings.TrimRight(active.Device, "/")
	}
	want, err := os.Stat(DevicePath(e.Device))
	if e.Binds() {
		have, failure := os.Stat(e.Point)
		return err == nil && failure == nil && !os.SameFile(want, have)
	}
	have, failure := os.Stat(DevicePath(active.Device))
	return err == nil && failure == nil && want.Mode()&have.Mode()&os.ModeDevice != 0 && DevicePath(e.Device) != DevicePath(active.Device)
}

// sizeOption returns the kibibytes of size=, rounded up to pages, or 0 if they cannot be told.
func sizeOption(option string) int {
	digits, unit := span(strings.TrimPrefix(option, "size="), isDigit)
	scale := map[string]int{"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}[strings.ToLower(unit)]
	page := os.Getpagesize()
	return (max(0, number(digits))*scale + page - 1) / page * page >> 10
}

// Unmet returns those of the entry's options that a mount is seen to lack. The kernel shows few others as they were given.
func (e Mount) Unmet(active Mount) []string {
	return slices.DeleteFunc(slices.Clone(e.Options), func(option string) bool {
		switch option {
		case "ro", "rw", "nosuid", "nodev", "noexec", "noatime", "nodiratime":
			return slices.Contains(active.Options, option)
		case "suid", "dev", "exec":
			return !slices.Contains(active.Options, "no"+option)
		}
		size := sizeOption(option)
		return e.Type != "tmpfs" || size == 0 || !strings.HasPrefix(option, "size=") || slices.Contains(active.Options, "size="+strconv.Itoa(size)+"k")
	})
}

// Mount mounts a file system, or with remount changes its options.
func (m Machine) Mount(ctx context.Context, e Mount, remount bool, user Account) error {
	options := strings.Join(argv(when(remount, "remount"), e.Options), ",")
	c := command("mount", when(options != "", "-o", options), when(e.Type != "", "-t", e.Type), "--", e.Device, e.Point)
	c.User = string(user)
	_, err := m.output(ctx, c)
	return err
}

// Unmount unmounts what is at a path.
func (m Machine) Unmount(ctx context.Context, point string, user Account) error {
	c := command("umount", "--", point)
	c.User = string(user)
	_, err := m.output(ctx, c)
	return err
}

// Swaps returns the swap space in use as Salt's mount.swaps does.
func (m Machine) Swaps(ctx context.Context) (*value.Dict, error) {
	out, err := m.output(ctx, command("swapon", "--show=NAME,TYPE,SIZE,USED,PRIO", "--noheadings", "--raw", "--bytes"))
	swaps := value.NewDict()
	for _, line := range splitLines(out) {
		if f := strings.Fields(line); len(f) == 5 {
			size, used := strconv.Itoa(number(f[2])>>10), strconv.Itoa(number(f[3])>>10)
			swaps.Set(strings.ReplaceAll(f[0], `\x20`, " "), value.NewDict("type", f[1], "size", size, "used", used, "priority", f[4]))
		}
	}
	return swaps, err
}

// Swap starts or stops the use of a device as swap space.
func (m Machine) Swap(ctx context.Context, device Operand, on bool, options ...string) error {
	return m.run(ctx, when(on, "swapon"), when(!on, "swapoff"), options, "--", device)
}
