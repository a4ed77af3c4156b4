package modules

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

// Pruning removes a folder if it is empty.
type Pruning struct {
	Path string
	// Recurse removes the empty folders below it first. Links are not followed.
	Recurse bool
	// OlderThan, unless 0, leaves folders that have changed within so many days. Removing one changes its parent.
	OlderThan int
	// DryRun removes nothing, and reports what would happen.
	DryRun bool
}

// Pruned is the outcome of a Pruning.
type Pruned struct {
	// Deleted has the paths, each after those below it.
	Deleted []string
	// Errors has a path and a reason for each folder that could not be removed.
	Errors []any
}

var errNotEmpty = errors.New("the folder is not empty")

// Run prunes. A folder that cannot be removed is no error, but is listed in the outcome.
func (p Pruning) Run() (*Pruned, error) {
	if p.OlderThan < 0 {
		return nil, errors.New("older_than cannot be negative")
	}
	if err := safefile.CheckRemovable(p.Path); err != nil {
		return nil, err
	}
	info, err := os.Lstat(p.Path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", p.Path)
	}
	pruned := &Pruned{}
	err = safefile.Within(p.Path, func(root *os.Root) error {
		w := pruneWalk{Pruning: p, root: root, pruned: pruned}
		w.visit(".", info)
		return nil
	})
	return pruned, err
}

// pruneWalk works through a root, so that a folder which is swapped for a link cannot lead it outside.
type pruneWalk struct {
	Pruning
	root   *os.Root
	pruned *Pruned
}

// visit prunes one folder, and reports whether it is gone.
func (w pruneWalk) visit(name string, info fs.FileInfo) bool {
	entries, err := fs.ReadDir(w.root.FS(), name)
	left := len(entries)
	for _, entry := range entries {
		if !w.Recurse || !entry.IsDir() {
			continue
		}
		below := filepath.ToSlash(filepath.Join(name, entry.Name()))
		if info, err := w.root.Lstat(below); err == nil && info.IsDir() && w.visit(below, info) {
			left--
		}
	}
	if w.OlderThan > 0 && (left < len(entries) || time.Since(info.ModTime()).Hours()/24 <= float64(w.OlderThan)) {
		return false
	}
	if err == nil && left > 0 {
		err = errNotEmpty
	}
	if err == nil && !w.DryRun {
		err = w.remove(name)
	}
	path := filepath.Join(w.Path, name)
	if err != nil {
		w.pruned.Errors = append(w.pruned.Errors, value.NewList(path, err.Error()))
		return false
	}
	w.pruned.Deleted = append(w.pruned.Deleted, path)
	return true
}

func (w pruneWalk) remove(name string) error {
	if name != "." {
		return w.root.Remove(name)
	}
	w.root.Close() // Windows does not remove a folder that is open
	return os.Remove(w.Path)
}

// Dict returns the outcome in Salt's shape.
func (p *Pruned) Dict() *value.Dict {
	deleted := value.NewList()
	for _, path := range p.Deleted {
		deleted.Items = append(deleted.Items, path)
	}
	return value.NewDict("deleted", deleted, "errors", value.NewList(p.Errors...))
}

func fileRmdir(_ context.Context, _ *runtime.Env, a struct {
	Path      AbsPath `arg:"path,required" doc:"The folder."`
	Recurse   bool    `arg:"recurse" doc:"Remove the empty folders below it first."`
	Verbose   bool    `arg:"verbose" doc:"Return a map of result, deleted and errors."`
	OlderThan int     `arg:"older_than" doc:"Leave folders that have changed within so many days."`
}) (any, error) {
	pruned, err := Pruning{Path: string(a.Path), Recurse: a.Recurse, OlderThan: a.OlderThan}.Run()
	if err != nil {
		return nil, err
	}
	ok := len(pruned.Errors) == 0 && (a.Recurse || len(pruned.Deleted) > 0)
	if !a.Verbose {
		return ok, nil
	}
	report := pruned.Dict()
	report.Set("result", ok)
	return report, nil
}
