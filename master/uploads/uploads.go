// Package uploads stores the files that minions send with cp.push.
package uploads

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/modules"
)

// Options are the master's options for cp.push.
type Options struct {
	Enabled bool `arg:"file_recv" default:"False" doc:"Let minions send files with cp.push."`
	MaxMiB  int  `arg:"file_recv_max_size" default:"100" doc:"Largest such file, in MiB."`
}

// Service keeps each minion's files in a folder of its own.
type Service struct {
	options Options
	dir     string
}

// New returns the service for one term.
func New(cfg *config.Master) (*Service, error) {
	options, err := config.Section[Options](cfg.Files)
	return &Service{options: options, dir: filepath.Join(cfg.SaltDir("cachedir"), "minions")}, err
}

// Check returns why a part would be refused, and stores nothing.
func (s *Service) Check(part modules.PushedPart) error {
	switch limit := int64(s.options.MaxMiB) << 20; {
	case !s.options.Enabled:
		return errors.New("the master has file_recv: False")
	case !filepath.IsLocal(part.Path):
		return fmt.Errorf("the path %.80q leaves the minion's folder", part.Path)
	case part.Offset < 0:
		return errors.New("the offset is negative")
	case part.Size > limit || part.Offset > limit-int64(len(part.Data)):
		return fmt.Errorf("the file %.80q is larger than file_recv_max_size, %d MiB", part.Path, s.options.MaxMiB)
	}
	return nil
}

// Store makes a part the end of its file. A part that is sent again is thus written over itself.
func (s *Service) Store(_ context.Context, caller wire.Caller, part modules.PushedPart) (done wire.Nothing, err error) {
	if err := s.Check(part); err != nil {
		return done, err
	}
	file, err := open(filepath.Join(s.dir, caller.Minion(), "files"), part.Path)
	if err != nil {
		return done, err
	}
	err = write(file, part)
	return done, errors.Join(err, file.Close())
}

// open opens or makes a file, and follows no link out of the folder.
func open(dir, name string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return nil, err
	}
	return root.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o600)
}

func write(file *os.File, part modules.PushedPart) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() < part.Offset {
		return fmt.Errorf("this master does not have the beginning of %.80q; push the file again", part.Path)
	}
	if err := file.Truncate(part.Offset); err != nil {
		return err
	}
	if _, err := file.WriteAt(part.Data, part.Offset); err != nil {
		return err
	}
	if part.SHA256 != nil {
		sum := sha256.New()
		if _, err := io.Copy(sum, file); err != nil {
			return err
		}
		if !bytes.Equal(sum.Sum(nil), part.SHA256) {
			return fmt.Errorf("this master's copy of %.80q has parts of another push; push the file again", part.Path)
		}
	}
	return file.Sync()
}
