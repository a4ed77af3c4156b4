package api

import (
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"
)

// reloadable holds what was loaded from some files, and loads it again when one of them has changed.
type reloadable[T any] struct {
	paths []string
	load  func() (T, error)

	mu     sync.Mutex
	seen   []fs.FileInfo
	loaded T
}

// get returns the present content. With an error it returns the last that could be loaded.
func (w *reloadable[T]) get() (T, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	infos, settled := make([]fs.FileInfo, len(w.paths)), true
	for i, path := range w.paths {
		info, err := os.Stat(path)
		if err != nil {
			return w.loaded, err
		}
		// A second change within one tick of the file system's clock would look like none.
		infos[i], settled = info, settled && time.Since(info.ModTime()).Abs() > 2*time.Second
	}
	if slices.EqualFunc(infos, w.seen, func(a, b fs.FileInfo) bool {
		return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
	}) {
		return w.loaded, nil
	}
	loaded, err := w.load()
	w.seen = nil
	if err != nil {
		return w.loaded, err
	}
	w.loaded = loaded
	if settled {
		w.seen = infos
	}
	return loaded, nil
}
