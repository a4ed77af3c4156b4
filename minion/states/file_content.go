package states

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/textdiff"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/runtime"
)

// fileContent is what a file is to hold. The zero value leaves the content alone.
type fileContent struct {
	*modules.Fetched
	// text is the same with its marks, if it was made here.
	text any
	// sourced is set if it came from a source.
	sourced bool
	// diff, if not nil, is reported in the place of a unified diff.
	diff any
}

func textContent(text any) fileContent {
	return fileContent{Fetched: modules.FetchedBytes([]byte(value.Str(text))), text: text}
}

// wantedFile is one file as it should be.
type wantedFile struct {
	// name is in a tree, and path is on the machine.
	name, path string
	content    fileContent
	attrs      safefile.Attrs
	owner      fileOwnerArgs
	backup     any
	hideDiff   bool
	// once is set if no later run would repair the content, which must therefore survive a power cut.
	once bool
}

// fileWork is what has to be done to one file.
type fileWork struct {
	wantedFile
	old   fs.FileInfo
	write bool
	// changes is empty if there is nothing to do.
	changes *value.Dict
}

// compare finds the work, given what has the name now: nil, a regular file or a link.
func (w wantedFile) compare(ctx context.Context, env *Env, tree safefile.Tree, old fs.FileInfo) (fileWork, error) {
	work := fileWork{wantedFile: w, old: old, write: true, changes: value.NewDict()}
	unmet := w.attrs
	switch {
	case old == nil:
		if w.content.Fetched == nil {
			work.changes.Set("new", "file "+w.path+" created")
			work.content = textContent("")
		} else {
			work.changes.Set("diff", "New file")
		}
		if unmet.User.Int() == os.Geteuid() {
			unmet.User = safefile.ID{}
		}
		if unmet.Group.Int() == os.Getegid() {
			unmet.Group = safefile.ID{}
		}
	case w.content.Fetched == nil:
		work.write = false
		unmet = w.attrs.Unmet(old)
	case isSymlink(old):
		work.changes.Set("diff", "Replace symbolic link with regular file")
	default:
		same, err := holdsContent(tree, w.name, old, w.content.Fetched)
		if err != nil {
			return work, err
		}
		work.write = !same
		unmet = w.attrs.Unmet(old)
		if !same {
			diff, err := w.diff(ctx, env, tree, old)
			if err != nil {
				return work, err
			}
			work.changes.Set("diff", diff)
		}
	}
	work.changes.Update(w.owner.describe(unmet))
	return work, nil
}

// plannedChanges returns the changes as a dry run reports them.
func (w fileWork) plannedChanges() *value.Dict {
	if w.old == nil {
		return value.NewDict("newfile", w.path)
	}
	return w.changes
}

// holdsContent compares a file with content, a piece at a time.
func holdsContent(tree safefile.Tree, name string, info fs.FileInfo, content *modules.Fetched) (same bool, err error) {
	err = content.Read(func(want *io.SectionReader) error {
		// The kernel's files do not tell their size.
		if want.Size() != info.Size() && !strings.HasPrefix(name, "/proc/") && !strings.HasPrefix(name, "/sys/") {
			return nil
		}
		f, err := tree.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		defer f.Close()
		size := min(want.Size()+1, 128<<10)
		for a, b := make([]byte, size), make([]byte, size); ; {
			n, errA := io.ReadFull(f, a)
			m, errB := io.ReadFull(want, b)
			for _, err := range [...]error{errA, errB} {
				if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
					return err
				}
			}
			same = bytes.Equal(a[:n], b[:m])
			if !same || errA != nil {
				return nil
			}
		}
	})
	return same, err
}

func (w wantedFile) diff(ctx context.Context, env *Env, tree safefile.Tree, old fs.FileInfo) (any, error) {
	settings, err := runtime.Settings[runtime.DiffSettings](ctx, env.Env)
	switch {
	case err != nil:
		return nil, err
	case settings.Obfuscate:
		return "<Obfuscated Template>", nil
	case w.hideDiff:
		return "<show_changes=False>", nil
	case w.content.diff != nil:
		return w.content.diff, nil
	case old.Size() > textdiff.MaxInput:
		return textdiff.Large, nil
	}
	f, err := tree.OpenFile(w.name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	head := func(r io.Reader) (string, error) {
		data, err := io.ReadAll(io.LimitReader(r, textdiff.MaxInput+1))
		return string(data), err
	}
	before, err := head(f)
	after := w.content.text
	if after == nil && err == nil {
		err = w.content.Read(func(r *io.SectionReader) (err error) {
			after, err = head(r)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	return textdiff.Unified(before, after), nil
}

func (w fileWork) apply(env *Env, tree safefile.Tree) error {
	if !w.write {
		return safefile.Set(tree, w.name, w.attrs)
	}
	if w.old != nil && w.old.Mode().IsRegular() {
		if err := w.backUp(env, tree); err != nil {
			return fmt.Errorf("cannot back %s up: %w", w.path, err)
		}
	}
	err := w.content.Save(tree, w.name, w.attrs)
	if err == nil && w.once {
		err = safefile.Flush(tree, w.name)
	}
	if err != nil || w.old != nil || !w.content.sourced || w.attrs.Mode.Given() {
		return err
	}
	info, err := tree.Lstat(w.name)
	if err == nil {
		w.changes.Set("mode", safefile.Of(info).Mode.String()) // as in Salt, although none was asked for
	}
	return err
}

// FileOptions are the minion's options for managed files.
type FileOptions struct {
	BackupMode string `arg:"backup_mode" doc:"minion keeps a copy of every managed file that is replaced."`
}

func (w fileWork) backUp(env *Env, tree safefile.Tree) error {
	if w.backup == nil || w.backup == "" {
		options, err := config.Section[FileOptions](env.Config.Files)
		if err != nil || options.BackupMode == "" || options.BackupMode == "False" {
			return err
		}
	} else if !value.Truth(w.backup) {
		return nil
	}
	kept := modules.FileCache(env.Env, "file_backup", w.path+time.Now().UTC().Format("_2006-01-02T15:04:05.000000"))
	if err := os.MkdirAll(filepath.Dir(kept), 0o700); err != nil {
		return err
	}
	return safefile.CopyFile(tree, w.name, safefile.Host, kept, safefile.Attrs{Mode: safefile.Bits(0o600)})
}
