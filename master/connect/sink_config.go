package connect

import (
	"errors"
	"fmt"
	"slices"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/events"
)

// SinksOption declares the master's option.
type SinksOption struct {
	Sinks []any `arg:"sinks" doc:"Systems that events are sent to. Each has a name and a driver, and may have tag and when."`
}

// sinkOptions are the keys that every sink has.
type sinkOptions struct {
	Tags         []string `arg:"tag" default:"['*']" doc:"Glob of the tags that are sent, or a list."`
	When         string   `arg:"when" doc:"Condition that an event must meet."`
	Start        string   `arg:"start" default:"now" doc:"Where a new sink begins: now, or oldest."`
	PreviousName string   `arg:"previous_name" doc:"Name of the sink whose cursor this one takes over."`
}

// Check implements Checker.
func (o *sinkOptions) Check() error {
	if len(o.Tags) == 0 || slices.Contains(o.Tags, "") {
		return errors.New(`"tag" is empty, want a glob or a list of globs`)
	}
	if o.Start != "now" && o.Start != "oldest" {
		return fmt.Errorf(`"start" is %q, want now or oldest`, o.Start)
	}
	if o.PreviousName != "" {
		if err := checkName("previous_name", o.PreviousName); err != nil {
			return err
		}
	}
	_, err := events.NewFilter(nil, wire.Cursor{Where: o.When})
	return err
}

// SinkConfig is the checked option `sinks`.
type SinkConfig struct{ entries []entry[Sink, sinkOptions] }

// ReadSinks reads and checks the option `sinks`. It reaches no server.
func ReadSinks(files *config.Files, drivers []Driver[Sink]) (SinkConfig, error) {
	entries, err := readEntries[Sink, sinkOptions](files, "sinks", drivers)
	taken := map[string]bool{}
	for _, e := range entries {
		taken[e.name] = true
	}
	for _, e := range entries {
		previous := e.options.PreviousName
		if previous != "" && taken[previous] {
			return SinkConfig{}, files.Errorf("sinks", "sinks, %s: its previous_name %s is still in use", e.name, previous)
		}
		taken[previous] = true
	}
	return SinkConfig{entries}, err
}
