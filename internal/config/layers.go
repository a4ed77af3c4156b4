package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
)

// Layer is one file of a configuration, as it was read.
type Layer struct {
	Path string
	// Opts is nil if the file could not be read.
	Opts *value.Dict
	// Version is how the file was just before that.
	Version string
	// stage is 0 for the main file, 1 for drop-ins and 2 for what the main file includes. A later one replaces.
	stage int
}

// Version returns a text that changes when a file does. It is empty for one that is not there.
func Version(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano(), info.Mode())
}

// Versions returns the present version of each file that would be read, if the includes are still the same.
func (f *Files) Versions() map[string]string {
	versions := map[string]string{f.Layers[0].Path: Version(f.Layers[0].Path)}
	for _, pattern := range f.patterns {
		paths, _ := matches(pattern) // reading the configuration reports a bad pattern
		for _, path := range paths {
			versions[path] = Version(path)
		}
	}
	return versions
}

// matches returns the files that an include stands for.
func matches(pattern string) ([]string, error) {
	paths, err := filepath.Glob(pattern)
	return slices.DeleteFunc(paths, func(path string) bool { return filepath.Base(path)[0] == '.' }), err
}

// Exists reports whether the main file or any other is there.
func (f *Files) Exists() bool { return len(f.Layers) > 1 || f.Layers[0].Version != "" }

// LayersWith returns the files whose settings of an option are in force. There are several where maps or lists merge.
func (f *Files) LayersWith(option string) (layers []Layer) {
	for _, layer := range f.Layers {
		v, ok := layer.Opts.Lookup(option)
		if !ok {
			continue
		}
		if len(layers) > 0 {
			last := layers[len(layers)-1]
			kind := value.TypeName(v)
			if last.stage != layer.stage || kind != value.TypeName(last.Opts.Get(option)) || kind != "dict" && kind != "list" {
				layers = nil
			}
		}
		layers = append(layers, layer)
	}
	return layers
}

// Clone returns files whose options can be changed.
func (f *Files) Clone() *Files {
	clone := *f
	clone.Opts, clone.Warnings = f.Opts.Clone(), nil
	return &clone
}

// ReadLeniently calls read until it succeeds. Each time that it fails for an option, that option is taken out. It returns the
// errors by option, and under "" one that it could not get past.
func (f *Files) ReadLeniently(read func() error) map[string]error {
	faults := map[string]error{}
	for err := read(); err != nil; err = read() {
		option := blamed(err)
		faults[option] = err
		if _, was := f.Opts.Delete(option); !was || option == "" {
			break
		}
	}
	return faults
}

// Settle returns a role's core options, with their defaults, as if those that are refused had not been set. It is nil
// if even that fails.
func (f *Files) Settle(role string) (settled *Common, faults map[string]error) {
	rest := f.Clone()
	faults = rest.ReadLeniently(func() error {
		if role == "master" {
			m, err := masterOf(rest.Clone())
			if err == nil {
				settled = &m.Common
			}
			return err
		}
		m, err := minionOf(rest.Clone())
		if err == nil {
			settled = &m.Common
		}
		return err
	})
	return settled, faults
}
