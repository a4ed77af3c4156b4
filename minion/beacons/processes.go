package beacons

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

type processOptions struct {
	Processes *value.Dict `arg:"processes,required" doc:"Names of programs, each with what is to be reported: running or stopped."`
}

type processes struct{ with[processOptions] }

func (p *processes) poll(context.Context, Functions) (events []*value.Dict, err error) {
	running, err := processNames()
	if err != nil {
		return nil, err
	}
	for name, wanted := range p.options.Processes.All() {
		switch runs, state := running[value.Str(name)], value.Str(wanted); {
		case runs && state == "running":
			events = append(events, value.NewDict(name, "Running"))
		case !runs && state == "stopped":
			events = append(events, value.NewDict(name, "Stopped"))
		case !runs && state != "running":
			events = append(events, value.NewDict(name, false))
		}
	}
	return events, nil
}

func processNames() (map[string]bool, error) {
	const cut = 15 // the kernel keeps so many bytes of a name
	entries, err := os.ReadDir("/proc")
	names := map[string]bool{}
	for _, entry := range entries {
		if first := entry.Name()[0]; first < '0' || first > '9' {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat") // the process may have ended
		_, rest, _ := strings.Cut(string(stat), "(")
		end := strings.LastIndex(rest, ") ")
		if end < 0 || strings.HasPrefix(rest[end:], ") Z") {
			continue
		}
		names[rest[:end]] = true
		if end == cut {
			line, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline")
			if program, _, _ := strings.Cut(string(line), "\x00"); strings.HasPrefix(filepath.Base(program), rest[:end]) {
				names[filepath.Base(program)] = true
			}
		}
	}
	return names, err
}

type servicesOptions struct {
	Services *value.Dict `arg:"services,required" doc:"Names of services, each with its options."`
}

type serviceOptions struct {
	OnChangeOnly  bool          `arg:"onchangeonly" doc:"Report only when the service starts or stops."`
	EmitAtStartup bool          `arg:"emitatstartup" default:"True" doc:"With onchangeonly, also report the first state that is seen."`
	Delay         time.Duration `arg:"delay" doc:"With onchangeonly, how long a state must last to be reported."`
	PidFile       string        `arg:"uncleanshutdown" doc:"A file that is left behind only by an unclean stop."`
	_             fn.Ignores    `arg:"oncleanshutdown"`
}

type services struct {
	with[servicesOptions]
	each []*service
}

type service struct {
	serviceOptions
	name    string
	running any
	// changed is when a state that is yet to be reported was first seen.
	changed time.Time
}

func (s *services) check() error {
	for name, written := range s.options.Services.All() {
		keys, ok := value.Repack(written)
		if !ok && written != nil {
			return fmt.Errorf("the service %s has %s, want a map of options", value.Show(name), value.Show(written))
		}
		options, err := fn.Bind[serviceOptions](fn.Args{Keywords: keys})
		if err != nil {
			return fmt.Errorf("the service %s: %w", value.Show(name), err)
		}
		s.each = append(s.each, &service{serviceOptions: options, name: value.Str(name)})
	}
	return nil
}

func (s *services) poll(ctx context.Context, functions Functions) (events []*value.Dict, failures error) {
	for _, service := range s.each {
		running, err := fn.Tolerate(functions.Call(ctx, "service.status", fn.Call(service.name)))
		failures = errors.Join(failures, err)
		if err != nil || !service.shouldReport(running) {
			continue
		}
		state := value.NewDict("running", running)
		if service.PidFile != "" && !value.Truth(running) {
			_, err := os.Stat(service.PidFile)
			state.Set("uncleanshutdown", err == nil)
		}
		events = append(events, value.NewDict(service.name, state, "service_name", service.name, "tag", service.name))
	}
	return events, failures
}

func (s *service) shouldReport(running any) bool {
	if !s.OnChangeOnly {
		return true
	}
	if !value.Equal(s.running, running) && (s.running != nil || s.EmitAtStartup) {
		s.changed = time.Now()
	}
	s.running = running
	if s.changed.IsZero() || time.Since(s.changed) < s.Delay {
		return false
	}
	s.changed = time.Time{}
	return true
}
