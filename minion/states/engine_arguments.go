package states

import (
	"slices"

	"github.com/natronhq/natron/internal/tree/requisite"
)

// ForEngine reports whether an argument is one that every state takes. Guarded is set for a state that has an onlyif,
// an unless or a check_cmd, whose commands take some more.
func ForEngine(name string, guarded bool) bool {
	return name == "__env__" || requisite.Takes(name) || slices.Contains(universal, name) || guarded && slices.Contains(sharedWithGuards, name)
}
