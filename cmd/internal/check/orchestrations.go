package check

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/config"
)

// Orchestration is a file of the state tree that has steps, with what is wrong in any branch of it.
type Orchestration struct {
	// Name is its path in the tree, and the file of its findings.
	Name     string
	Findings []Finding
}

// Orchestrations returns those of one environment of a master's file_roots, by name.
func Orchestrations(ctx context.Context, cfg *config.Master, env string) ([]Orchestration, error) {
	report, err := Run(ctx, Request{ConfigDir: cfg.Dir})
	if err != nil {
		return nil, err
	}
	byPath := map[string][]Finding{}
	for _, f := range report.Findings {
		// Salt's minions and modules have functions that Natron lacks.
		if f.Level != Unjudged && (!f.OnMinions || !cfg.Opts.Has("salt_protocol")) {
			byPath[f.File] = append(byPath[f.File], f)
		}
	}
	var all []Orchestration
	for _, root := range cfg.FileRoots.Dirs[env] {
		for path := range report.orchestrations {
			name, err := filepath.Rel(root, path)
			name = filepath.ToSlash(name)
			if err != nil || !filepath.IsLocal(name) || slices.ContainsFunc(all, func(o Orchestration) bool { return o.Name == name }) {
				continue
			}
			for i := range byPath[path] {
				byPath[path][i].File = name
			}
			all = append(all, Orchestration{name, byPath[path]})
		}
	}
	slices.SortFunc(all, func(a, b Orchestration) int { return strings.Compare(a.Name, b.Name) })
	return all, nil
}
