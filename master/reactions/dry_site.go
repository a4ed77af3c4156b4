package reactions

import (
	"context"

	"github.com/natronhq/natron/internal/tree/reactions"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/master/simulation"
	"github.com/natronhq/natron/reactor"
)

// DrySite returns what a master would render reactions with, but needs none to run.
func DrySite(simulated *simulation.Site) (*reactor.Site, error) {
	site, err := reactionSite(simulated.Declared, simulated.Host)
	rendererOf := site.Renderer
	site.Renderer = func(ctx context.Context, files *reactions.Files) *render.Renderer {
		r := rendererOf(ctx, files)
		simulated.Restrict(r)
		return r
	}
	return site, err
}
