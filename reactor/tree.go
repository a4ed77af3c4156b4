package reactor

import (
	"context"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/tree/eventargs"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/reactions"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/wire"
)

// Options are the reactor's part of a master's configuration, beside the rules.
type Options struct {
	RenderTimeout time.Duration `arg:"reactor_render_timeout" default:"60" doc:"Time after which rendering one reaction file fails."`
}

// Functions are those that reactions can call.
type Functions interface {
	// Check refuses a job that is known to be wrong before it is sent.
	Check(spec wire.Spec) error
	// Binder returns what binds arguments to a built-in function.
	Binder(kind wire.Kind, name string) (func(fn.Args) error, error)
	eventargs.Functions
}

// Site is what reactions are rendered with.
type Site struct {
	Options
	Functions Functions
	Files     fileserver.Source
	// Renderer returns a renderer whose templates see a version of the files, and a pillar that is no older.
	Renderer func(ctx context.Context, files *reactions.Files) *render.Renderer
	// Shadow returns a site whose templates have no effects, for shadow rules. It is nil if this one's have none.
	Shadow func() (*Site, error)
}

// Tree is one version of a site's files: it reads each once. One goroutine uses it.
type Tree struct {
	*Site
	files *reactions.Files
	// Runs are the calls of state.orchestrate that Inspect has seen, and whose files exist.
	Runs []wire.Call
}

// Open returns the files as they are from now on.
func (s *Site) Open() *Tree {
	return &Tree{Site: s, files: reactions.Open(s.Files)}
}
