package fileserver

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"
	"testing"
)

// gathering is a master that answers its first two requests only once it has both. Each file holds its own name.
type gathering struct {
	Master
	first    sync.WaitGroup
	requests atomic.Int64
}

var errUnreadable = errors.New("it cannot be read")

func (g *gathering) Describe(_ context.Context, r Request) (Description, error) {
	if g.requests.Add(1) <= 2 {
		g.first.Done()
		g.first.Wait()
	}
	if err := map[string]error{"missing": fs.ErrNotExist, "broken": errUnreadable}[r.Path]; err != nil {
		return Description{}, err
	}
	return Description{infoOf([]byte(r.Path), 0o644), []byte(r.Path)}, nil
}

func TestPrefetchAsksAtOnceAndLeavesErrorsToTheReader(t *testing.T) {
	master := &gathering{}
	master.first.Add(2)
	files, paths := Snapshot(Remote{Master: master}), []string{}
	for i := range 100 {
		paths = append(paths, fmt.Sprint("file", i))
	}
	Prefetch(t.Context(), files, "base", append(paths, "broken"))
	for _, path := range paths {
		if data, err := files.Read(t.Context(), "base", path); err != nil || string(data) != path {
			t.Errorf("%s has %q, or %v", path, data, err)
		}
	}
	if asked := master.requests.Load(); asked != int64(len(paths)+1) {
		t.Errorf("%d files took %d requests", len(paths)+1, asked)
	}
	for path, want := range map[string]error{"missing": fs.ErrNotExist, "broken": errUnreadable} {
		if _, err := files.Read(t.Context(), "base", path); !errors.Is(err, want) {
			t.Errorf("%s gave %v", path, err)
		}
	}
}
