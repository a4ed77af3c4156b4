package reactions

import (
	"context"
	"log/slog"
	"path/filepath"
	"slices"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/host/tasks"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/tree/target"
	"github.com/natronhq/natron/master/localjobs"
	"github.com/natronhq/natron/minion"
	"github.com/natronhq/natron/reactor/thorium"
	"github.com/natronhq/natron/runners"
)

// NewThorium returns the proposal with which a leader starts Thorium, or retires it if it is not among the engines.
func NewThorium(m *runners.Master, engines []minion.Engine, group *tasks.Group, log *slog.Logger) (func(*store.Tx), error) {
	if !slices.ContainsFunc(engines, func(e minion.Engine) bool { return e.Module == "thorium" }) {
		return thorium.Retire, nil
	}
	options, err := config.Section[thorium.Options](m.Config.Files)
	if err != nil {
		return nil, err
	}
	engine := &thorium.Engine{
		Options: options, Store: m.Store, Jobs: localjobs.NewDispatcher(m), Log: log,
		Saves: filepath.Join(m.Config.RootDir, options.CacheDir, "thorium", "saves"),
		Self:  target.Minion{ID: m.Config.ID, Grains: m.Host.Grains.Get()},
		Renderer: func(ctx context.Context) *render.Renderer {
			env := m.Host.Env("", thorium.User)
			env.Files = fileserver.Roots(options.Roots)
			return env.Renderer(ctx)
		},
	}
	if safefile.Below(options.CacheDir, m.Config.RootDir) {
		engine.Saves = filepath.Join(options.CacheDir, "thorium", "saves")
	}
	return func(tx *store.Tx) { engine.Begin(group, tx) }, nil
}
