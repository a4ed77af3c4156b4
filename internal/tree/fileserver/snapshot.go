package fileserver

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
)

// maxRemembered is the size up to which a snapshot keeps a file's bytes.
const maxRemembered = 1 << 20

// Snapshot returns a source that asks for each file and each listing once, and remembers what is missing too, for a
// piece of work that should see one version of them.
func Snapshot(source Source) Source { return &snapshot{source: source} }

type snapshot struct {
	source                 Source
	envs, listings         sync.Map
	files, infos, missings sync.Map
	// forgot is set if a file was looked at, and its bytes may not have been kept.
	forgot atomic.Bool
}

// Unchanged reports whether the source of a snapshot is known to give the same listings and files still.
func Unchanged(ctx context.Context, taken Source) bool {
	s, ok := taken.(*snapshot)
	return ok && !s.forgot.Load() &&
		every(&s.envs, func(_ Request, then []string) bool {
			now, err := s.source.Envs(ctx)
			return err == nil && slices.Equal(now, then)
		}) &&
		every(&s.listings, func(key Request, then []Entry) bool {
			now, err := Entries(ctx, s.source, key.Env, key.Path)
			return err == nil && slices.Equal(now, then)
		}) &&
		every(&s.files, func(key Request, then []byte) bool {
			now, err := s.source.Read(ctx, key.Env, key.Path)
			return err == nil && bytes.Equal(now, then)
		}) &&
		every(&s.missings, func(key Request, _ bool) bool {
			_, err := s.source.Read(ctx, key.Env, key.Path)
			return errors.Is(err, fs.ErrNotExist)
		})
}

func every[T any](in *sync.Map, holds func(Request, T) bool) bool {
	for key, answer := range in.Range {
		if !holds(key.(Request), answer.(T)) {
			return false
		}
	}
	return true
}

func remember[T any](in *sync.Map, key Request, ask func() (T, error)) (T, error) {
	if known, ok := in.Load(key); ok {
		return known.(T), nil
	}
	answer, err := ask()
	if err != nil {
		return answer, err
	}
	first, _ := in.LoadOrStore(key, answer)
	return first.(T), nil
}

func (s *snapshot) Envs(ctx context.Context) ([]string, error) {
	envs, err := remember(&s.envs, Request{}, func() ([]string, error) { return s.source.Envs(ctx) })
	return slices.Clone(envs), err
}

func (s *snapshot) List(ctx context.Context, env, prefix string) ([]string, error) {
	return filesOf(s.Entries(ctx, env, prefix))
}

func (s *snapshot) Entries(ctx context.Context, env, prefix string) ([]Entry, error) {
	entries, err := remember(&s.listings, Request{env, prefix}, func() ([]Entry, error) { return Entries(ctx, s.source, env, prefix) })
	return slices.Clone(entries), err
}

// unlessMissing asks for a file, unless that was missing before.
func unlessMissing[T any](s *snapshot, key Request, ask func() (T, error)) (answer T, err error) {
	if _, missing := s.missings.Load(key); missing {
		return answer, &NotFound{key.Env, key.Path}
	}
	if answer, err = ask(); errors.Is(err, fs.ErrNotExist) {
		s.missings.Store(key, true)
	}
	return answer, err
}

func (s *snapshot) Read(ctx context.Context, env, path string) ([]byte, error) {
	key := Request{env, path}
	if data, ok := s.files.Load(key); ok {
		return data.([]byte), nil
	}
	data, err := unlessMissing(s, key, func() ([]byte, error) { return s.source.Read(ctx, env, path) })
	if err != nil || len(data) > maxRemembered {
		if !errors.Is(err, fs.ErrNotExist) {
			s.forgot.Store(true)
		}
		return data, err
	}
	first, _ := s.files.LoadOrStore(key, data)
	return first.([]byte), nil
}

func (s *snapshot) Stat(ctx context.Context, env, path string) (Info, error) {
	key := Request{env, path}
	s.forgot.Store(true)
	return remember(&s.infos, key, func() (Info, error) {
		info, err := unlessMissing(s, key, func() (Info, error) { return Stat(ctx, s.source, env, path) })
		if data, ok := s.files.Load(key); ok && err == nil {
			return infoOf(data.([]byte), info.Mode), nil
		}
		if err == nil && info.data != nil {
			s.files.LoadOrStore(key, info.data)
		}
		return info, err
	})
}

func (s *snapshot) Open(ctx context.Context, env, path string) (io.ReadSeekCloser, error) {
	key := Request{env, path}
	if data, ok := s.files.Load(key); ok {
		return inMemory(data.([]byte), nil)
	}
	s.forgot.Store(true)
	return unlessMissing(s, key, func() (io.ReadSeekCloser, error) { return Open(ctx, s.source, env, path) })
}
