//go:build linux

// Package postgrestest runs the installed PostgreSQL on loopback for tests and benchmarks.
package postgrestest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/natronhq/natron/internal/host/freeport"
)

// The server's address, its superuser, and a database that exists.
const (
	Host     = "127.0.0.1"
	User     = "natron"
	Password = "password-of-the-test-server"
	Database = "postgres"
)

// nobody runs the server in place of root, whom PostgreSQL refuses.
const nobody = 65534

// Server is a PostgreSQL with a folder of its own, which keeps its port and its rows across restarts.
type Server struct {
	Port int
	// Settings are given to the server at its next start, each as name=value.
	Settings      []string
	programs, dir string
	process       *os.Process
	exited        chan struct{}
}

// Start makes a database and starts its server. The caller ends it with Close.
func Start() (_ *Server, err error) {
	s := &Server{}
	if s.programs, err = findPrograms(); err != nil {
		return nil, err
	}
	if s.Port, err = freeport.Reserve(); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp("", "postgres"); err != nil {
		return nil, err
	}
	if err = s.initialize(); err == nil {
		err = s.Restart()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// findPrograms looks in Debian's folder, and then in PATH.
func findPrograms() (string, error) {
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1]), nil
	}
	found, err := exec.LookPath("initdb")
	if err != nil {
		return "", fmt.Errorf("PostgreSQL is not installed: %w", err)
	}
	return filepath.Dir(found), nil
}

func (s *Server) initialize() error {
	passwordFile, err := s.WriteFile("password", []byte(Password))
	if err != nil {
		return err
	}
	if err := giveToServer(s.dir); err != nil {
		return err
	}
	out, err := s.command("initdb", "-D", "data", "-U", User, "--pwfile", passwordFile, "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "--no-sync").CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, out)
	}
	return nil
}

// WriteFile writes a file that only the server may read, such as a private key, and returns its path.
func (s *Server) WriteFile(name string, content []byte) (string, error) {
	path := filepath.Join(s.dir, name)
	return path, errors.Join(os.WriteFile(path, content, 0o600), giveToServer(path))
}

func giveToServer(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(path, nobody, nobody)
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(s.programs, program), args...)
	command.Dir, command.Env = s.dir, []string{"LC_ALL=C"}
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	if os.Geteuid() == 0 {
		command.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return command
}

// Restart starts the server after Kill, and returns once it has recovered and takes queries.
func (s *Server) Restart() error {
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	args := []string{"-D", "data", "-h", Host, "-p", strconv.Itoa(s.Port), "-c", "unix_socket_directories="}
	for _, setting := range s.Settings {
		args = append(args, "-c", setting)
	}
	command := s.command("postgres", args...)
	command.Stderr = log
	if err := command.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.process, s.exited = command.Process, exited
	go func() {
		defer close(exited)
		_ = command.Wait() // its log says more than its status
	}()
	for deadline := time.After(2 * time.Minute); ; {
		_, err := s.Query(context.Background(), "select 1")
		if err == nil {
			return nil
		}
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		text, _ := os.ReadFile(log.Name())
		return fmt.Errorf("PostgreSQL has not started: %w\n%s", err, text)
	}
}

// Kill ends the server as a crash does: its processes exit at once, and the next start recovers from the write-ahead log.
// SIGKILL would leave its children and its shared memory behind.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.process.Signal(syscall.SIGQUIT) // it may have ended
		<-s.exited
	}
}

// Close kills the server and removes its files.
func (s *Server) Close() error {
	s.Kill()
	return os.RemoveAll(s.dir)
}

// Query runs statements as the superuser, and returns the rows of the last as text. NULL is "".
func (s *Server) Query(ctx context.Context, sql string) ([][]string, error) {
	return s.QueryIn(ctx, Database, sql)
}

// QueryIn is Query in another database.
func (s *Server) QueryIn(ctx context.Context, database, sql string) (rows [][]string, err error) {
	conn, err := pgconn.Connect(ctx, fmt.Sprintf("host=%s port=%d user=%s password=%s dbname=%s sslmode=disable", Host, s.Port, User, Password, database))
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, sql).ReadAll()
	if err != nil {
		return nil, err
	}
	for _, cells := range results[len(results)-1].Rows {
		var row []string
		for _, cell := range cells {
			row = append(row, string(cell))
		}
		rows = append(rows, row)
	}
	return rows, nil
}
