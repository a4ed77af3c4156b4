package fileserver

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/natronhq/natron/internal/panics"
)

// prefetchers is how many files are asked for at a time.
const prefetchers = 32

// Prefetch has a snapshot ask for several files at a time, so that using them one after another does not take a round trip
// to the master for each. It does nothing for another source. Whoever uses a file that fails meets the error then.
func Prefetch(ctx context.Context, source Source, env string, paths []string) {
	files, remembers := source.(*snapshot)
	if !remembers {
		return
	}
	var requests errgroup.Group
	requests.SetLimit(prefetchers)
	for i := 0; i < len(paths) && ctx.Err() == nil; i++ {
		requests.Go(func() error {
			return panics.Catch(func() error {
				_, err := files.Stat(ctx, env, paths[i])
				return err
			})
		})
	}
	_ = requests.Wait()
}
