package grains

import (
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
)

// Fixed returns a store of another machine's grains, for the templates that a master renders on its behalf.
func Fixed(cfg *config.Minion, grains *value.Dict) *Store {
	return &Store{config: cfg, core: grains.Clone, written: value.NewDict(), all: grains}
}
