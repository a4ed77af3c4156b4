package top

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/render"
)

// States renders and merges the top files of a state tree: that of one environment or, if saltenv is empty, of all.
func States(ctx context.Context, r *render.Renderer, o Options, saltenv string) (*Top, error) {
	strategy := cmp.Or(o.Strategy, "merge")
	if !slices.Contains([]string{"merge", "same", "merge_all"}, strategy) {
		return nil, fmt.Errorf("top_file_merging_strategy is %q, want merge, same or merge_all", strategy)
	}
	envs, err := stateEnvs(ctx, r, o, saltenv)
	if err != nil {
		return nil, err
	}
	if strategy == "merge" {
		envs = fileserver.BaseFirst(envs)
	}
	t := &Top{nodegroups: o.Nodegroups}
	for _, env := range envs {
		sections, err := read(ctx, r, o, env)
		if err == nil && sections == nil && strategy == "same" {
			sections, err = read(ctx, r, o, cmp.Or(o.DefaultTop, "base"))
		}
		if err != nil {
			return nil, err
		}
		// With "merge", base speaks for every environment, and another for itself only where base has not.
		taken := strategy == "merge" && slices.ContainsFunc(t.sections, func(s *section) bool { return s.env == env })
		for _, s := range sections {
			if strategy == "merge_all" || strategy == "merge" && env == "base" || s.env == env && !taken {
				t.merge(s, strategy == "merge_all")
			}
		}
	}
	return t, nil
}

func stateEnvs(ctx context.Context, r *render.Renderer, o Options, saltenv string) ([]string, error) {
	if only := cmp.Or(saltenv, o.OnlyEnv); only != "" {
		return []string{only}, nil
	}
	served, err := r.Files.Envs(ctx)
	wanted := o.EnvOrder
	if len(wanted) == 0 {
		wanted = append([]string{"base"}, served...)
	}
	var envs []string
	for _, env := range wanted {
		if slices.Contains(served, env) && !slices.Contains(envs, env) {
			envs = append(envs, env)
		}
	}
	return envs, err
}

// Pillar renders and merges the top files of some environments of a pillar tree. Each speaks for every environment, a
// later target replaces an equal earlier one, and targets are sorted by their "order".
func Pillar(ctx context.Context, r *render.Renderer, o Options, envs []string) (*Top, error) {
	t := &Top{nodegroups: o.Nodegroups}
	for _, env := range envs {
		sections, err := read(ctx, r, o, env)
		if err != nil {
			return nil, err
		}
		for _, s := range sections {
			t.merge(s, false)
		}
	}
	for _, s := range t.sections {
		slices.SortStableFunc(s.rules, func(a, b rule) int { return cmp.Compare(a.order, b.order) })
	}
	return t, nil
}

// merge adds a section. A target that is there already keeps its place, and is replaced or else joined.
func (t *Top) merge(from *section, join bool) {
	if len(from.rules) == 0 {
		return
	}
	at := slices.IndexFunc(t.sections, func(s *section) bool { return s.env == from.env })
	if at < 0 {
		t.sections = append(t.sections, from)
		return
	}
	into := t.sections[at]
	index := map[string]int{}
	for i, r := range into.rules {
		index[value.Str(r.target)] = i
	}
	for _, r := range from.rules {
		i, known := index[value.Str(r.target)]
		if !known {
			into.rules = append(into.rules, r)
			continue
		}
		if old := into.rules[i]; join {
			fresh := slices.DeleteFunc(slices.Clone(r.written), func(v any) bool { return value.Contains(old.written, v) })
			r.kind, r.items, r.written = cmp.Or(r.kind, old.kind), slices.Concat(old.items, r.items), slices.Concat(old.written, fresh)
		}
		into.rules[i] = r
	}
}
