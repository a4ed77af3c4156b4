package cloud

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/render"
)

const treePrefix = "salt://"

// mapFile is a rendered map.
type mapFile struct {
	// name is an absolute path, a salt:// URL, or mapData.
	name     string
	profiles *value.Dict
}

// mapData is the name of a map that a call brings along.
const mapData = "map_data"

// mapReader collects a map and those that it includes, each once, and each after those that it includes.
type mapReader struct {
	renderer  *render.Renderer
	configDir string
	files     []mapFile
	read      map[string]bool
}

// ReadMap returns the machines of a map and of those that it includes, each after those that it requires. The map is the
// file or salt:// URL name, or else data.
func ReadMap(ctx context.Context, renderer *render.Renderer, configDir, name string, data any) (_ []Order, err error) {
	r := &mapReader{renderer: renderer, configDir: configDir, read: map[string]bool{}}
	switch {
	case name == "":
		err = r.add(ctx, mapData, data, nil)
	case strings.HasPrefix(name, treePrefix):
		err = r.load(ctx, name, nil)
	default:
		err = r.load(ctx, onMaster(configDir, name), nil)
	}
	if err != nil {
		return nil, err
	}
	return ordersOf(r.files)
}

// load renders a map. Chain holds the identities of those that include it.
func (r *mapReader) load(ctx context.Context, name string, chain []string) (err error) {
	file := render.File{Name: name, Env: "base"}
	if inTree, ok := strings.CutPrefix(name, treePrefix); ok {
		file, err = r.renderer.Load(ctx, "base", inTree)
	} else {
		var text []byte
		text, err = os.ReadFile(name)
		file.Text = source.Decode(text)
	}
	if err != nil {
		return err
	}
	rendered, err := r.renderer.Render(ctx, file)
	if err != nil {
		return err
	}
	return r.add(ctx, name, rendered, chain)
}

func (r *mapReader) add(ctx context.Context, name string, rendered any, chain []string) error {
	r.read[MapIdentity(name)] = true
	profiles, ok := rendered.(*value.Dict)
	if included := chain != nil; !ok && rendered != nil || profiles.Len() == 0 && !included {
		return source.Errorf(name, 1, "want a map from each profile to its machines")
	}
	for _, entry := range profiles.Entries() {
		if value.Str(entry.Key) == "include" && entry.Value != nil {
			if err := r.include(ctx, name, entry.Value, append(chain, MapIdentity(name))); err != nil {
				return source.Errorf(name, entry.Line, "include: %w", err)
			}
		}
	}
	profiles = profiles.Clone()
	profiles.Delete("include")
	r.files = append(r.files, mapFile{name, profiles})
	return nil
}

func (r *mapReader) include(ctx context.Context, from string, written any, chain []string) error {
	patterns, err := fn.Convert[[]string](written)
	if err != nil {
		return err
	}
	for _, pattern := range patterns {
		names, err := r.matches(ctx, from, pattern)
		if err != nil {
			return err
		}
		for _, name := range names {
			if id := MapIdentity(name); slices.Contains(chain, id) {
				return IncludeCycle(chain, id)
			} else if r.read[id] {
				continue
			}
			if err := r.load(ctx, name, chain); err != nil {
				return err
			}
		}
	}
	return nil
}

// matches returns the maps that an entry of include names. A relative one is beside the map that has it.
func (r *mapReader) matches(ctx context.Context, from, pattern string) ([]string, error) {
	inTree, isURL := strings.CutPrefix(pattern, treePrefix)
	switch fromTree, ok := strings.CutPrefix(from, treePrefix); {
	case isURL:
	case ok && !filepath.IsAbs(pattern) && !strings.HasPrefix(pattern, "~/"):
		inTree = path.Join(path.Dir(fromTree), pattern)
	case filepath.IsAbs(from):
		return IncludedFiles(from, pattern)
	default:
		return IncludedFiles(filepath.Join(r.configDir, mapData), pattern)
	}
	wildcard := strings.IndexAny(inTree, wildcards)
	if wildcard < 0 {
		return []string{treePrefix + inTree}, nil
	}
	listed, err := r.renderer.Files.List(ctx, "base", inTree[:wildcard])
	if err != nil {
		return nil, err
	}
	var names []string
	for _, name := range listed {
		if matched, err := path.Match(inTree, name); err != nil {
			return nil, fmt.Errorf("%s: %w", pattern, err)
		} else if matched && treePrefix+name != from {
			names = append(names, treePrefix+name)
		}
	}
	return names, nil
}

const wildcards = "*?["

// IncludedFiles returns the files on the master that an entry of include names in the map from. A name must exist. A
// pattern may match nothing, and passes over folders, hidden files and that map itself.
func IncludedFiles(from, pattern string) ([]string, error) {
	full := onMaster(filepath.Dir(from), pattern)
	if !strings.ContainsAny(pattern, wildcards) {
		_, err := os.Stat(full)
		return []string{full}, err
	}
	names, err := filepath.Glob(full)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	hidden := func(name string) bool { return strings.HasPrefix(filepath.Base(name), ".") }
	return slices.DeleteFunc(names, func(name string) bool {
		info, err := os.Stat(name)
		return err == nil && info.IsDir() || hidden(name) && !hidden(full) || MapIdentity(name) == MapIdentity(from)
	}), nil
}

// MapIdentity returns the one name of a map that may have several.
func MapIdentity(name string) string {
	if inTree, ok := strings.CutPrefix(name, treePrefix); ok {
		return treePrefix + path.Clean(inTree)
	} else if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	return name
}

// IncludeCycle is the error for a map that the last of a chain includes, and that is in the chain.
func IncludeCycle(chain []string, name string) error {
	return fmt.Errorf("maps include each other: %s -> %s", strings.Join(chain, " -> "), name)
}
