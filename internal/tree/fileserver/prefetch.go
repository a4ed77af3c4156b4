package fileserver

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/natronhq/natron/internal/panics"
)

// prefetchers is how many files are asked for at a time. On a slow link, the answers to more would come after their requests
// had been repeated.
const prefetchers = 8

// Prefetch has a snapshot ask for several files at a time, so that using them one after another does not take a round trip
// to the master for each. It does nothing for another source. It stops at the first error, which whoever uses that file meets then.
func Prefetch(ctx context.Context, source Source, env string, paths []string) {
	files, remembers := source.(*snapshot)
	if !remembers {
		return
	}
	requests, unfailed := errgroup.WithContext(ctx)
	requests.SetLimit(prefetchers)
	for i := 0; i < len(paths) && unfailed.Err() == nil; i++ {
		requests.Go(func() error {
			return panics.Catch(func() error {
				_, err := files.Stat(ctx, env, paths[i])
				return err
			})
		})
	}
	_ = requests.Wait()
}
