package config

import (
	"path/filepath"
	"strings"
)

// SaltDir returns the folder that an option such as pki_dir or cachedir names. As in Salt, it lies below root_dir even if
// it is written as an absolute path.
func (c *Common) SaltDir(option string) string {
	path := filepath.Clean(c.Opts.Str(option))
	if c.Origins[option] == "" { // the default has root_dir in it
		return path
	}
	root, err := filepath.Abs(c.RootDir)
	if err != nil {
		root = c.RootDir
	}
	if path == root || strings.HasPrefix(path, root+string(filepath.Separator)) {
		return path
	}
	return filepath.Join(root, path)
}
