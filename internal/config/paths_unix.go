//go:build unix

package config

import "github.com/natronhq/natron/internal/lang/value"

func systemDir() string { return "/etc/salt" }

// systemDefaults returns the defaults that differ from the declared ones.
func systemDefaults() *value.Dict { return nil }
