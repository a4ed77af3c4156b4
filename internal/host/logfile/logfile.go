// Package logfile appends to a log file that others may rotate.
package logfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// Options are those of a daemon's log, beside log_level and log_file.
type Options struct {
	Format    string `arg:"log_format" default:"text" doc:"A daemon's log lines: text for key=value, or json for one object a line."`
	FileLevel string `arg:"log_level_logfile" doc:"Least severity that is logged to log_file, if not log_level."`
}

// File writes to whatever file has its path, so that logrotate need not signal the daemon. It is safe for concurrent use.
type File struct {
	path string

	mu   sync.Mutex
	file *os.File
	info fs.FileInfo
}

// Append opens a file for appending. It makes the file, for its owner alone, and its folders.
func Append(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// Open opens a log file as Append does.
func Open(path string) (*File, error) {
	f := &File{path: path}
	return f, f.reopen()
}

func (f *File) reopen() error {
	file, err := Append(f.path)
	if err != nil {
		return err
	}
	if f.file != nil {
		_ = f.file.Close() // every write to it has been answered
	}
	f.file = file
	f.info, err = file.Stat()
	return err
}

func (f *File) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if info, err := os.Stat(f.path); err != nil || !os.SameFile(info, f.info) {
		_ = f.reopen() // if that fails, the line is better kept in the old file than lost
	}
	return f.file.Write(line)
}

// Close closes the file.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.file.Close()
}
