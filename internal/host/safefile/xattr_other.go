//go:build unix && !linux

package safefile

import "os"

// inheritXattrs does nothing: extended attributes are kept on Linux alone.
func inheritXattrs(*os.File, Tree, string) error { return nil }
