package store

import "github.com/natronhq/natron/internal/record"

// MineTables hold what minions share with each other.
type MineTables struct{}

func (*MineTables) tables() map[string]table { return nil }

func (*State) foldMine(*record.Record) {}
