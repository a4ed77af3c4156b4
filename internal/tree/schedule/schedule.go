// Package schedule reads Salt's schedules and says when each job is due. It does no I/O and reads no clock, so the
// master and the minion can each keep a job's place in their own way.
package schedule

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// Entry is one job of a schedule as it is written.
type Entry struct {
	Function     string      `arg:"function,required" doc:"The function to run: on a master, a runner."`
	Args         []any       `arg:"args" doc:"Its positional arguments."`
	Kwargs       *value.Dict `arg:"kwargs" doc:"Its keyword arguments."`
	Seconds      float64     `arg:"seconds" doc:"Seconds between runs. It adds to minutes, hours and days."`
	Minutes      float64     `arg:"minutes" doc:"Minutes between runs."`
	Hours        float64     `arg:"hours" doc:"Hours between runs."`
	Days         float64     `arg:"days" doc:"Days between runs."`
	Cron         string      `arg:"cron" doc:"The five fields of a crontab line, in local time."`
	When         []string    `arg:"when" doc:"Times such as 5:00pm, Monday 17:00 or 2030-01-31 17:00."`
	Once         string      `arg:"once" doc:"The one date and time to run at."`
	OnceFormat   string      `arg:"once_fmt" doc:"The strptime format of once."`
	Splay        splay       `arg:"splay" doc:"Most seconds added to each time at random, or a map with start and end."`
	Range        *span       `arg:"range" doc:"Run only from start to end or, with invert, only outside them."`
	Skip         *span       `arg:"skip_during_range" doc:"Do not run from start to end."`
	After        *moment     `arg:"after" doc:"Do not run before this time."`
	Until        *moment     `arg:"until" doc:"Do not run after this time."`
	MaxRunning   int         `arg:"maxrunning" default:"1" doc:"A turn is skipped while so many runs are going on."`
	Enabled      bool        `arg:"enabled" default:"True" doc:"False keeps the job from running."`
	RunOnStart   bool        `arg:"run_on_start" doc:"Also run when the daemon starts, or the job is added."`
	ReturnJob    bool        `arg:"return_job" default:"True" doc:"Send a minion's returns to the master."`
	Returner     fn.Names    `arg:"returner" doc:"Returners that are given each return."`
	ReturnConfig string      `arg:"return_config" doc:"The returners' alternative configuration."`
	ReturnKwargs *value.Dict `arg:"return_kwargs" doc:"Options that override the returners' own."`
	Metadata     *value.Dict `arg:"metadata" doc:"Data that is kept with each run."`
	_            fn.Ignores  `arg:"name,jid_include,persist"`
	_            fn.Lacks    `arg:"skip_function,run_after_skip_range,skip_explicit,run_explicit,dry_run"`
}

// Job is an entry that has been checked.
type Job struct {
	Name string
	Entry
	// Warnings name the keys that have no effect.
	Warnings []string
	// A job has either an interval or times.
	interval time.Duration
	times    []times
	// timing differs between two jobs whose times differ.
	timing string
}

// settings are the keys of a schedule that are no jobs.
var settings = []string{"enabled", "splay", "skip_during_range", "skip_function"}

// IsSetting reports whether a key of a schedule concerns all of its jobs, and is not one.
func IsSetting(name string) bool { return slices.Contains(settings, name) }

// Read returns the jobs of a schedule that are right, and what is wrong with the others. Whens holds named times.
func Read(all, whens *value.Dict) (jobs []*Job, faults []error) {
	for key, written := range all.All() {
		name := value.Str(key)
		if IsSetting(name) || strings.HasPrefix(name, "__") { // Salt saves jobs of its own under such names
			continue
		}
		if entry, ok := written.(*value.Dict); ok {
			entry = entry.Clone()
			for _, setting := range settings {
				if e, ok := all.Entry(setting); ok && (!entry.Has(setting) || setting == "enabled" && !value.Truth(e.Value)) {
					entry.Put(e)
				}
			}
			written = entry
		}
		if job, err := Parse(name, written, whens); err != nil {
			faults = append(faults, err)
		} else {
			jobs = append(jobs, job)
		}
	}
	return jobs, faults
}

// Parse reads one job.
func Parse(name string, written any, whens *value.Dict) (*Job, error) {
	entry, ok := written.(*value.Dict)
	if !ok {
		return nil, fmt.Errorf("the scheduled job %q is a %s, want a map with a function and its times", name, value.TypeName(written))
	}
	job := &Job{Name: name}
	var err error
	job.Entry, err = fn.Bind[Entry](fn.Args{Keywords: entry, Warn: func(message string) { job.Warnings = append(job.Warnings, message) }})
	if err == nil {
		err = job.readTimes(whens)
	}
	if err != nil {
		return nil, fmt.Errorf("the scheduled job %q: %w", name, err)
	}
	return job, nil
}

func (j *Job) readTimes(whens *value.Dict) error {
	const century = 100 * 365 * 24 * 3600
	seconds := j.Seconds + 60*(j.Minutes+60*(j.Hours+24*j.Days))
	kinds := slices.DeleteFunc([]bool{seconds != 0, j.Cron != "", len(j.When) > 0, j.Once != ""}, func(given bool) bool { return !given })
	switch {
	case len(kinds) > 1:
		return errors.New("it has more than one of an interval, cron, when and once")
	case len(kinds) == 0 && !j.RunOnStart:
		return errors.New("it has no time: want seconds, minutes, hours, days, cron, when or once")
	case seconds != 0 && !(seconds >= 0.1 && seconds <= century):
		return fmt.Errorf("its interval is %v seconds, want from 0.1 seconds to 100 years", seconds)
	case j.MaxRunning < 1:
		return fmt.Errorf("maxrunning is %d, want 1 or more", j.MaxRunning)
	}
	j.interval = time.Duration(seconds * float64(time.Second))
	j.timing = fmt.Sprint(j.interval, j.Cron, j.Splay)
	if j.Cron != "" {
		parsed, err := ParseCron(j.Cron)
		j.times = append(j.times, parsed)
		return err
	}
	if j.Once != "" {
		at, err := parseOnce(j.Once, j.OnceFormat)
		j.times, j.timing = append(j.times, at), j.timing+j.Once
		return err
	}
	for _, text := range j.When {
		if whens.Has(text) {
			text = whens.Str(text)
		}
		at, err := parseMoment(text)
		if err != nil {
			return fmt.Errorf("when is %q, %w", text, err)
		}
		j.times, j.timing = append(j.times, at), j.timing+" "+text
	}
	return nil
}

// Call returns the job's function and arguments.
func (j *Job) Call() wire.Call {
	return wire.CallOf(j.Function, fn.Args{Positional: j.Args, Keywords: j.Kwargs})
}

// Options returns what travels beside the arguments of each run.
func (j *Job) Options() *value.Dict {
	options := value.NewDict("schedule", j.Name)
	if len(j.Returner) > 0 {
		options.Update(value.NewDict("ret", strings.Join(j.Returner, ","), "ret_config", j.ReturnConfig, "ret_kwargs", j.ReturnKwargs.Clone()))
	}
	if j.Metadata != nil {
		options.Set("metadata", j.Metadata)
	}
	return options
}
