package minion

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/value"
)

// Engine is one entry of the option "engines".
type Engine struct {
	Name, Module string
	Options      *value.Dict
}

// ReadEngines returns the engines that a master or a minion is to run.
func ReadEngines(files *config.Files) (engines []Engine, err error) {
	entries, isList := value.Items(files.Opts.Get("engines"))
	if written := files.Opts.Get("engines"); !isList && written != nil {
		entries = []any{written}
	}
	for _, entry := range entries {
		named, ok := entry.(*value.Dict)
		if !ok {
			named = value.NewDict(value.Str(entry), nil)
		}
		for name, written := range named.All() {
			options, ok := value.Repack(written)
			if !ok && written != nil {
				return nil, files.Errorf("engines", "the engine %s has a %s, want a map of options", value.Show(name), value.TypeName(written))
			}
			engine := Engine{Name: value.Str(name), Module: cmp.Or(options.Str("engine_module"), value.Str(name)), Options: options.Clone()}
			engine.Options.Delete("engine_module")
			engines = append(engines, engine)
		}
	}
	return engines, nil
}

// keepEngine runs a custom engine, and starts it again when it ends. One that is missing may yet be synced.
func (d *daemon) keepEngine(ctx context.Context, engine Engine) {
	const shortest, longest = time.Second, time.Minute
	for pause, missing := shortest, false; ; pause = min(2*pause, longest) {
		began := time.Now()
		_, err := d.home().Env("", "").CallCustom(ctx, "engines", engine.Module+".start", fn.Args{Keywords: engine.Options})
		switch {
		case ctx.Err() != nil:
			return
		case !errors.Is(err, fn.ErrUnknown):
			d.host.Log.Error("an engine has ended, and is started again", "engine", engine.Name, "cause", err)
		case !missing:
			d.host.Log.Error("there is no engine "+engine.Module+": a minion has reactor, and those of _engines", "cause", err)
		}
		missing = errors.Is(err, fn.ErrUnknown)
		if missing || time.Since(began) > longest {
			pause = 2 * shortest
		}
		if clock.Sleep(ctx, pause) != nil {
			return
		}
	}
}
