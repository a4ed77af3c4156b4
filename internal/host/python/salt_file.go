package python

import (
	"context"
	"slices"
)

// SaltFileFunctions returns the functions of the one module of Salt's that has a path, if it loads. Several modules of
// grains may share a name.
func (r *Runtime) SaltFileFunctions(ctx context.Context, scope *Scope, kind, path string) []*Function {
	others := func(m *module) bool { return m.path != path }
	return functionsOf(ctx, scope, slices.DeleteFunc(r.library(scope).saltModules(kind, nil), others))
}
