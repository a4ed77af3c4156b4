package requests

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/hex"
	"errors"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/hashes"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/salt/pack"
	"github.com/natronhq/natron/minion/runtime"
)

// masterOptions returns the options that a state run takes from its master, and no others.
func (s *Service) masterOptions(ctx context.Context, _ *request) (any, error) {
	envs, err := s.services.Files.Envs(ctx, wire.Nothing{})
	roots := value.NewDict()
	for _, env := range envs {
		roots.Set(env, value.NewList())
	}
	options := value.NewDict(
		"file_roots", roots, "renderer", "jinja|yaml", "failhard", false, "state_top", "top.sls", "state_top_saltenv", nil,
		"top_file_merging_strategy", "merge", "env_order", value.NewList(), "default_top", "base", "nodegroups", value.NewDict(),
		"state_auto_order", true, "state_events", false, "state_aggregate", false,
		"jinja_env", value.NewDict(), "jinja_sls_env", value.NewDict(), "jinja_lstrip_blocks", false, "jinja_trim_blocks", false)
	options.Update(runtime.SharedTreeOptions(s.config.Files))
	for _, name := range []string{"nodegroups", "state_aggregate"} {
		if option := s.config.Opts.Get(name); option != nil {
			options.Set(name, option)
		}
	}
	return options, err
}

// masterTops returns what the option master_tops adds to the top file. The protocol has no answer for a failure, and
// any map would be taken for a whole top. A text makes the minion's job fail before it syncs or applies anything.
func (s *Service) masterTops(ctx context.Context, r *request) (any, error) {
	byEnv := value.NewDict()
	if !value.Truth(s.config.Opts.Get("master_tops")) {
		return byEnv, nil
	}
	opts := r.load.Dict("opts")
	selected, err := s.services.Tops(ctx, r.caller, runtime.TopsOrder{Opts: opts, Grains: opts.Dict("grains")})
	for _, selection := range selected {
		byEnv.Set(selection.Env, value.Strings(selection.SLS))
	}
	return s.answerOr(r, byEnv, "master_tops fails; the master's log has the cause", err)
}

func (s *Service) fileEnvs(ctx context.Context, _ *request) (any, error) {
	envs, err := s.services.Files.Envs(ctx, wire.Nothing{})
	return value.Strings(envs), err
}

// file returns the file that a request names. A path may end in "?saltenv=name", unless it begins with a bar.
func (r *request) file() (fileserver.Request, error) {
	file := fileserver.Request{Env: r.load.Str("saltenv"), Path: r.load.Str("path")}
	if file.Env == "" {
		file.Env = "base"
	}
	if escaped, ok := strings.CutPrefix(file.Path, "|"); ok {
		file.Path = escaped
	} else if before, after, found := strings.Cut(file.Path, "?"); found {
		file.Path = before
		if query, _ := url.ParseQuery(after); query.Has("saltenv") {
			file.Env = query.Get("saltenv")
		}
	}
	if file.Path == "" || path.IsAbs(file.Path) || slices.Contains(strings.Split(file.Path, "/"), "..") {
		return file, fs.ErrNotExist
	}
	file.Path = path.Clean(file.Path)
	return file, nil
}

// describe returns the file that a request names. It is not found if it cannot be read, and the log says why.
func (s *Service) describe(ctx context.Context, r *request) (file fileserver.Request, info fileserver.Info, found bool, err error) {
	var description fileserver.Description
	if file, err = r.file(); err == nil {
		description, err = s.services.Files.Describe(ctx, file)
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return file, description.Info, err == nil, nil
	}
	_, err = s.answerOr(r, nil, nil, err)
	return file, info, false, err
}

// statOf returns Python's os.stat, of which minions read the mode.
func statOf(info fileserver.Info) *value.List {
	const regularFile, none = 0o100000, int64(0)
	return value.NewList(int64(regularFile|info.Mode.Perm()), none, none, int64(1), none, none, info.Size, none, none, none)
}

func (s *Service) findFile(ctx context.Context, r *request) (any, error) {
	file, info, found, err := s.describe(ctx, r)
	if !found {
		return value.NewDict("path", "", "rel", ""), err
	}
	return value.NewDict("path", file.Path, "rel", file.Path, "stat", statOf(info)), nil
}

func (s *Service) fileHash(ctx context.Context, r *request) (any, error) {
	hash, _, err := s.hashAndStat(ctx, r)
	return hash, err
}

func (s *Service) fileHashAndStat(ctx context.Context, r *request) (any, error) {
	hash, stat, err := s.hashAndStat(ctx, r)
	return value.NewList(hash, stat), err
}

func (s *Service) hashAndStat(ctx context.Context, r *request) (hash, stat any, err error) {
	file, info, found, err := s.describe(ctx, r)
	if !found {
		return "", nil, err
	}
	sum := info.Hash
	if s.options.HashType != "sha256" {
		sum, err = s.otherHash(ctx, file)
	}
	return value.NewDict("hsum", sum, "hash_type", s.options.HashType), statOf(info), err
}

// otherHash reads a file for a hash that the file server does not keep.
func (s *Service) otherHash(ctx context.Context, file fileserver.Request) (string, error) {
	hash, err := hashes.New(s.options.HashType)
	if err != nil {
		return "", err
	}
	for next := (fileserver.ChunkRequest{Env: file.Env, Path: file.Path}); ; {
		chunk, err := s.services.Files.Chunk(ctx, next)
		if err != nil || len(chunk) == 0 {
			return hex.EncodeToString(hash.Sum(nil)), err
		}
		hash.Write(chunk)
		next.Offset += int64(len(chunk))
	}
}

// serveFile returns a file's bytes from an offset. A minion takes an answer without data for the file's end, so a failure
// gets no answer.
func (s *Service) serveFile(ctx context.Context, r *request) (any, error) {
	offset, _ := r.load.Get("loc").(int64)
	file, err := r.file()
	var chunk []byte
	if err == nil {
		chunk, err = s.services.Files.Chunk(ctx, fileserver.ChunkRequest{Env: file.Env, Path: file.Path, Offset: offset})
	}
	if errors.Is(err, fs.ErrNotExist) && offset == 0 {
		return value.NewDict("data", "", "dest", ""), nil
	}
	if err != nil {
		return nil, err
	}
	answer := value.NewDict("dest", file.Path)
	if level, _ := r.load.Get("gzip").(int64); level > 0 && len(chunk) > 0 {
		chunk = compress(chunk, int(min(level, gzip.BestCompression)))
		answer.Set("gzip", level)
	}
	answer.Set("data", pack.Binary(chunk))
	return answer, nil
}

func compress(data []byte, level int) []byte {
	var compressed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&compressed, level) // the level is valid, and a buffer takes every write
	_, _ = w.Write(data)
	_ = w.Close()
	return compressed.Bytes()
}

// listing returns the handler that answers with a selection of the entries below a prefix.
func listing(selection func([]fileserver.Entry) any) handler {
	return func(s *Service, ctx context.Context, r *request) (any, error) {
		below := fileserver.Request{Env: r.load.Str("saltenv"), Path: strings.Trim(r.load.Str("prefix"), "/")}
		entries, err := s.services.Files.Entries(ctx, below)
		if errors.Is(err, fs.ErrNotExist) {
			return selection(nil), nil
		}
		return selection(entries), err
	}
}

func paths(entries []fileserver.Entry, dirs bool) *value.List {
	list := value.NewList()
	for _, e := range entries {
		if e.Dir == dirs {
			list.Items = append(list.Items, e.Path)
		}
	}
	return list
}

func filePaths(entries []fileserver.Entry) any { return paths(entries, false) }

func dirPaths(entries []fileserver.Entry) any { return paths(entries, true) }

func emptyDirPaths(entries []fileserver.Entry) any {
	return value.Strings(fileserver.EmptyDirs(entries))
}

func linkTargets(entries []fileserver.Entry) any {
	targets := value.NewDict()
	for _, e := range entries {
		if e.Link != "" {
			targets.Set(e.Path, e.Link)
		}
	}
	return targets
}
