package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/natronhq/natron/master/connect"
)

// The key has the time beside the seq, since another master, or this one after a restore, gives the same seq to another event.
const createTable = `create table if not exists %s (
	seq bigint not null, time timestamptz not null, tag text not null, data jsonb not null,
	sender text, username text, cause bigint, primary key (seq, time))`

const copyEvents = `copy %s (seq, time, tag, data, sender, username, cause) from stdin`

// insertEvents names no key after "on conflict", since that would need the right to select. prepareTable checks the key instead.
const insertEvents = `insert into %s (seq, time, tag, data, sender, username, cause)
	select * from jsonb_to_recordset($1::jsonb)
	as event (seq bigint, time timestamptz, tag text, data jsonb, sender text, "user" text, cause bigint)
	on conflict do nothing`

// requireSync keeps a server from acknowledging rows that its crash would lose.
const requireSync = `select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off'`

// listKeys gives a row for each index that can make an insert do nothing: its name, whether it has both seq and time, whether it has
// nothing else and covers all rows, and whether it has a column that the server numbers.
const listKeys = `select indexrelid::regclass, names @> '{seq,time}',
		names <@ '{seq,time}' and indisunique and indisvalid and indpred is null and indexprs is null, numbered
	from pg_index, lateral (
		select coalesce(array_agg(attname::text), '{}') as names,
			bool_or(attname <> 'seq' and pg_get_serial_sequence($1, attname) is not null) as numbered
		from pg_attribute where attrelid = indrelid and attnum = any ((indkey::int2[])[0:indnkeyatts - 1])) as columns
	where indrelid = to_regclass($1) and (indisunique or indisexclusion)`

// maxIdentifier is the length at which PostgreSQL cuts a name.
const maxIdentifier = 63

func checkIdentifier(option, name string) error {
	if !connect.IsSDB(name) && (len(name) > maxIdentifier || strings.ContainsRune(name, 0)) {
		return fmt.Errorf("%q is %q, want a name of at most %d bytes, without NUL", option, name, maxIdentifier)
	}
	return nil
}

func qualifiedName(schema, table string) string {
	quote := func(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
	if schema == "" {
		return quote(table)
	}
	return quote(schema) + "." + quote(table)
}

// prepareTable makes a table that is missing. One that exists must take each event once, and take no event for another.
func prepareTable(ctx context.Context, conn *pgconn.PgConn, table string) error {
	query := func(sql string) *pgconn.Result {
		return conn.ExecParams(ctx, sql, [][]byte{[]byte(table)}, nil, nil, nil).Read()
	}
	// "if not exists" alone would need the right to create.
	missing := query("select 1 where to_regclass($1) is null")
	if missing.Err != nil {
		return missing.Err
	}
	if len(missing.Rows) > 0 {
		if err := conn.Exec(ctx, fmt.Sprintf(createTable, table)).Close(); err != nil {
			return fmt.Errorf("it does not exist, and cannot be made: %w", err)
		}
	}
	keys := query(listKeys)
	if keys.Err != nil {
		return keys.Err
	}
	hasKey := false
	for _, row := range keys.Rows {
		name, hasBoth, hasNoMore, isNumbered := row[0], string(row[1]) == "t", string(row[2]) == "t", string(row[3]) == "t"
		if !hasBoth && !isNumbered {
			return fmt.Errorf("its unique index %s could take two events for one; it needs both seq and time", name)
		}
		hasKey = hasKey || hasBoth && hasNoMore
	}
	if !hasKey {
		return errors.New("it has no primary key or unique index on (seq, time), so an event could be stored twice")
	}
	return nil
}
