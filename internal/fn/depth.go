package fn

import (
	"context"
	"fmt"
)

// maxDepth bounds the calls that run inside one another. A template or a state that calls itself by way of a function
// would otherwise overflow the stack, which ends the whole process.
const maxDepth = 256

var errTooDeep = fmt.Errorf("functions are nested more than %d deep; does a template or a state call itself?", maxDepth)

type depthKey struct{}

// descend returns the context for one call.
func descend(ctx context.Context) (context.Context, error) {
	depth, _ := ctx.Value(depthKey{}).(int)
	if depth >= maxDepth {
		return nil, errTooDeep
	}
	return context.WithValue(ctx, depthKey{}, depth+1), nil
}
