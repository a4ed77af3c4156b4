package sls

import (
	"errors"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
)

// High is what some SLS files declare, before their extend and exclude are applied.
type High struct {
	declarations []Declaration
	// extends holds the declarations of each id that is extended.
	extends  [][]Declaration
	excludes []any
}

// body returns the declarations of one id as Salt's high data has them.
func body(declarations ...Declaration) *value.Dict {
	d := value.NewDict()
	for _, declaration := range declarations {
		written := slices.Clone(declaration.written)
		if _, stated := declaration.arg("order"); !stated && declaration.order != 0 {
			written = append(written, value.NewDict("order", declaration.order))
		}
		d.Set(declaration.State, value.NewList(written...))
	}
	d.Update(value.NewDict("__sls__", declarations[0].SLS, "__env__", declarations[0].Env))
	return d
}

// byID yields the declarations of each id, which are next to each other.
func byID(declarations []Declaration) (groups [][]Declaration) {
	for start, i := 0, 1; i <= len(declarations); i++ {
		if i == len(declarations) || !value.Equal(declarations[i].ID, declarations[start].ID) {
			groups, start = append(groups, declarations[start:i]), i
		}
	}
	return groups
}

// Dict returns Salt's high data, which state.show_sls shows.
func (h *High) Dict() *value.Dict {
	high := value.NewDict()
	for _, group := range byID(h.declarations) {
		high.Set(group[0].ID, body(group...))
	}
	if h.extends != nil {
		extends := value.NewList()
		for _, group := range h.extends {
			extends.Items = append(extends.Items, value.NewDict(group[0].ID, body(group...)))
		}
		high.Set("__extend__", extends)
	}
	if h.excludes != nil {
		high.Set("__exclude__", value.NewList(h.excludes...))
	}
	return high
}

// Chunks applies extend and exclude, and returns the chunks in the order that their "order" arguments give.
func (h *High) Chunks() ([]Chunk, error) {
	x := newExclusion(h.excludes)
	extended := newExtender(h.declarations)
	var faults []error
	for _, group := range h.extends {
		for _, extension := range group {
			if !x.hasSLS(extension.SLS) {
				faults = append(faults, extended.apply(extension))
			}
		}
	}
	chunks, err := Chunks(x.apply(extended.all))
	if err := errors.Join(append(faults, err)...); err != nil {
		return nil, err
	}
	return chunks, nil
}

// extender applies extensions to a copy of some declarations.
type extender struct {
	all []Declaration
	ids map[string][]int
}

func newExtender(declarations []Declaration) *extender {
	x := &extender{all: slices.Clone(declarations), ids: map[string][]int{}}
	for i, d := range declarations {
		x.ids[value.Str(d.ID)] = append(x.ids[value.Str(d.ID)], i)
	}
	return x
}

// apply extends the declaration of an id, or else the one declaration of that name.
func (x *extender) apply(extension Declaration) error {
	id := value.Str(extension.ID)
	for _, i := range x.ids[id] {
		if x.all[i].State == extension.State {
			x.all[i].extend(extension)
			return nil
		}
	}
	if others := x.ids[id]; others != nil {
		extension.SLS, extension.Env = x.all[others[0]].SLS, x.all[others[0]].Env
		x.ids[id], x.all = append(others, len(x.all)), append(x.all, extension)
		return nil
	}
	var named []int
	for i := range x.all {
		if name, _ := x.all[i].arg("name"); x.all[i].State == extension.State && value.Equal(name, extension.ID) {
			named = append(named, i)
		}
	}
	switch len(named) {
	case 0:
		return extension.Errorf("%s cannot be extended, because this run does not declare it; is an include missing?", value.Show(extension.ID))
	case 1:
		x.all[named[0]].extend(extension)
		return nil
	}
	return extension.Errorf("%s cannot be extended, because it is the name of %d states; use an id", value.Show(extension.ID), len(named))
}

// appended names the arguments that an extension adds to. It replaces any other, the "_in" requisites among them.
var appended = []string{
	"require", "require_any", "watch", "watch_any", "onchanges", "onchanges_any", "onfail", "onfail_any", "onfail_all", "prereq", "listen",
}

func (d *Declaration) extend(extension Declaration) {
	if extension.Fun != "" {
		d.Fun = extension.Fun
	}
	d.Args = slices.Clone(d.Args)
	for _, e := range extension.Args {
		name := value.Str(e.Key)
		if earlier, _ := d.arg(name); slices.Contains(appended, name) {
			e.Value = value.NewList(slices.Concat(Listed(earlier), Listed(e.Value))...)
		} else if name == "name" {
			d.Args = append(d.Args, value.Entry{Key: "names"})
		}
		e.Line = 0 // it is one of another file
		d.Args = append(d.Args, e)
	}
}

// Listed returns the items of a list, or else the one value, or nothing for None.
func Listed(v any) []any {
	if items, ok := value.Items(v); ok || v == nil {
		return items
	}
	return []any{v}
}

// exclusion is what a run leaves out.
type exclusion struct {
	files []any
	ids   map[string]bool
}

func newExclusion(entries []any) exclusion {
	x := exclusion{ids: map[string]bool{}}
	for _, entry := range entries {
		d, ok := entry.(*value.Dict)
		switch {
		case !ok:
			x.files = append(x.files, entry)
		case d.Has("sls"):
			x.files = append(x.files, d.Get("sls"))
		case d.Has("id"):
			x.ids[d.Str("id")] = true
		}
	}
	return x
}

func (x exclusion) hasSLS(name string) bool {
	return slices.ContainsFunc(x.files, func(pattern any) bool {
		return name == value.Str(pattern) || glob.Match(keyword(pattern), name) && name != ""
	})
}

// apply leaves out the excluded declarations, and the "_in" requisites that name nothing but them.
func (x exclusion) apply(all []Declaration) []Declaration {
	if len(x.files) == 0 && len(x.ids) == 0 {
		return all
	}
	kept := map[string]bool{} // by "module id" and "module name"
	all = slices.DeleteFunc(all, func(d Declaration) bool {
		excluded := x.ids[value.Str(d.ID)] || x.hasSLS(d.SLS)
		name, _ := d.arg("name")
		for _, key := range []string{d.State + " " + value.Str(d.ID), d.State + " " + value.Str(name)} {
			kept[key] = kept[key] || !excluded
		}
		return excluded
	})
	gone := func(entry any) bool {
		d, ok := entry.(*value.Dict)
		if !ok || d.Len() != 1 {
			return false
		}
		stays, known := kept[value.Str(d.Keys()[0])+" "+value.Str(d.Entries()[0].Value)]
		return known && !stays
	}
	for i := range all {
		all[i].Args = slices.Clone(all[i].Args)
		for j, e := range all[i].Args {
			if kind, ok := strings.CutSuffix(value.Str(e.Key), "_in"); ok && slices.Contains(appended, kind) {
				all[i].Args[j].Value = value.NewList(slices.DeleteFunc(slices.Clone(Listed(e.Value)), gone)...)
			}
		}
	}
	return all
}
