package fileserver

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
)

// Merged is several sources as one. The first that has a file wins.
type Merged []Source

// Envs returns the environments of all.
func (m Merged) Envs(ctx context.Context) ([]string, error) {
	var all []string
	for _, source := range m {
		envs, err := source.Envs(ctx)
		if err != nil {
			return nil, err
		}
		for _, env := range envs {
			if !slices.Contains(all, env) {
				all = append(all, env)
			}
		}
	}
	return BaseFirst(all), nil
}

// List returns the files of all.
func (m Merged) List(ctx context.Context, env, prefix string) ([]string, error) {
	return filesOf(m.Entries(ctx, env, prefix))
}

// Entries returns the entries of all.
func (m Merged) Entries(ctx context.Context, env, prefix string) ([]Entry, error) {
	var all []Entry
	for _, source := range m {
		entries, err := Entries(ctx, source, env, prefix)
		if err != nil {
			return nil, err
		}
		all = append(all, entries...)
	}
	return sorted(all), nil
}

func first[T any](m Merged, env, path string, ask func(Source) (T, error)) (answer T, err error) {
	for _, source := range m {
		if answer, err := ask(source); !errors.Is(err, fs.ErrNotExist) {
			return answer, err
		}
	}
	return answer, &NotFound{env, path}
}

// Read reads from the first source that has the file.
func (m Merged) Read(ctx context.Context, env, path string) ([]byte, error) {
	return first(m, env, path, func(s Source) ([]byte, error) { return s.Read(ctx, env, path) })
}

// Stat asks the first source that has the file.
func (m Merged) Stat(ctx context.Context, env, path string) (Info, error) {
	return first(m, env, path, func(s Source) (Info, error) { return Stat(ctx, s, env, path) })
}

// Open opens the file of the first source that has it.
func (m Merged) Open(ctx context.Context, env, path string) (io.ReadSeekCloser, error) {
	return first(m, env, path, func(s Source) (io.ReadSeekCloser, error) { return Open(ctx, s, env, path) })
}
