package store

import "github.com/natronhq/natron/internal/record"

// WatchTables hold watch state.
type WatchTables struct{}

func (*WatchTables) tables() map[string]table { return nil }

func (*State) foldWatch(*record.Record) {}
