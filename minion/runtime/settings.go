package runtime

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

// CommandSettings limit the command lines that a job may run.
type CommandSettings struct {
	Whitelist []string `arg:"cmd_whitelist_glob" doc:"A job of the cmd module runs only a command line that matches one of these."`
	Blacklist []string `arg:"cmd_blacklist_glob" doc:"A job of the cmd module runs no command line that matches one of these."`
}

// DiffSettings say what is reported of a managed file.
type DiffSettings struct {
	Obfuscate bool `arg:"obfuscate_templates" doc:"Report no diff of a managed file."`
}

// ReportSettings say what is reported of a state run.
type ReportSettings struct {
	Data string `arg:"state_data" doc:"terse leaves the states that succeeded without changes out of a run's result."`
}

type scopeSettings struct {
	Scope bool `arg:"systemd.scope" default:"True" doc:"Run apt and dnf in a systemd scope of their own."`
}

// SettingParams returns the options that grains and pillar can give too.
func SettingParams() []fn.Param {
	return slices.Concat(fn.Params[CommandSettings](), fn.Params[DiffSettings](), fn.Params[ReportSettings](),
		fn.Params[HostsOptions](), fn.Params[scopeSettings]())
}

// Settings reads the fields of T where config.get would: in the configuration, the grains, the pillar and its key
// master. An option for which Salt's configuration has a default is never found beyond that, and is not read here.
func Settings[T any](ctx context.Context, e *Env) (T, error) {
	given := value.NewDict()
	for _, p := range fn.Params[T]() {
		entry, found := e.setting(ConfigOmissions{}, p.Name, func() *value.Dict { return e.restrictingPillar(ctx) })
		if found && (p.Type.Kind() == reflect.Bool || value.Truth(entry.Value)) {
			given.Put(entry)
		}
	}
	settings, err := fn.Bind[T](fn.Args{Keywords: given})
	if bad := new(fn.ArgError); errors.As(err, &bad) {
		err = fmt.Errorf("correct %s in the configuration, grains or pillar: %w", bad.Name, err)
	}
	return settings, err
}

// setting returns a top key from the first place that has it.
func (e *Env) setting(omit ConfigOmissions, name string, pillar func() *value.Dict) (entry value.Entry, found bool) {
	_ = omit.searchWith(e, func() (*value.Dict, error) { return pillar(), nil }, func(place *value.Dict) bool {
		entry, found = place.Entry(name)
		return found
	})
	return entry, found
}

// DryByDefault reports whether grains or pillar say "test: True" for a run that WithPillar made of this environment.
// No argument of the run can lift that, since the minion's usual pillar counts.
func (e *Env) DryByDefault(ctx context.Context, run *Env) bool {
	says := func(pillar func() *value.Dict) bool {
		entry, _ := e.setting(ConfigOmissions{Opts: true}, "test", pillar)
		return entry.Value == true
	}
	if run.pillar.request == (PillarRequest{}) { // the run's is the usual one, so none has to be compiled
		return says(run.pillar.Peek) || says(e.pillar.Peek)
	}
	return says(func() *value.Dict { return e.restrictingPillar(ctx) })
}

// Pick returns the keys of all that a list names, or all for anything but a list.
func Pick(all *value.Dict, names any) *value.Dict {
	list, ok := value.Items(names)
	if !ok {
		return all
	}
	picked := value.NewDict()
	for _, name := range list {
		if e, ok := all.Entry(name); ok {
			picked.Put(e)
		}
	}
	return picked
}

// ConfigOmissions are the places in which a setting is not looked for. It may be embedded in an argument struct.
type ConfigOmissions struct {
	Opts   bool `arg:"omit_opts,keyword" doc:"Do not look in the configuration."`
	Grains bool `arg:"omit_grains,keyword" doc:"Do not look in the grains."`
	Pillar bool `arg:"omit_pillar,keyword" doc:"Do not look in the pillar."`
	Master bool `arg:"omit_master,keyword" doc:"Do not look under the pillar's key master."`
}

// Search visits the places where settings are, the strongest first, until it is told true. The grains are gathered
// and the pillar compiled only if it gets so far.
func (o ConfigOmissions) Search(ctx context.Context, env *Env, visit func(*value.Dict) bool) error {
	return o.searchWith(env, func() (*value.Dict, error) { return env.LoadPillar(ctx) }, visit)
}

func (o ConfigOmissions) searchWith(env *Env, loadPillar func() (*value.Dict, error), visit func(*value.Dict) bool) error {
	if !o.Opts && visit(env.Config.Opts) || !o.Grains && visit(env.Grains.Get()) || o.Pillar && o.Master {
		return nil
	}
	all, err := loadPillar()
	if err == nil && (o.Pillar || !visit(all)) && !o.Master {
		visit(all.Dict("master"))
	}
	return err
}

// Places returns the places where settings are, the strongest first.
func (o ConfigOmissions) Places(ctx context.Context, env *Env) (places []*value.Dict, err error) {
	err = o.Search(ctx, env, func(place *value.Dict) bool {
		places = append(places, place)
		return false
	})
	return places, err
}

// HostsOptions are the minion's options for the hosts file.
type HostsOptions struct {
	File string `arg:"hosts.file" default:"/etc/hosts" doc:"The hosts file."`
}
