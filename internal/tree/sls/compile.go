package sls

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/tree/top"
)

// maxIncludeDepth bounds a chain of includes.
const maxIncludeDepth = 200

// Request says what to compile.
type Request struct {
	// Env is the environment of Mods and Data.
	Env string
	// Mods are names of SLS files, or globs.
	Mods []string
	// Top is what a top file selects.
	Top []top.Selection
	// Data is a rendered SLS, or Salt's high data.
	Data any
	// Exclude is read like an SLS's exclude: names of SLS files, and maps {sls: name} and {id: name}.
	Exclude []any
	// Unordered runs the states that have no "order" by module and name, and not as they are declared.
	Unordered bool
}

// Faults returns the errors that a compilation has collected, or else err alone.
func Faults(err error) []error {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return []error{err}
	}
	var all []error
	var text []string
	for _, part := range joined.Unwrap() {
		all, text = append(all, Faults(part)...), append(text, part.Error())
	}
	if strings.Join(text, "\n") != err.Error() {
		return []error{err} // one message with several causes
	}
	return all
}

// Compile renders SLS files and returns their chunks in the order that their "order" arguments give.
func Compile(ctx context.Context, r *render.Renderer, request Request) ([]Chunk, error) {
	high, err := Render(ctx, r, request)
	if err != nil {
		return nil, err
	}
	return high.Chunks()
}

// Render renders SLS files and those that they include. Its error holds every fault that was found.
func Render(ctx context.Context, r *render.Renderer, request Request) (*High, error) {
	c := &compiler{ctx: ctx, renderer: r, seen: map[Origin]bool{}, ids: map[string]Origin{}, unordered: request.Unordered}
	for _, selection := range append([]top.Selection{{Env: request.Env, SLS: request.Mods}}, request.Top...) {
		for _, name := range selection.SLS {
			c.addMatches(Origin{}, selection.Env, name, slices.Contains(selection.Optional, name))
		}
	}
	if request.Data != nil {
		c.addData(request.Data, Origin{Env: request.Env})
	}
	if request.Exclude != nil {
		c.readExclude(value.NewList(request.Exclude...), Origin{})
	}
	if err := cmp.Or(context.Cause(ctx), errors.Join(c.faults...)); err != nil {
		return nil, err
	}
	return &c.High, nil
}

type compiler struct {
	High
	ctx       context.Context
	renderer  *render.Renderer
	seen      map[Origin]bool // by SLS and environment
	ids       map[string]Origin
	ordered   int // declarations that have been given an order
	unordered bool
	depth     int
	faults    []error
}

func (c *compiler) fault(err error) {
	if err != nil {
		c.faults = append(c.faults, err)
	}
}

// addMatches adds the SLS of a name, or those that a glob matches.
func (c *compiler) addMatches(from Origin, env string, pattern any, optional bool) {
	names := []string{value.Str(pattern)}
	if !glob.IsLiteral(keyword(pattern)) {
		found, err := top.Expand(c.ctx, c.renderer.Files, env, names[0])
		c.fault(err)
		if len(found) > 0 {
			names = nil
		}
		for _, sls := range found {
			names = append(names, sls.Name)
		}
	}
	for _, name := range names {
		if origin := (Origin{SLS: name, Env: env}); !c.seen[origin] && c.ctx.Err() == nil {
			c.seen[origin] = true
			file, err := c.load(env, name)
			switch {
			case err == nil:
				c.add(file, origin)
			case optional && errors.Is(err, fs.ErrNotExist):
				delete(c.seen, origin)
			default:
				c.fault(from.Errorf("%w", err))
			}
		}
	}
}

// missingError is the error for an SLS that is not there.
type missingError struct{ error }

func (missingError) Unwrap() error { return fs.ErrNotExist }

func (c *compiler) load(env, name string) (render.File, error) {
	stem := top.Stem(name)
	file, err := c.renderer.Load(c.ctx, env, stem+".sls")
	if errors.Is(err, fs.ErrNotExist) {
		file, err = c.renderer.Load(c.ctx, env, stem+"/init.sls")
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	hint := fmt.Sprintf("neither %s.sls nor %[1]s/init.sls is there", stem)
	if envs, err := c.renderer.Files.Envs(c.ctx); err == nil && !slices.Contains(envs, env) {
		hint = "the file server has no such environment"
	} else if short, ok := strings.CutSuffix(name, ".sls"); ok {
		hint = fmt.Sprintf("did you mean %q?", short)
	}
	return file, missingError{fmt.Errorf("there is no SLS %q in the environment %q: %s", name, env, hint)}
}

// Vars returns the variables that tell a template which SLS it is, and in which file.
func Vars(name, file string) map[string]any {
	dir := path.Dir(file)
	folder := strings.TrimPrefix(dir, ".")
	return map[string]any{
		"sls": name, "tplpath": file, "tplfile": file, "tpldir": dir, "tpldot": strings.ReplaceAll(folder, "/", "."),
		"slspath": folder, "slsdotpath": strings.ReplaceAll(folder, "/", "."),
		"slscolonpath": strings.ReplaceAll(folder, "/", ":"), "sls_path": strings.ReplaceAll(folder, "/", "_"),
	}
}

func (c *compiler) add(file render.File, origin Origin) {
	origin.File, file.Vars = file.Name, Vars(origin.SLS, file.Name)
	data, err := c.renderer.Render(c.ctx, file)
	if err != nil {
		c.fault(fmt.Errorf("Rendering SLS '%s:%s' failed: %w", origin.Env, origin.SLS, err))
	} else if value.Truth(data) {
		c.addData(data, origin)
	}
}

// addData adds what a file includes, and then its own declarations. As in Salt, its extensions come before theirs.
func (c *compiler) addData(data any, origin Origin) {
	if written, ok := data.(*value.Dict); ok {
		ids, includes := value.NewDict(), value.Entry{}
		for _, e := range written.Entries() {
			at := origin
			at.Line = e.Line
			switch keyword(e.Key) {
			case "include":
				includes = e
			case "extend":
				c.readExtend(e.Value, at)
			case "__extend__":
				for _, extension := range Listed(e.Value) {
					c.readExtend(extension, at)
				}
			case "exclude", "__exclude__":
				c.readExclude(e.Value, at)
			default:
				ids.Put(e)
			}
		}
		c.include(includes, origin)
		data = ids
	}
	declarations, err := Declare(data, origin)
	c.fault(err)
	for _, group := range byID(declarations) {
		id := value.Str(group[0].ID)
		if first, twice := c.ids[id]; twice {
			c.fault(group[0].Errorf("the id %s is also declared at %s:%d, in the environment %q", value.Show(group[0].ID), first.File, first.Line, first.Env))
			continue
		}
		c.ids[id] = group[0].Origin
		for _, d := range group {
			if _, stated := d.arg("order"); stated || c.unordered {
				d.order = 0
			} else {
				d.order = FirstOrder + c.ordered
				c.ordered++
			}
			c.declarations = append(c.declarations, d)
		}
	}
}

func (c *compiler) readExtend(written any, at Origin) {
	if _, ok := written.(*value.Dict); !ok && written != nil {
		c.fault(at.Errorf("extend must hold a map of ids, and holds a %s", value.TypeName(written)))
		return
	}
	declarations, err := Declare(written, at)
	c.fault(err)
	for i := range declarations {
		declarations[i].order = 0
	}
	c.extends = append(c.extends, byID(declarations)...)
	if c.extends == nil {
		c.extends = [][]Declaration{}
	}
}

func (c *compiler) readExclude(written any, at Origin) {
	entries, ok := value.Items(written)
	if !ok && written != nil {
		c.fault(at.Errorf("exclude must hold a list, and holds a %s", value.TypeName(written)))
	}
	c.excludes = append([]any{}, c.excludes...)
	for _, entry := range entries {
		d, _ := entry.(*value.Dict)
		// Trees rely on Salt passing over an entry with another key, such as "file: name".
		if _, isName := value.String(entry); !isName && d.Len() != 1 {
			c.fault(at.Errorf("exclude has %s, want \"sls: name\" or \"id: name\"", value.Show(entry)))
		}
		c.excludes = append(c.excludes, entry)
	}
}

func (c *compiler) include(written value.Entry, from Origin) {
	from.Line = written.Line
	entries, ok := value.Items(written.Value)
	switch {
	case !ok && written.Value != nil:
		c.fault(from.Errorf("include must hold a list, and holds a %s", value.TypeName(written.Value)))
	case len(entries) > 0 && c.depth == maxIncludeDepth:
		c.fault(from.Errorf("includes are nested more than %d deep", maxIncludeDepth))
		return
	}
	c.depth++
	defer func() { c.depth-- }()
	for _, entry := range entries {
		env, name := from.Env, entry
		if d, ok := entry.(*value.Dict); ok && d.Len() == 1 && keyword(d.Keys()[0]) != "" {
			env, name = value.Str(d.Keys()[0]), d.Entries()[0].Value
		}
		if name, err := absolute(name, from); err != nil {
			c.fault(from.Errorf("include has %s, %w", value.Show(entry), err))
		} else {
			c.addMatches(from, env, name, false)
		}
	}
}

// absolute resolves a name such as "..install", in which each dot is one step up from the including file.
func absolute(name any, from Origin) (any, error) {
	text, _ := value.String(name)
	if text == "" {
		return nil, errors.New(`want the name of an SLS, or "environment: name"`)
	}
	levels := len(text) - len(strings.TrimLeft(text, "."))
	if levels == 0 {
		return name, nil
	}
	steps := strings.Split(strings.TrimSuffix(from.File, ".sls"), "/")
	if levels > len(steps) {
		return nil, errors.New("which leads above the top of the tree")
	}
	folder := strings.Join(steps[:len(steps)-levels], ".")
	if folder != "" && levels < len(text) {
		folder += "."
	}
	return value.Concat(folder, value.Substring(name, levels, len(text))), nil
}
