package runtime

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/lang/value"
)

// CheckModule returns an error unless a Python module that the configuration names is the site's or Salt's, or can
// still be synced from the tree. It starts no Python.
func CheckModule(cfg *config.Common, site *python.Runtime, kind, name string) error {
	switch {
	case maySync(cfg, site, kind, name), site.SaltClaims(kind, name):
		return nil
	case site.HasSalt():
		return fmt.Errorf("no module of _%s has this name, nor has one of Salt's", kind)
	}
	return fmt.Errorf("no module of _%s has this name; the option salt_modules adds Salt's", kind)
}

// maySync reports whether the site has a module, or can still sync it from the tree.
func maySync(cfg *config.Common, site *python.Runtime, kind, name string) bool {
	if site.Claims(kind, name) || value.Truth(cfg.Opts.Get("gitfs_remotes")) {
		return true
	}
	for _, dirs := range cfg.FileRoots.Dirs {
		for _, dir := range dirs {
			if _, err := os.Stat(filepath.Join(dir, "_"+kind)); err == nil {
				return true
			}
		}
	}
	return false
}

// FindPython returns a function of the site's module of a kind, or else of Salt's. The error for one that does not
// exist, or whose module does not load, wraps fn.ErrUnknown.
func (e *Env) FindPython(ctx context.Context, kind, name string) (*python.Function, error) {
	f, err := e.Python.Find(ctx, e.PythonScope(), kind, name)
	switch {
	case err == nil || e.Python.Claims(kind, name) || e.Python.SaltClaims(kind, name):
		return f, err
	case e.Python.HasSalt():
		return nil, fmt.Errorf("%w saltutil.sync_%s brings the modules of salt://_%[2]s", err, kind)
	}
	return nil, fmt.Errorf("%w saltutil.sync_%s brings the modules of salt://_%[2]s, and the option salt_modules adds Salt's", err, kind)
}

// HasOverride reports whether the site's own module of a kind has a function. Salt's modules do not count.
func (e *Env) HasOverride(ctx context.Context, kind, name string) bool {
	_, err := e.Python.FindCustom(ctx, e.PythonScope(), kind, name)
	return err == nil
}

// CheckCustom returns the error of FindPython.
func (e *Env) CheckCustom(ctx context.Context, kind, name string) error {
	_, err := e.FindPython(ctx, kind, name)
	return err
}

// End frees the Python process that holds the environment's __context__.
func (e *Env) End() { e.session.End() }
