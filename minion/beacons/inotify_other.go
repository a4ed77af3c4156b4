//go:build !linux

package beacons

import (
	"errors"

	"github.com/natronhq/natron/internal/fn"
)

func newInotify(fn.Args) (probe, error) { return nil, errors.New("inotify needs Linux") }
