package reactions

import (
	"context"
	"log/slog"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/master/simulation"
	"github.com/natronhq/natron/reactor"
)

// Dry says how reactions are tried.
type Dry = simulation.Dry

// DrySite returns what a master would render reactions with, but needs none to run.
func DrySite(cfg *config.Master, log *slog.Logger, dry Dry) (*reactor.Site, error) {
	simulated, err := simulation.NewSite(cfg, log, dry)
	if err != nil {
		return nil, err
	}
	site, err := reactionSite(simulated.Declared, simulated.Host)
	rendererOf := site.Renderer
	site.Renderer = func(ctx context.Context, files fileserver.Source) *render.Renderer {
		r := rendererOf(ctx, files)
		simulated.Restrict(r)
		return r
	}
	return site, err
}
