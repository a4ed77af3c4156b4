package sls

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/natronhq/natron/internal/value"
)

// Chunk is one call of one state function. Plans store it.
type Chunk struct {
	Origin Origin    `cbor:"1,keyasint"`
	ID     value.Box `cbor:"2,keyasint"`
	State  string    `cbor:"3,keyasint"`
	Fun    string    `cbor:"4,keyasint"`
	// Args has every argument: name, requisites and those that every state takes.
	Args *value.Dict `cbor:"5,keyasint"`
}

// Name returns the name argument, which is the id unless it was given.
func (c *Chunk) Name() any { return c.Args.Get("name") }

// Function returns the function's name, such as "file.managed".
func (c *Chunk) Function() string { return c.State + "." + c.Fun }

// Key returns the chunk's key in Salt's results.
func (c *Chunk) Key() any { return value.Concat(c.State, "_|-", c.ID.V, "_|-", c.Name(), "_|-", c.Fun) }

// FirstOrder is the order of the first declaration that states none.
const FirstOrder = 10000

// Chunks expands "names" and sorts by "order", which is otherwise the order of declaration.
func Chunks(declarations []Declaration) ([]Chunk, error) {
	type ordered struct {
		Chunk
		order float64
	}
	var all []ordered
	for i, d := range declarations {
		if d.Fun == "" {
			return nil, d.Errorf("the id %s names the module %s and no function", value.Show(d.ID), d.State)
		}
		args := value.NewDict("name", d.ID)
		for _, e := range d.Args {
			if e.Key != "name" || e.Value != nil {
				args.Put(e)
			}
		}
		order, err := orderOf(args.Get("order"), FirstOrder+i)
		if err != nil {
			return nil, d.Errorf("%w", err)
		}
		variants, err := expandNames(args)
		if err != nil {
			return nil, d.Errorf("%w", err)
		}
		for _, args := range variants {
			all = append(all, ordered{Chunk{d.Origin, value.Box{V: d.ID}, d.State, d.Fun, args}, order})
		}
	}
	slices.SortStableFunc(all, func(a, b ordered) int { return cmp.Compare(a.order, b.order) })
	chunks := make([]Chunk, len(all))
	for i := range all {
		chunks[i] = all[i].Chunk
	}
	return chunks, nil
}

func orderOf(order any, fallback int) (float64, error) {
	const last = 1e15
	n, isNumber := value.Number(order)
	switch {
	case order == nil:
		return float64(fallback), nil
	case isNumber && n < 0:
		return last + n, nil
	case isNumber, value.Equal(order, "first"):
		return n, nil
	case value.Equal(order, "last"):
		return last, nil
	}
	return 0, fmt.Errorf("order is %s, want a number, first or last", value.Show(order))
}

func expandNames(args *value.Dict) ([]*value.Dict, error) {
	names, _ := args.Delete("names")
	if !value.Truth(names) {
		return []*value.Dict{args}, nil
	}
	items, ok := value.Items(names)
	if !ok {
		return nil, fmt.Errorf("names is %s, want a list", value.Show(names))
	}
	var variants []*value.Dict
	seen := value.NewDict()
	for _, name := range items {
		variant := args.Clone()
		if d, ok := name.(*value.Dict); ok && d.Len() == 1 {
			own, ok := value.Repack(d.Entries()[0].Value)
			if name = d.Keys()[0]; !ok {
				return nil, fmt.Errorf("the arguments of the name %s must be a list", value.Show(name))
			}
			variant.Update(own)
		}
		if !seen.Has(name) {
			seen.Set(name, true)
			variant.Set("name", name)
			variants = append(variants, variant)
		}
	}
	return variants, nil
}
