package beacons

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/pyre"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/sysstat"
)

// percent is a threshold, written with or without its sign.
type percent float64

func (p *percent) SetArg(e value.Entry) error {
	number, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(value.Str(e.Value), "%")), 64)
	*p = percent(number)
	if err != nil || math.IsNaN(number) {
		return errors.New("want a percentage such as 90%")
	}
	return nil
}

func share(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return math.Round(1000*part/whole) / 10
}

type diskOptions struct {
	Mounts *value.Dict `arg:"**" doc:"Mount points, or regular expressions for them, each with the percentage from which it is reported."`
}

type diskUsage struct {
	with[diskOptions]
	patterns []*pyre.Regexp
	limits   []percent
}

func (d *diskUsage) check() error {
	for mount, written := range d.options.Mounts.All() {
		pattern, err := pyre.Compile(strings.TrimSuffix(value.Str(mount), "$")+"$", 0)
		limit, wrong := fn.Convert[percent](written)
		err = errors.Join(err, wrong)
		if err != nil {
			return fmt.Errorf("the mount %s: %w", value.Show(mount), err)
		}
		d.patterns = append(d.patterns, pattern)
		d.limits = append(d.limits, limit)
	}
	return nil
}

func (d *diskUsage) poll(context.Context, Functions) (events []*value.Dict, err error) {
	var mounts []string
	table, err := sysstat.Mounts()
	for _, mount := range table {
		mounts = append(mounts, mount.Point)
	}
	slices.Sort(mounts)
	for _, mount := range slices.Compact(mounts) {
		for i, pattern := range d.patterns {
			if matched, err := pattern.Matches(mount); err != nil {
				return events, err
			} else if !matched {
				continue
			}
			space, err := sysstat.SpaceAt(mount)
			if usage := share(float64(space.Used), float64(space.Used+space.Available)); err == nil && usage >= float64(d.limits[i]) {
				events = append(events, value.NewDict("diskusage", usage, "mount", mount))
			}
		}
	}
	return events, err
}

type memOptions struct {
	Percent percent `arg:"percent,required" doc:"Share of memory in use from which it is reported."`
}

type memUsage struct{ with[memOptions] }

func (m *memUsage) poll(context.Context, Functions) ([]*value.Dict, error) {
	info, err := sysstat.Memory()
	if err != nil {
		return nil, err
	}
	total, noTotal := strconv.ParseFloat(info.Dict("MemTotal").Str("value"), 64)
	available, err := strconv.ParseFloat(info.Dict("MemAvailable").Str("value"), 64)
	if noTotal != nil || err != nil {
		return nil, errors.New("/proc/meminfo lacks MemTotal or MemAvailable")
	}
	if usage := share(total-available, total); usage >= float64(m.options.Percent) {
		return []*value.Dict{value.NewDict("memusage", usage)}, nil
	}
	return nil, nil
}

type loadOptions struct {
	Averages      *value.Dict `arg:"averages,required" doc:"For any of 1m, 5m and 15m, the least and the most that is normal."`
	OnChangeOnly  bool        `arg:"onchangeonly" doc:"Report only when a bound is crossed."`
	EmitAtStartup bool        `arg:"emitatstartup" default:"True" doc:"With onchangeonly, report a load that is out of bounds at the start."`
}

var periods = []string{"1m", "5m", "15m"}

type load struct {
	with[loadOptions]
	bounds [3]*[2]float64
	// sides holds, for each period, whether the last load was below (-1), within (0) or above (1) its bounds.
	sides  [3]int
	looked bool
}

func (l *load) check() error {
	for period, written := range l.options.Averages.All() {
		i := slices.Index(periods, value.Str(period))
		pair, _ := value.Items(written)
		if i < 0 || len(pair) != 2 {
			return fmt.Errorf("averages has %s: %s, want 1m, 5m or 15m with a list of two numbers", value.Show(period), value.Show(written))
		}
		l.bounds[i] = new([2]float64)
		for side, bound := range pair {
			var err error
			if l.bounds[i][side], err = fn.Convert[float64](bound); err != nil {
				return fmt.Errorf("averages has %s: %w", value.Show(bound), err)
			}
		}
	}
	return nil
}

func (l *load) poll(context.Context, Functions) ([]*value.Dict, error) {
	loads, err := sysstat.Load()
	if err != nil || !l.shouldReport(loads) {
		return nil, err
	}
	return []*value.Dict{value.NewDict("1m", loads[0], "5m", loads[1], "15m", loads[2])}, nil
}

func (l *load) shouldReport(loads [3]float64) (shouldReport bool) {
	for i, bounds := range l.bounds {
		side := 0
		if bounds != nil && loads[i] < bounds[0] {
			side = -1
		} else if bounds != nil && loads[i] > bounds[1] {
			side = 1
		}
		crossed := side != l.sides[i] && (l.looked || l.options.EmitAtStartup)
		shouldReport, l.sides[i] = shouldReport || side != 0 && (crossed || !l.options.OnChangeOnly), side
	}
	l.looked = true
	return shouldReport
}

type statusOptions struct {
	Load   []string `arg:"loadavg" doc:"Which of 1-min, 5-min and 15-min to send, or all."`
	Memory []string `arg:"meminfo" doc:"Which of the kernel's memory figures to send, or all."`
	Time   []string `arg:"time" doc:"all sends the local time."`
	_      fn.Lacks `arg:"cpustats,vmstats,cpuinfo,diskstats,diskusage,netdev,netstats,nproc,procs,uptime,version,w"`
}

// status is a sign of life, with a few figures.
type status struct{ with[statusOptions] }

func (s *status) poll(context.Context, Functions) ([]*value.Dict, error) {
	loads, noLoad := sysstat.Load()
	memory, err := sysstat.Memory()
	o, data, now := s.options, value.NewDict(), time.Now()
	everything := o.Load == nil && o.Memory == nil && o.Time == nil
	add := func(key string, wanted []string, all *value.Dict) {
		if everything || slices.Contains(wanted, "all") {
			data.Set(key, all)
		} else if wanted != nil {
			data.Set(key, value.NewDict())
			for _, name := range wanted {
				data.Dict(key).Set(name, all.Get(name))
			}
		}
	}
	add("loadavg", o.Load, loads.ByName())
	add("meminfo", o.Memory, memory)
	if everything || o.Time != nil {
		data.Set("time", now.Format("Monday, 02. January 2006 03:04PM"))
	}
	return []*value.Dict{value.NewDict("tag", now.UTC().Format("2006-01-02T15:04:05.000000"), "data", data)}, errors.Join(noLoad, err)
}
