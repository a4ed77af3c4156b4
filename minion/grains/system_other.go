//go:build !darwin && !windows

package grains

import "github.com/natronhq/natron/internal/lang/value"

// systemGrains returns what a system tells only through calls of its own. This one has it all in files.
func systemGrains() *value.Dict { return nil }
