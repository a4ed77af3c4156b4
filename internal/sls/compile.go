package sls

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/natronhq/natron/internal/render"
	"github.com/natronhq/natron/internal/value"
)

// Request says what to compile.
type Request struct {
	Env  string
	Mods []string
	// Exclude is read like an SLS's exclude: names of SLS files, and maps {sls: name} and {id: name}.
	Exclude []any
}

// Faults returns the errors that a compilation has collected, or else err alone.
func Faults(err error) []error {
	joined, ok := err.(interface{ Unwrap() []error }) //nolint:errorlint // a wrapped list is one message
	if !ok {
		return []error{err}
	}
	return joined.Unwrap()
}

// Compile renders SLS files and returns their chunks in the order that their "order" arguments give.
func Compile(ctx context.Context, r *render.Renderer, request Request) ([]Chunk, error) {
	var all []Declaration
	declared := map[string]Origin{}
	for _, name := range request.Mods {
		declarations, err := renderSLS(ctx, r, request.Env, name)
		if err != nil {
			return nil, err
		}
		for _, d := range declarations {
			if first, twice := declared[value.Str(d.ID)]; twice && first != d.Origin {
				return nil, d.Errorf("the id %s is also declared at %s:%d", value.Show(d.ID), first.File, first.Line)
			}
			declared[value.Str(d.ID)] = d.Origin
		}
		all = append(all, declarations...)
	}
	return Chunks(all)
}

func renderSLS(ctx context.Context, r *render.Renderer, env, name string) ([]Declaration, error) {
	stem := strings.ReplaceAll(name, ".", "/")
	file, err := r.Load(ctx, env, stem+".sls")
	if errors.Is(err, fs.ErrNotExist) {
		file, err = r.Load(ctx, env, stem+"/init.sls")
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no SLS %q in the environment %q: neither %s.sls nor %[3]s/init.sls", name, env, stem)
	} else if err != nil {
		return nil, err
	}
	file.Vars = map[string]any{"sls": name}
	data, err := r.Render(ctx, file)
	if err != nil {
		return nil, err
	}
	return Declare(data, Origin{SLS: name, Env: env, File: file.Name})
}
