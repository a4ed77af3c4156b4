package modules

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/sysstat"
)

func statusFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("status.time", "Return the local time.", statusTime, fn.ReadOnly),
		fn.New("status.uptime", "Return how long this machine has been running, and since when.", statusUptime, fn.ReadOnly),
		fn.New("status.loadavg", "Return the load averages.", statusLoad, fn.ReadOnly),
		fn.New("status.meminfo", "Return the kernel's memory figures.", statusMemory, fn.ReadOnly),
		fn.New("status.diskusage", "Return the total and the available bytes of file systems.", statusDisks, fn.ReadOnly),
		fn.New("disk.usage", "Return what df says of each file system.", diskUsage, fn.ReadOnly),
		fn.New("disk.percent", "Return how full each file system is, or one.", diskPercent, fn.ReadOnly),
	}
}

type statusTimeArgs struct {
	Format string `arg:"format" default:"%A, %d. %B %Y %I:%M%p" doc:"A format as strftime takes it."`
}

func statusTime(ctx context.Context, _ *runtime.Env, a statusTimeArgs) (any, error) {
	return jinja.Filter(ctx, "strftime", nil, a.Format)
}

func statusUptime(ctx context.Context, env *runtime.Env, _ none) (*value.Dict, error) {
	up, err := sysstat.Uptime()
	if err != nil {
		return nil, err
	}
	since, hours := time.Now().UTC().Add(-up), int64(up/time.Hour)
	result := value.NewDict(
		"seconds", int64(up/time.Second), "since_iso", since.Format("2006-01-02T15:04:05.000000"), "since_t", since.Unix(),
		"days", hours/24, "time", fmt.Sprintf("%d:%d", hours%24, up%time.Hour/time.Minute),
	)
	if logins, err := env.Must(ctx, runtime.Process{Argv: []string{"who"}}); err == nil {
		result.Set("users", int64(strings.Count(logins, "\n")))
	}
	return result, nil
}

func statusLoad(context.Context, *runtime.Env, none) (*value.Dict, error) {
	loads, err := sysstat.Load()
	return loads.ByName(), err
}

func statusMemory(context.Context, *runtime.Env, none) (*value.Dict, error) { return sysstat.Memory() }

type statusDisksArgs struct {
	Choices []any `arg:"*" doc:"Paths, or globs of types such as ext?. None means every file system."`
}

func statusDisks(_ context.Context, _ *runtime.Env, a statusDisksArgs) (*value.Dict, error) {
	usage := value.NewDict()
	measure := func(path any) {
		if space, err := sysstat.SpaceAt(value.Str(path)); err == nil {
			usage.Set(path, value.NewDict("available", int64(space.Available), "total", int64(space.Total)))
		} else if !safefile.Missing(err) {
			usage.Set(path, value.NewDict("available", nil, "total", nil))
		}
	}
	if len(a.Choices) == 0 {
		a.Choices = []any{"*"}
	}
	for _, choice := range a.Choices {
		if strings.HasPrefix(value.Str(choice), "/") {
			measure(choice)
			continue
		}
		mounts, err := sysstat.Mounts()
		if err != nil {
			return nil, err
		}
		for _, mount := range mounts {
			if glob.Match(value.Str(choice), mount.Type) {
				measure(mount.Point)
			}
		}
	}
	return usage, nil
}

type diskUsageArgs struct {
	Flags string `arg:"args" doc:"Letters for df: a for all file systems, l for the local ones, i for inodes."`
}

func diskUsage(ctx context.Context, env *runtime.Env, a diskUsageArgs) (*value.Dict, error) {
	if strings.Trim(a.Flags, "aliPk") != "" {
		return nil, fmt.Errorf("\"args\" is %q, want some of the letters a, l and i", a.Flags)
	}
	out, err := env.Exec(ctx, runtime.Process{Argv: []string{"df", "-Pk" + a.Flags}, Env: []string{"LC_ALL=C"}})
	if err != nil {
		return nil, err
	}
	// Both the device and the mount point may have spaces in them.
	row := regexp.MustCompile(`(?m)^(.+?) +(\d+) +(\d+) +(-?\d+) +(\d+%|-) +(/.*)$`)
	usage := value.NewDict()
	for _, m := range row.FindAllStringSubmatch(out.Stdout, -1) {
		usage.Set(m[6], value.NewDict("filesystem", m[1], "1K-blocks", m[2], "used", m[3], "available", m[4], "capacity", m[5]))
	}
	// One mount that cannot be read makes df fail, and spoils no other's row.
	if usage.Len() == 0 && out.Code != 0 {
		return nil, fmt.Errorf("df exited with %d: %s", out.Code, strings.TrimSpace(out.Stderr))
	}
	return usage, nil
}

type diskPercentArgs struct {
	Mount string `arg:"args" doc:"A mount point. A path that is none gives {}."`
}

func diskPercent(ctx context.Context, env *runtime.Env, a diskPercentArgs) (any, error) {
	usage, err := diskUsage(ctx, env, diskUsageArgs{})
	if usage.Has(a.Mount) {
		return usage.Dict(a.Mount).Get("capacity"), nil
	}
	shares := value.NewDict()
	for mount, row := range usage.All() {
		if a.Mount == "" {
			shares.Set(mount, row.(*value.Dict).Get("capacity"))
		}
	}
	return shares, err
}
