package store

import "github.com/natronhq/natron/internal/record"

// CloudTables hold cloud state.
type CloudTables struct{}

func (*CloudTables) tables() map[string]table { return nil }

func (*State) foldCloud(*record.Record) {}
