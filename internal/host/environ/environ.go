// Package environ keeps the changes that a job makes to its environment variables from other jobs.
package environ

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/lang/value"
)

// Job is the environment variables as one job sees them: those of the process, and the job's changes over them.
type Job struct {
	mu sync.Mutex
	// changes has None for a variable that was removed. It is replaced, and never written to.
	changes *value.Dict
}

func (j *Job) Changed() *value.Dict {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.changes
}

func (j *Job) Change(more *value.Dict) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.changes = j.changes.Clone()
	j.changes.Update(more)
}

// Get returns a variable, or nil.
func (j *Job) Get(name string) any {
	if entry, ok := j.Changed().Entry(name); ok {
		return entry.Value
	}
	if text, ok := os.LookupEnv(name); ok {
		return text
	}
	return nil
}

func (j *Job) Path() string {
	path, _ := value.String(j.Get("PATH"))
	return path
}

func (j *Job) All() *value.Dict {
	all := value.NewDict()
	for _, pair := range os.Environ() {
		name, text, _ := strings.Cut(pair, "=")
		all.Set(name, text)
	}
	for name, v := range j.Changed().All() {
		if v == nil {
			all.Delete(name)
		} else {
			all.Set(name, v)
		}
	}
	return all
}

// Pairs returns the variables as NAME=value.
func (j *Job) Pairs() (pairs []string) {
	if j.Changed() == nil {
		return os.Environ()
	}
	for name, v := range j.All().All() {
		pairs = append(pairs, value.Str(name)+"="+value.Str(v))
	}
	return pairs
}

// LookPath finds a program in the job's PATH.
func (j *Job) LookPath(name string) (string, error) {
	if !j.Changed().Has("PATH") || filepath.Base(name) != name {
		return exec.LookPath(name)
	}
	for _, dir := range filepath.SplitList(j.Path()) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(path) {
			return path, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}
