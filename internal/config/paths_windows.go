package config

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/natronhq/natron/internal/lang/value"
)

// inSaltHome returns a path below the folder in which Salt's installer puts everything.
func inSaltHome(path string) string {
	return filepath.Join(cmp.Or(os.Getenv("ProgramData"), `C:\ProgramData`), "Salt Project", "Salt", path)
}

func systemDir() string { return inSaltHome("conf") }

// systemDefaults returns the defaults that differ from the declared ones.
func systemDefaults() *value.Dict {
	roots := func(path string) *value.Dict { return value.NewDict("base", value.NewList(inSaltHome(path))) }
	return value.NewDict("root_dir", inSaltHome(""), "file_roots", roots("srv/salt"), "pillar_roots", roots("srv/pillar"),
		"hosts.file", filepath.Join(cmp.Or(os.Getenv("SystemRoot"), `C:\Windows`), "System32", "drivers", "etc", "hosts"))
}
