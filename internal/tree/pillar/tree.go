package pillar

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/internal/tree/target"
	"github.com/natronhq/natron/internal/tree/top"
)

func (r *Run) choose(ctx context.Context, renderer *render.Renderer, envs []string, sofar *value.Dict) ([]top.Selection, error) {
	merged, err := top.Pillar(ctx, renderer, r.top, envs)
	if err != nil {
		return nil, err
	}
	return merged.Select(target.Minion{ID: r.ID, Grains: r.Grains, Pillar: sofar}, r.Pillarenv)
}

// Tree compiles what the top files of some environments give the minion. Its templates see the pillar so far.
func (r *Run) Tree(ctx context.Context, files fileserver.Source, envs []string, sofar *value.Dict) *value.Dict {
	renderer, pillar := r.templates(ctx, r.Request, files, sofar), value.NewDict()
	selections, err := r.choose(ctx, renderer, envs, sofar)
	if err != nil {
		r.fail("The pillar top file does not render", err)
	}
	for _, selection := range selections {
		// A top file may name an environment that another source of pillar has.
		if !slices.Contains(envs, selection.Env) {
			if paths, err := files.List(ctx, selection.Env, ""); err == nil && len(paths) == 0 {
				continue
			}
		}
		t := &tree{Run: r, renderer: renderer, Selection: selection}
		for _, pattern := range selection.SLS {
			for _, found := range t.find(ctx, pattern) {
				r.options.Merge(pillar, t.load(ctx, found, nil))
			}
		}
	}
	return pillar
}

// tree is the SLS files of one environment.
type tree struct {
	*Run
	top.Selection
	renderer *render.Renderer
	// open are the files whose includes are being read, and done those that were rendered without defaults.
	open []string
	done map[string]*value.Dict
}

func (t *tree) find(ctx context.Context, pattern string) []top.SLS {
	found, err := top.Expand(ctx, t.renderer.Files, t.Env, pattern)
	switch {
	case err != nil:
		t.fail(fmt.Sprintf("The pillar SLS %q cannot be read", pattern), err)
		return nil
	case len(found) == 0 && !slices.Contains(t.Optional, pattern):
		what := "no pillar SLS"
		if !glob.IsLiteral(pattern) {
			what += " that matches"
		}
		t.errors = append(t.errors, fmt.Sprintf("There is %s %q in the environment %q", what, pattern, t.Env))
	}
	return found
}

// load returns an SLS merged with what it includes, or nil. The caller does not change it.
func (t *tree) load(ctx context.Context, found top.SLS, defaults *value.Dict) *value.Dict {
	if known, ok := t.done[found.Path]; ok && defaults == nil || slices.Contains(t.open, found.Path) {
		return known
	}
	t.open = append(t.open, found.Path)
	defer func() { t.open = t.open[:len(t.open)-1] }()
	data, err := t.render(ctx, found, defaults)
	if err == nil {
		data, err = t.include(ctx, found, data)
	}
	if err != nil {
		t.fail(fmt.Sprintf("Rendering SLS '%s' failed", found.Name), err)
	}
	if t.done == nil {
		t.done = map[string]*value.Dict{}
	}
	if defaults == nil {
		t.done[found.Path] = data
	}
	return data
}

func (t *tree) render(ctx context.Context, found top.SLS, defaults *value.Dict) (*value.Dict, error) {
	file, err := t.renderer.Load(ctx, t.Env, found.Path)
	if err != nil {
		return nil, err
	}
	file.Vars = sls.Vars(found.Name, found.Path)
	for name, v := range defaults.DeepCopy().All() {
		file.Vars[value.Str(name)] = v
	}
	data, err := t.renderer.Render(ctx, file)
	if text, ok := data.(*value.Text); ok && err == nil && value.Marks(text) == value.Secret {
		data, err = parseSecret(found.Path, text.S)
	}
	d, ok := data.(*value.Dict)
	if err == nil && !ok && data != nil {
		err = source.Errorf(found.Path, 1, "want a map, found a %s", value.TypeName(data))
	}
	return d, err
}

// parseSecret reads a file that was encrypted as a whole. Its values are secrets, and its keys are not.
func parseSecret(name, text string) (any, error) {
	data, err := yaml.Parse(name, text)
	if err != nil {
		_, line := source.Place(err)
		return nil, source.Errorf(name, 1, "line %d of the decrypted text is not valid YAML", line)
	}
	var hide func(v any) any
	hide = func(v any) any {
		d, ok := v.(*value.Dict)
		if !ok {
			return value.MarkAll(v, value.Secret)
		}
		hidden := value.NewDict()
		for _, e := range d.Entries() {
			e.Value = hide(e.Value)
			hidden.Put(e)
		}
		return hidden
	}
	return hide(data), nil
}

type includeOptions struct {
	Defaults *value.Dict `arg:"defaults"`
	Key      string      `arg:"key"`
}

func (t *tree) include(ctx context.Context, found top.SLS, own *value.Dict) (*value.Dict, error) {
	e, ok := own.Entry("include")
	if !ok {
		return own, nil
	}
	own.Delete("include")
	items, ok := value.Items(e.Value)
	if !ok && e.Value != nil {
		return nil, source.Errorf(found.Path, e.Line, "include: want a list")
	}
	merged := value.NewDict()
	if t.options.IncludesOverride {
		merged = own
	}
	for _, item := range items {
		name, options, err := parseInclude(item, found.Path)
		if err != nil {
			return nil, source.Errorf(found.Path, e.Line, "include: %w", err)
		}
		for _, included := range t.find(ctx, name) {
			data := t.load(ctx, included, options.Defaults)
			if data.Len() > 0 && options.Key != "" {
				for _, key := range slices.Backward(strings.Split(options.Key, ":")) {
					data = value.NewDict(key, data)
				}
			}
			t.options.Merge(merged, data)
		}
	}
	if !t.options.IncludesOverride {
		t.options.Merge(merged, own)
	}
	return merged, nil
}

// parseInclude returns an item's full name. One dot before it means the including file's folder, and each more the next above.
func parseInclude(item any, from string) (name string, options includeOptions, err error) {
	if d, _ := item.(*value.Dict); d.Len() == 1 {
		item = d.Entries()[0].Key
		given, err := fn.Convert[*value.Dict](d.Get(item))
		if err == nil {
			options, err = fn.Bind[includeOptions](fn.Args{Keywords: given})
		}
		if err != nil {
			return "", options, err
		}
	}
	if name, err = fn.Convert[string](item); err != nil {
		return "", options, err
	}
	rest, folders := strings.TrimLeft(name, "."), strings.Split(from, "/")
	if up := len(name) - len(rest); up > len(folders) {
		return "", options, errors.New("a relative name leads above the root")
	} else if up > 0 {
		name = strings.Join(append(folders[:len(folders)-up], rest), ".")
	}
	return strings.ReplaceAll(top.Stem(name), "/", "."), options, nil
}
