package fileserver

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
)

// RootCheck tells a root that has gone, as with a lost mount, from one that was never made, which is usual and has no
// files. It covers the folders that an option names one by one: those that a pattern stands for come and go.
// It is safe for concurrent use.
type RootCheck struct {
	option string
	byEnv  map[string][]*checkedRoot
}

type checkedRoot struct {
	dir  string
	seen atomic.Bool
}

// NewRootCheck notes which folders of file_roots or pillar_roots are there now.
func NewRootCheck(cfg *config.Files, option string) *RootCheck {
	c := &RootCheck{option: option, byEnv: map[string][]*checkedRoot{}}
	for name, written := range cfg.Opts.Dict(option).All() {
		env := value.Str(name)
		dirs, _ := fn.Convert[[]string](written) // reading the configuration has checked them
		for _, dir := range dirs {
			if glob.IsLiteral(dir) && !strings.Contains(dir, anyEnv) {
				c.byEnv[env] = append(c.byEnv[env], &checkedRoot{dir: dir})
			}
		}
	}
	c.Forget()
	return c
}

// Check fails if a folder of an environment was there and is not now, or is a link that leads nowhere.
func (c *RootCheck) Check(env string) error {
	for _, root := range c.byEnv[env] {
		if isFolder(root.dir) {
			root.seen.Store(true)
		} else if _, err := os.Stat(root.dir); unreadable(err) {
			return fmt.Errorf("cannot read a folder of %s: %w", c.option, err)
		} else if target, err := os.Readlink(root.dir); err == nil {
			return fmt.Errorf("%s of %s is a link to %s, which is not a folder", root.dir, c.option, target)
		} else if root.seen.Load() {
			return fmt.Errorf("the folder %s of %s has gone; restore it, or go on without it by salt-run fileserver.clear_cache", root.dir, c.option)
		}
	}
	return nil
}

// Forget has the folders that are missing now count as if they had never been there.
func (c *RootCheck) Forget() {
	for _, roots := range c.byEnv {
		for _, root := range roots {
			root.seen.Store(isFolder(root.dir))
		}
	}
}

func isFolder(path string) bool {
	stat, err := os.Stat(path)
	return err == nil && stat.IsDir()
}
