package requisite

import (
	"fmt"
	"slices"

	"github.com/natronhq/natron/internal/glob"
	"github.com/natronhq/natron/internal/sls"
	"github.com/natronhq/natron/internal/value"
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

// resolve returns the chunks that a requisite of the chunk self names, and the entries that name none.
func (x *index) resolve(written any, self int) (on []int, missing []string, err error) {
	entries, ok := value.Items(written)
	if !ok && written != nil {
		entries = []any{written}
	}
	for _, entry := range entries {
		module, name := "id", entry
		if d, ok := entry.(*value.Dict); ok && d.Len() == 1 {
			module, name = value.Str(d.Keys()[0]), d.Entries()[0].Value
		}
		switch name.(type) {
		case nil, *value.Dict, *value.List:
			return nil, nil, fmt.Errorf("has %s, want an id or \"module: id\"", value.Show(entry))
		}
		found := x.find(module, name)
		if len(found) == 0 {
			missing = append(missing, module+": "+value.Str(value.Mask(name)))
		} else if len(found) > 1 {
			// A pattern, or a name that several share, does not mean the chunk that it is written in.
			found = slices.DeleteFunc(found, func(i int) bool { return i == self })
		}
		on = append(on, found...)
	}
	return on, missing, nil
}

func (x *index) find(module string, name any) []int {
	table, pattern := x.byName, value.Str(name)
	if module == "sls" {
		table = x.bySLS
	}
	found := slices.Clone(table[pattern])
	if found == nil && !glob.IsLiteral(pattern) && value.Marks(name) == 0 {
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
