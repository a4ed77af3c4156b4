// Package postgres is the sink that writes each event as a row of a table in PostgreSQL.
//
// It uses pgx's lower layer, pgconn: a few statements need no mapping of types.
package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/natronhq/natron/master/connect"
)

const (
	connectTimeout   = 15 * time.Second
	statementTimeout = time.Minute
	closeTimeout     = time.Second
)

// Options are the options of a sink.
type Options struct {
	Host     string      `arg:"host,required" doc:"The server's name or address, or the folder of its socket."`
	Port     int         `arg:"port" default:"5432" doc:"The server's port."`
	Database string      `arg:"database,required" doc:"Database that has the table."`
	TLS      connect.TLS `arg:"tls" doc:"True, or a map of certificates."`
	connect.Credentials
	Schema string `arg:"schema" doc:"The table's schema, if not one on the user's search path."`
	Table  string `arg:"table" default:"natron_events" doc:"Table to write to, which is made if it is missing."`
}

// Check reports options that cannot work.
func (o Options) Check() error {
	switch {
	case o.Host == "" || strings.Contains(o.Host, ",") || strings.Contains(o.Host, "://") && !connect.IsSDB(o.Host):
		return errors.New(`"host" wants one name or address, or the folder of a socket`)
	case strings.Count(o.Host, ":") == 1 && !strings.Contains(o.Host, "/"):
		return errors.New(`"host" has a port in it, which belongs in "port"`)
	case o.Port < 1 || o.Port > math.MaxUint16:
		return fmt.Errorf(`"port" is %d, want 1 to %d`, o.Port, math.MaxUint16)
	case o.Database == "" || o.Username == "" || o.Table == "":
		return errors.New(`"database", "username" and "table" each need a value`)
	}
	return errors.Join(checkIdentifier("schema", o.Schema), checkIdentifier("table", o.Table))
}

// config returns settings that come from the options alone, and not from libpq's variables and files.
func (o Options) config() (*pgconn.Config, error) {
	tlsConfig, err := o.TLS.Config()
	if err != nil {
		return nil, err
	}
	config, err := pgconn.ParseConfig("host=unset port=1 user=unset password=unset sslmode=disable sslnegotiation=postgres " +
		"sslrootcert='' sslcert='' sslkey='' target_session_attrs=any")
	if err != nil {
		return nil, err
	}
	config.Host, config.Port, config.Database = o.Host, uint16(o.Port), o.Database
	config.User, config.Password = o.Username, o.Password
	config.RuntimeParams = map[string]string{"application_name": "natron", "client_encoding": "UTF8"}
	if tlsConfig != nil && tlsConfig.ServerName == "" {
		tlsConfig.ServerName = o.Host
	}
	config.TLSConfig = tlsConfig
	return config, nil
}

// Open connects, and makes or checks the table.
func Open(ctx context.Context, _ connect.Setup, options Options) (connect.Sink, error) {
	config, err := options.config()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	table := qualifiedName(options.Schema, options.Table)
	s := &sink{conn: conn, table: table}
	if err := prepareTable(ctx, conn, table); err != nil {
		return nil, errors.Join(fmt.Errorf("table %s: %w", table, err), s.Close())
	}
	return s, nil
}

type sink struct {
	conn *pgconn.PgConn
	// table is quoted.
	table string
	// lacksCopy is set once the server has refused COPY as such, as it does for a table with row security.
	lacksCopy bool
	rows      []byte
}

func (s *sink) Send(ctx context.Context, events []connect.Event) (sent int, err error) {
	return connect.SendInHalves(events, func(events []connect.Event) error {
		err := s.write(ctx, events)
		if isAboutValue(err) {
			return &connect.RefusedError{Err: err}
		}
		return err
	})
}

// write stores events in one transaction. COPY costs the server half as much as an insert, but cannot skip a row that is there.
func (s *sink) write(ctx context.Context, events []connect.Event) error {
	const notSupported, uniqueViolation = "0A000", "23505"
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	if !s.lacksCopy {
		s.rows = appendLines(s.rows[:0], events)
		_, err := s.conn.CopyFrom(ctx, bytes.NewReader(s.rows), requireSync+"; "+fmt.Sprintf(copyEvents, s.table))
		var failure *pgconn.PgError
		if !errors.As(err, &failure) || failure.Code != notSupported && failure.Code != uniqueViolation {
			return err
		}
		s.lacksCopy = failure.Code == notSupported
	}
	s.rows = appendList(s.rows[:0], events)
	var batch pgconn.Batch
	batch.ExecParams(requireSync, nil, nil, nil, nil)
	batch.ExecParams(fmt.Sprintf(insertEvents, s.table), [][]byte{s.rows}, nil, nil, nil)
	_, err := s.conn.ExecBatch(ctx, &batch).ReadAll()
	return err
}

// isAboutValue reports whether the server has refused what a row holds.
func isAboutValue(err error) bool {
	const tooLong, untranslatable, checkViolation, tooLarge, tooDeep = "22001", "22P05", "23514", "54000", "54001"
	var failure *pgconn.PgError
	if !errors.As(err, &failure) {
		return false
	}
	switch failure.Code {
	case tooLong, untranslatable, tooDeep:
		return true
	case tooLarge:
		return failure.Routine != "GetNewTransactionId" // a database that needs a vacuum has this code too
	case checkViolation:
		return failure.ConstraintName != "" // without a name it is a missing partition, which an operator can add
	}
	return false
}

func (s *sink) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	return s.conn.Close(ctx)
}
