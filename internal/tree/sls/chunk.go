package sls

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
)

// Chunk is one call of one state function. Plans store it.
type Chunk struct {
	Origin Origin    `cbor:"1,keyasint"`
	ID     value.Box `cbor:"2,keyasint"`
	State  string    `cbor:"3,keyasint"`
	Fun    string    `cbor:"4,keyasint"`
	// Args has every argument: name, requisites and those that every state takes.
	Args *value.Dict `cbor:"5,keyasint"`

	// order is the chunk's place as Salt's low data shows it.
	order float64
}

// Name returns the name argument, which is the id unless it was given.
func (c *Chunk) Name() any { return c.Args.Get("name") }

// Function returns the function's name, such as "file.managed".
func (c *Chunk) Function() string { return c.State + "." + c.Fun }

// Key returns the chunk's key in Salt's results.
func (c *Chunk) Key() any { return value.Concat(c.State, "_|-", c.ID.V, "_|-", c.Name(), "_|-", c.Fun) }

// Dict returns the chunk as Salt's low data has it.
func (c *Chunk) Dict() *value.Dict {
	low := value.NewDict("state", c.State, "name", c.Name(), "__sls__", c.Origin.SLS, "__env__", c.Origin.Env, "__id__", c.ID.V)
	low.Update(c.Args)
	low.Set("order", c.order)
	if c.order == math.Trunc(c.order) {
		low.Set("order", int64(c.order))
	}
	low.Set("fun", c.Fun)
	return low
}

// FirstOrder is the order of the first declaration that states none.
const FirstOrder = 10000

// Chunks expands "names" and sorts by "order", which is otherwise the order of declaration.
func Chunks(declarations []Declaration) ([]Chunk, error) {
	type placed struct {
		Chunk
		// position counts the names of a declaration from 1.
		position int
	}
	var all []placed
	var faults []error
	unordered := 1.0 // the order of a chunk that has none: after every number
	for _, d := range declarations {
		variants, named, err := d.variants()
		if err != nil {
			faults = append(faults, d.Errorf("%w", err))
		}
		for i, args := range variants {
			p := placed{Chunk: Chunk{Origin: d.Origin, ID: value.Box{V: d.ID}, State: d.State, Fun: d.Fun, Args: args, order: float64(d.order)}}
			if args.Has("__env__") {
				p.Origin.Env = cmp.Or(args.Str("__env__"), d.Env)
				args.Delete("__env__")
			}
			if named {
				p.position = i + 1
			}
			if stated, ok := args.Lookup("order"); ok {
				p.order, _ = value.Number(stated)
			}
			if p.order >= unordered {
				unordered = p.order + 100
			}
			all = append(all, p)
		}
	}
	if faults != nil {
		return nil, errors.Join(faults...)
	}
	for i := range all {
		all[i].order = all[i].place(unordered)
	}
	slices.SortStableFunc(all, func(a, b placed) int {
		if c := cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.position, b.position)); c != 0 {
			return c
		}
		return cmp.Compare(a.State+value.Str(a.Name())+a.Fun, b.State+value.Str(b.Name())+b.Fun)
	})
	chunks := make([]Chunk, len(all))
	for i, p := range all {
		p.order += float64(p.position) / 10000
		chunks[i] = p.Chunk
	}
	return chunks, nil
}

// place returns the number that the chunk's order stands for.
func (c *Chunk) place(unordered float64) float64 {
	last, stated := unordered+1_000_000, c.Args.Get("order")
	_, isNumber := value.Number(stated)
	switch {
	case c.order < 0:
		return last + c.order
	case c.order > 0, isNumber, value.Equal(stated, "first"):
		return c.order
	case value.Equal(stated, "last"):
		return last
	}
	return unordered
}

// variants returns the arguments of each of the declaration's chunks, and whether "names" gave them.
func (d *Declaration) variants() (variants []*value.Dict, named bool, err error) {
	if d.Fun == "" {
		return nil, false, fmt.Errorf("the id %s names the module %s and no function", value.Show(d.ID), d.State)
	}
	args := value.NewDict("name", d.ID)
	for _, e := range d.Args {
		if e.Key != "name" || e.Value != nil {
			args.Put(e)
		}
	}
	names, _ := args.Delete("names")
	if !value.Truth(names) {
		return []*value.Dict{args}, false, nil
	}
	items, ok := value.Items(names)
	if byName, isMap := names.(*value.Dict); isMap {
		items = byName.Keys()
	} else if !ok {
		return nil, false, fmt.Errorf("names is %s, want a list", value.Show(names))
	}
	seen := map[string]bool{}
	for _, name := range items {
		variant := args.Clone()
		if entry, ok := name.(*value.Dict); ok && entry.Len() == 1 {
			name = entry.Keys()[0]
			own, err := ownArguments(entry.Entries()[0].Value)
			if err != nil {
				return nil, false, fmt.Errorf("the arguments of the name %s %w", value.Show(name), err)
			}
			variant.Update(own)
		}
		if !seen[value.Str(name)] {
			seen[value.Str(name)] = true
			variant.Set("name", name)
			variants = append(variants, variant)
		}
	}
	return variants, true, nil
}

// ownArguments reads the arguments of one entry of "names".
func ownArguments(written any) (*value.Dict, error) {
	own, ok := value.Repack(written)
	if !ok && written != nil {
		return nil, errors.New("must be a list")
	}
	if value.Marks(value.Tuple(own.Keys()))&value.Event != 0 {
		return nil, errors.New("come from an event, which may give only values")
	}
	return own, nil
}
