//go:build integration && linux

package postgres

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"math"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/connect"
	"github.com/natronhq/natron/master/connect/postgres/postgrestest"
	"github.com/natronhq/natron/master/connect/sinktest"
)

// database is a test's view of the server, with the options of a sink that has a table of its own.
type database struct {
	*testing.T
	server  *postgrestest.Server
	options Options
}

// TestSink has all the cases, since making a database takes longer than they do.
func TestSink(t *testing.T) {
	server, err := postgrestest.Start()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	tables := 0
	fresh := func(t *testing.T) *database {
		tables++
		return &database{t, server, Options{
			Host: postgrestest.Host, Port: server.Port, Database: postgrestest.Database, Table: fmt.Sprint("events", tables),
			Credentials: connect.Credentials{Username: postgrestest.User, Password: postgrestest.Password},
		}}
	}
	for name, test := range map[string]func(*database){
		"the contract":                                    passesContract,
		"a row has the event's fields":                    rowHasFields,
		"a seq is stored once for each event that has it": seqOfAnotherLog,
		"a user may only insert":                          insertOnly,
		"names stay identifiers":                          namesStayIdentifiers,
		"a table's keys are checked":                      keysAreChecked,
		"only a row that does not fit is refused":         rowIsRefused,
		"what an operator can fix is no refusal":          noRefusal,
		"rows outlive a crash, and TLS is verified":       crashAndTLS,
	} {
		t.Run(name, func(t *testing.T) { test(fresh(t)) })
	}
}

func (d *database) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

// query returns rows as lines, with | between the cells. TABLE_ in it is the sink's table.
func (d *database) query(sql string) string {
	d.Helper()
	rows, err := d.server.QueryIn(d.Context(), d.options.Database, strings.ReplaceAll(sql, "TABLE_", qualifiedName(d.options.Schema, d.options.Table)))
	d.must(err)
	var lines []string
	for _, row := range rows {
		lines = append(lines, strings.Join(row, "|"))
	}
	return strings.Join(lines, "\n")
}

func (d *database) expect(sql, want string) {
	d.Helper()
	if got := d.query(sql); got != want {
		d.Fatalf("%s gives\n%s\nwant\n%s", sql, got, want)
	}
}

func (d *database) open() connect.Sink {
	d.Helper()
	opened, err := Open(d.Context(), connect.Setup{}, d.options)
	d.must(err)
	d.Cleanup(func() { _ = opened.Close() }) // the server may have been killed
	return opened
}

func (d *database) failsToOpen(part string) {
	d.Helper()
	if _, err := Open(d.Context(), connect.Setup{}, d.options); err == nil || !strings.Contains(err.Error(), part) {
		d.Fatalf("the error is %v, want one with %q", err, part)
	}
}

func (d *database) send(events ...connect.Event) {
	d.Helper()
	if sent, err := d.open().Send(d.Context(), events); sent != len(events) || err != nil {
		d.Fatalf("sent %d of %d: %v", sent, len(events), err)
	}
}

// failsToSend sends the events 1 to 9, of which the sixth is odd.
func (d *database) failsToSend(odd connect.Event, wantSent int, wantRefusal bool) {
	d.Helper()
	events := []connect.Event{event(1), event(2), event(3), event(4), event(5), odd, event(7), event(8), event(9)}
	sent, err := d.open().Send(d.Context(), events)
	if refusal := new(connect.RefusedError); sent != wantSent || err == nil || errors.As(err, &refusal) != wantRefusal {
		d.Fatalf("sent %d, with the error %#v", sent, err)
	}
}

func event(seq uint64, data ...any) connect.Event {
	return connect.Event{Logged: wire.Logged{Seq: seq, Time: 1_700_000_000_000_001, Tag: "t", Data: value.NewDict(data...)}}
}

const columns = "seq bigint, time timestamptz, tag text, data jsonb, sender text, username text, cause bigint"

func passesContract(d *database) {
	d.open()
	d.query("alter table TABLE_ add check (not data ? 'odd')")
	sinktest.Run(d.T, sinktest.Server{
		Driver: connect.NewDriver("postgres", Open),
		Options: fmt.Sprintf("{host: %s, port: %d, database: %s, username: %s, password: %s, table: %s}",
			d.options.Host, d.options.Port, d.options.Database, d.options.Username, d.options.Password, d.options.Table),
		Received: func() (events []wire.Logged) {
			for line := range strings.Lines(d.query("select to_json(event) from TABLE_ as event order by seq")) {
				events = append(events, sinktest.Parse(d.T, []byte(line)))
			}
			return events
		},
		Stop:  d.server.Kill,
		Start: func() { d.must(d.server.Restart()) },
		Spoil: func(event *connect.Event) { event.Data.Set("odd", true) },
	})
	d.expect("select count(*) - count(distinct seq) from TABLE_", "0")
}

func rowHasFields(d *database) {
	full := event(1, "a", int64(math.MaxInt64))
	full.Sender, full.User, full.Cause = "web1", "ann", 9
	odd := event(2, "k\x00", "\x00\xff\\u0000\\\x00😀\x7f", "n", value.NewList(math.NaN(), math.Inf(1), 1e308, 5e-324))
	odd.Tag, odd.User = "t\x00\xfe'", "a\t\r\n\\.\n\\N"
	d.send(full, odd)
	d.expect("select username from TABLE_ where seq = 2", odd.User)
	const whole = "select event from TABLE_ as event order by seq"
	copied := d.query(whole)
	d.query("delete from TABLE_")
	d.send(full, odd, odd) // a repeat takes the other way in
	d.expect(whole, copied)
	d.expect("select seq, time at time zone 'UTC', tag, data, sender, username, cause from TABLE_ where seq = 1",
		`1|2023-11-14 22:13:20.000001|t|{"a": 9223372036854775807}|web1|ann|9`)
	d.expect("select tag, data->>'k\ufffd', data->'n'->0, data->'n'->1, (data->'n'->2)::float8, num_nulls(sender, username, cause) from TABLE_ where seq = 2",
		"t\ufffd\ufffd'|\ufffd\ufffd\\u0000\\\ufffd😀\x7f|null|null|1e+308|2")
}

func seqOfAnotherLog(d *database) {
	other := event(2, "log", "restored")
	other.Time++
	d.send(event(1), event(2))
	d.send(event(2), event(3))
	d.send(other)
	d.send(other)
	d.expect("select seq, data->>'log' from TABLE_ order by seq, time", "1|\n2|\n2|restored\n3|")
}

func insertOnly(d *database) {
	d.query("create user writer password 'written'; revoke create on schema public from public")
	owner, writer := d.options.Credentials, connect.Credentials{Username: "writer", Password: "written"}
	d.options.Credentials = writer
	d.failsToOpen("does not exist, and cannot be made")
	d.options.Credentials = owner
	d.open()
	d.options.Credentials = writer
	d.failsToSend(event(6), 0, false)
	d.query("grant insert on TABLE_ to writer")
	d.send(event(1))
	d.send(event(1), event(2))
	d.query("alter table TABLE_ enable row level security; create policy all_rows on TABLE_ for insert with check (true)")
	d.send(event(2), event(3))
	d.expect("select count(*) from TABLE_", "3")
}

func namesStayIdentifiers(d *database) {
	d.query(`create schema "My.Schema"`)
	d.options.Schema, d.options.Table = "My.Schema", `a"; drop table b; -- %s $1`
	d.send(event(1))
	d.send(event(2))
	d.expect("select tablename from pg_tables where schemaname = 'My.Schema'", d.options.Table)
}

func keysAreChecked(d *database) {
	for keys, want := range map[string]string{
		"check (true)":                                   "no primary key",
		"primary key (seq)":                              "could take two events for one",
		"primary key (seq) include (time)":               "could take two events for one",
		"primary key (seq, time), unique (tag)":          "could take two events for one",
		"id bigserial, primary key (id, seq, time)":      "no primary key",
		"id bigserial primary key, unique (time, seq)":   "",
		"primary key (seq, time), note text default 'x'": "",
	} {
		d.query(fmt.Sprintf("drop table if exists TABLE_; create table TABLE_ (%s, %s)", columns, keys))
		if want != "" {
			d.failsToOpen(want)
			continue
		}
		d.send(event(1))
		d.send(event(1), event(2))
		d.expect("select count(*) from TABLE_", "2")
	}
}

func rowIsRefused(d *database) {
	d.open()
	d.query("alter table TABLE_ add check (not data ? 'odd')")
	d.failsToSend(event(6, "odd", true), 5, true)
	d.expect("select count(*), max(seq) from TABLE_", "5|5")
	d.query("create database latin encoding 'LATIN1' template template0")
	d.options.Database = "latin"
	d.failsToSend(event(6, "text", "😀"), 5, true)
}

func noRefusal(d *database) {
	d.query(fmt.Sprintf("create table TABLE_ (%s, primary key (seq, time)) partition by range (time)", columns))
	d.failsToSend(event(6), 0, false)
	d.query("create table every_day partition of TABLE_ default; alter table TABLE_ add extra text not null")
	d.failsToSend(event(6), 0, false)
	d.query("alter table TABLE_ drop extra")
	d.send(event(1), event(1))
	d.options.Password = "wrong"
	d.failsToOpen("password authentication failed")
}

func crashAndTLS(d *database) {
	web := httptest.NewTLSServer(nil) // only for its certificate
	web.Close()
	key, err := x509.MarshalPKCS8PrivateKey(web.TLS.Certificates[0].PrivateKey)
	d.must(err)
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw})
	file, err := d.server.WriteFile("tls.pem", append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), cert...))
	d.must(err)
	plain := d.open()
	d.options.TLS = connect.TLS{Enabled: true, CA: string(cert)}
	d.failsToOpen("refused TLS")

	d.server.Kill()
	if sent, err := plain.Send(d.Context(), []connect.Event{event(1)}); sent != 0 || err == nil {
		d.Errorf("sent %d to a server that is down: %v", sent, err)
	}
	d.server.Settings = []string{"ssl=on", "ssl_cert_file=" + file, "ssl_key_file=" + file, "synchronous_commit=off", "wal_writer_delay=10s"}
	d.must(d.server.Restart())
	d.send(event(1))
	d.send(event(2))
	d.server.Kill()
	d.server.Settings = d.server.Settings[:3]
	d.must(d.server.Restart())
	d.expect("select count(*) from TABLE_", "2")
	d.options.TLS.ServerName = "other.invalid"
	d.failsToOpen("certificate")
}
