package sls

import (
	"context"

	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/tree/top"
)

// Find returns the error that Render would have for a name or a glob with no SLS. It renders nothing.
func Find(ctx context.Context, r *render.Renderer, env, name string) error {
	if !glob.IsLiteral(name) {
		if found, err := top.Expand(ctx, r.Files, env, name); err != nil || len(found) > 0 {
			return err
		}
	}
	_, err := (&compiler{ctx: ctx, renderer: r}).load(env, name)
	return err
}
