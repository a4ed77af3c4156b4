package requisite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/sls"
)

// index finds the chunks that a requisite names.
type index struct {
	chunks        []sls.Chunk
	byName, bySLS map[string][]int // byName holds ids too
}

func newIndex(chunks []sls.Chunk) *index {
	x := &index{chunks: chunks, byName: map[string][]int{}, bySLS: map[string][]int{}}
	for i := range chunks {
		id, name := value.Str(chunks[i].ID.V), value.Str(chunks[i].Name())
		x.byName[id] = append(x.byName[id], i)
		if name != id {
			x.byName[name] = append(x.byName[name], i)
		}
		x.bySLS[chunks[i].Origin.SLS] = append(x.bySLS[chunks[i].Origin.SLS], i)
	}
	return x
}

// reference is one entry of a requisite.
type reference struct {
	// module is a state module, "sls", or "id" for any.
	module string
	name   any
}

func (r reference) String() string { return r.module + ": " + value.Str(value.Mask(r.name)) }

func references(written any) ([]reference, error) {
	var all []reference
	for _, entry := range sls.Listed(written) {
		d, ok := entry.(*value.Dict)
		if !ok {
			d = value.NewDict("id", entry)
		}
		for key, name := range d.All() {
			if value.Depth(name) > 0 {
				return nil, fmt.Errorf("has %s, want an id or \"module: id\"", value.Show(entry))
			}
			if module, _, _ := strings.Cut(value.Str(key), "."); name != nil {
				all = append(all, reference{module, name})
			}
		}
	}
	return all, nil
}

// resolve returns the chunks that a requisite of the chunk self names, and the entries that name none.
func (x *index) resolve(written any, self int) (on []int, missing []reference, err error) {
	all, err := references(written)
	for _, r := range all {
		found := x.find(r.module, r.name)
		if len(found) == 0 {
			missing = append(missing, r)
		} else if len(found) > 1 {
			// A pattern, or a name that several share, does not mean the chunk that it is written in.
			found = slices.DeleteFunc(found, func(i int) bool { return i == self })
		}
		on = append(on, found...)
	}
	return on, missing, err
}

func (x *index) find(module string, name any) []int {
	table, pattern := x.byName, value.Str(name)
	if module == "sls" {
		table = x.bySLS
	}
	found := slices.Clone(table[pattern])
	if found == nil && !glob.IsLiteral(pattern) && value.Marks(name)&value.Event == 0 {
		for key, chunks := range table {
			if glob.Match(pattern, key) {
				found = append(found, chunks...)
			}
		}
		slices.Sort(found)
		found = slices.Compact(found)
	}
	return slices.DeleteFunc(found, func(i int) bool {
		return module != "id" && module != "sls" && x.chunks[i].State != module
	})
}
