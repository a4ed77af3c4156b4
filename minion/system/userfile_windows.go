package system

import "fmt"

func (f UserFile) refusal() error {
	return fmt.Errorf("%s: on Windows, Natron does not manage files on a user's behalf", f.Path)
}

// Read fails on Windows.
func (f UserFile) Read() (*Table, error) { return &Table{Path: f.Path}, f.refusal() }

// Write fails on Windows.
func (f UserFile) Write(*Table) error { return f.refusal() }

// MakeHome fails on Windows.
func MakeHome(path string, _ *User) error { return UserFile{Path: path}.refusal() }
