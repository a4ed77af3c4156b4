package requests

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/natronhq/natron/internal/fn"
)

// receiveFile stores a part of a file that cp.push sends.
func (s *Service) receiveFile(_ context.Context, r *request) (any, error) {
	return s.answerOr(r, true, false, s.storePart(r))
}

func (s *Service) storePart(r *request) error {
	if !s.options.FileRecv {
		return errors.New("the master has file_recv: False")
	}
	names, err := fn.Convert[[]string](r.load.Get("path"))
	if err != nil {
		return fmt.Errorf("its path: %w", err)
	}
	name, data := strings.Join(names, "/"), r.load.Str("data")
	offset, hasOffset := r.load.Get("loc").(int64)
	size, _ := r.load.Get("size").(int64)
	limit := int64(s.options.FileRecvMiB) << 20
	switch {
	case !filepath.IsLocal(name):
		return fmt.Errorf("the path %.80q leaves the minion's folder", name)
	case !hasOffset || offset < 0:
		return errors.New(`its "loc" is not an offset`)
	case size > limit || offset > limit-int64(len(data)):
		return fmt.Errorf("the file %.80q is larger than file_recv_max_size, %d MiB", name, s.options.FileRecvMiB)
	}
	if err := s.services.Intake.Once(r.attempt()); err != nil {
		return err
	}
	dir := filepath.Join(s.config.SaltDir("cachedir"), "minions", r.caller.Minion(), "files")
	return writePart(dir, name, data, offset)
}

// writePart makes data the end of a file below a folder, from an offset. A part that is sent again is thus written over itself.
func writePart(dir, name, data string, offset int64) (err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() < offset {
		return fmt.Errorf("this master does not have the beginning of %.80q; push the file again", name)
	}
	if err := file.Truncate(offset); err != nil {
		return err
	}
	if _, err := file.WriteAt([]byte(data), offset); err != nil {
		return err
	}
	return file.Sync()
}
