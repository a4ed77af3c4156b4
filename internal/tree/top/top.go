// Package top reads top files, which say what SLS files each minion gets. State and pillar trees share it.
package top

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/tree/target"
)

// Options are those of the master, or of a masterless minion.
type Options struct {
	File       string      `arg:"state_top" default:"top.sls" doc:"Name of the top file in each environment."`
	OnlyEnv    string      `arg:"state_top_saltenv" doc:"The one environment whose top file is read."`
	Strategy   string      `arg:"top_file_merging_strategy" default:"merge" doc:"How top files combine: merge, same or merge_all."`
	EnvOrder   []string    `arg:"env_order" doc:"Environments whose top files are read, in order."`
	DefaultTop string      `arg:"default_top" default:"base" doc:"With the strategy same, whose top file stands in for a missing one."`
	Nodegroups *value.Dict `arg:"nodegroups" doc:"Named targets."`
}

// Selection is what a minion gets from one environment.
type Selection struct {
	Env string
	// SLS are names or globs, in order and each once.
	SLS []string
	// Optional are those of them whose target has ignore_missing.
	Optional []string
}

// Top is merged top files.
type Top struct {
	sections   []*section
	nodegroups *value.Dict
}

// section is what a top file says of one environment.
type section struct {
	env   string
	rules []rule
}

// rule is a target and what it gets.
type rule struct {
	file     string
	line     int
	target   any
	kind     string
	order    int
	optional bool
	items    []item
	// written is the rule as the file has it.
	written []any
}

// item is an SLS, of another environment if it names one, or else rules that narrow the target.
type item struct {
	env, sls  string
	subfilter []rule
}

// Dict returns the top as its files would have it.
func (t *Top) Dict() *value.Dict {
	all := value.NewDict()
	for _, s := range t.sections {
		targets := value.NewDict()
		for _, r := range s.rules {
			targets.Set(r.target, value.NewList(r.written...))
		}
		all.Set(s.env, targets)
	}
	return all
}

// Select returns what a minion gets, from the section of one environment or, if that is empty, of all.
func (t *Top) Select(minion target.Minion, only string) ([]Selection, error) {
	var chosen []Selection
	add := func(env, sls string, optional bool) {
		i := slices.IndexFunc(chosen, func(s Selection) bool { return s.Env == env })
		if i < 0 {
			i, chosen = len(chosen), append(chosen, Selection{Env: env})
		}
		if !slices.Contains(chosen[i].SLS, sls) {
			chosen[i].SLS = append(chosen[i].SLS, sls)
		}
		if optional {
			chosen[i].Optional = append(chosen[i].Optional, sls)
		}
	}
	var visit func(env string, rules []rule) error
	visit = func(env string, rules []rule) error {
		for _, r := range rules {
			parsed, err := target.Parse(r.target, cmp.Or(r.kind, "compound"), t.nodegroups)
			if err != nil {
				return &source.Error{File: r.file, Line: r.line, Err: err}
			}
			matched, err := parsed.Match(minion)
			if err != nil {
				return &source.Error{File: r.file, Line: r.line, Err: err}
			}
			if !matched {
				continue
			}
			for _, item := range r.items {
				if item.sls != "" {
					add(cmp.Or(item.env, env), item.sls, r.optional)
				} else if err := visit(env, item.subfilter); err != nil {
					return err
				}
			}
		}
		return nil
	}
	for _, s := range t.sections {
		if only == "" || s.env == only {
			if err := visit(s.env, s.rules); err != nil {
				return nil, err
			}
		}
	}
	return chosen, nil
}

// reader renders the top files of one environment.
type reader struct {
	renderer *render.Renderer
	env      string
	included map[string]bool
	sections []*section
}

// read returns the sections of an environment's top file, and then of the files that it includes.
func read(ctx context.Context, r *render.Renderer, o Options, env string) ([]*section, error) {
	name, _, _ := fileserver.ParseURL(cmp.Or(o.File, "top.sls"), env)
	file, err := r.Load(ctx, env, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	all := &reader{renderer: r, env: env, included: map[string]bool{name: true}}
	err = all.add(ctx, file)
	return all.sections, err
}

func (r *reader) add(ctx context.Context, file render.File) error {
	data, err := r.renderer.Render(ctx, file)
	if err != nil {
		return err
	}
	envs, ok := data.(*value.Dict)
	if !ok && data != nil {
		return source.Errorf(file.Name, 1, "want a map from environments to targets, found a %s", value.TypeName(data))
	}
	for _, e := range envs.Entries() {
		if env := value.Str(e.Key); env != "include" {
			rules, err := parseRules(file.Name, e)
			if err != nil {
				return err
			}
			r.sections = append(r.sections, &section{env, rules})
		}
	}
	include, _ := envs.Entry("include")
	patterns, err := fn.Convert[[]string](include.Value)
	if err != nil {
		return source.Errorf(file.Name, include.Line, "include: %w", err)
	}
	for _, pattern := range patterns {
		if err := r.include(ctx, pattern); err != nil {
			return err
		}
	}
	return nil
}

// include passes over a name that matches nothing, as Salt does.
func (r *reader) include(ctx context.Context, pattern string) error {
	found, err := Expand(ctx, r.renderer.Files, r.env, pattern)
	if err != nil {
		return err
	}
	for _, sls := range found {
		if r.included[sls.Path] {
			continue
		}
		r.included[sls.Path] = true
		file, err := r.renderer.Load(ctx, r.env, sls.Path)
		if err == nil {
			err = r.add(ctx, file)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// SLS is a name, and the file that it means.
type SLS struct{ Name, Path string }

// Expand returns the SLS files that a name or a glob means, by name. "a.sls" hides "a/init.sls".
func Expand(ctx context.Context, files fileserver.Source, env, pattern string) ([]SLS, error) {
	if glob.IsLiteral(pattern) {
		stem := Stem(pattern)
		for _, path := range []string{stem + ".sls", stem + "/init.sls"} {
			if _, err := files.Read(ctx, env, path); !errors.Is(err, fs.ErrNotExist) {
				return []SLS{{pattern, path}}, err
			}
		}
		return nil, nil
	}
	paths, err := files.List(ctx, env, strings.ReplaceAll(glob.Prefix(pattern), ".", "/"))
	var found []SLS
	for _, path := range paths {
		stem, ok := strings.CutSuffix(path, ".sls")
		name := strings.ReplaceAll(strings.TrimSuffix(stem, "/init"), "/", ".")
		if ok && !strings.Contains(stem, ".") && glob.Match(pattern, name) {
			found = append(found, SLS{name, path})
		}
	}
	slices.SortStableFunc(found, func(a, b SLS) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(found, func(a, b SLS) bool { return a.Name == b.Name }), err
}

func parseRules(file string, parent value.Entry) ([]rule, error) {
	targets, ok := parent.Value.(*value.Dict)
	if !ok && parent.Value != nil {
		return nil, source.Errorf(file, parent.Line, "%s: want a map from targets to lists of SLS names", value.Show(parent.Key))
	}
	var rules []rule
	for _, e := range targets.Entries() {
		r := rule{file: file, line: e.Line, target: e.Key}
		if r.written, ok = value.Items(e.Value); !ok && e.Value != nil {
			r.written = []any{e.Value}
		}
		for _, written := range r.written {
			if err := r.parseItem(written); err != nil {
				return nil, source.Errorf(file, e.Line, "under the target %s: %w", value.Show(e.Key), err)
			}
		}
		rules = append(rules, r)
	}
	return rules, nil
}

func (r *rule) parseItem(written any) error {
	options, ok := written.(*value.Dict)
	if !ok {
		sls, err := fn.Convert[string](written)
		r.items = append(r.items, item{sls: sls})
		return err
	}
	for _, e := range options.Entries() {
		var err error
		var more item
		switch key := value.Str(e.Key); key {
		case "match":
			r.kind, err = fn.Convert[string](e.Value)
		case "order":
			r.order, err = fn.Convert[int](e.Value)
		case "ignore_missing":
			r.optional, err = fn.Convert[bool](e.Value)
		case "subfilter":
			more.subfilter, err = parseRules(r.file, e)
		default:
			more.env = key
			more.sls, err = fn.Convert[string](e.Value)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", value.Show(e.Key), err)
		}
		r.items = append(r.items, more)
	}
	return nil
}

// Stem returns the path of an SLS without ".sls" or "/init.sls". The name may be written as a path from the tree's root.
func Stem(name string) string { return strings.ReplaceAll(strings.TrimLeft(name, "/"), ".", "/") }
