package cloud

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/host/ssh"
	"github.com/natronhq/natron/internal/lang/value"
)

// mappedFile is a file or a folder on the master, and its place on the machine.
type mappedFile struct {
	local, remote string
	mode          fs.FileMode
}

// mappedFiles returns what each entry of file_map stands for, having checked that all of it can be read.
func (o *Options) mappedFiles(configDir string) ([][]mappedFile, error) {
	var entries [][]mappedFile
	for local, remote := range o.FileMap.All() {
		if remote == nil { // a later layer of options has taken the entry out
			continue
		}
		files, err := readMapping(configDir, local, remote)
		if err != nil {
			return nil, fmt.Errorf("file_map: %w", err)
		}
		entries = append(entries, files)
	}
	return entries, nil
}

func readMapping(configDir string, key, destination any) ([]mappedFile, error) {
	local, _ := value.String(key)
	remote, _ := value.String(destination)
	switch {
	case value.Marks(value.Tuple{key, destination})&value.Event != 0:
		return nil, errors.New("a path is event text, which could name any file; add | safe if the sender is trusted")
	case local == "" || strings.Contains(local, "://"):
		return nil, fmt.Errorf("%s is not the path of a file on the master", value.Show(key))
	case !strings.HasPrefix(remote, "/"):
		return nil, fmt.Errorf("%s is to go to %s, want an absolute path", local, value.Show(destination))
	}
	return listFiles(onMaster(configDir, local), remote, nil)
}

// listFiles follows links, as scp does. Above are the folders that it is inside of.
func listFiles(local, remote string, above []fs.FileInfo) ([]mappedFile, error) {
	info, err := os.Stat(local)
	if err = cmp.Or(err, ssh.CheckPath(local), ssh.CheckPath(remote)); err != nil {
		return nil, err
	}
	files := []mappedFile{{local, remote, info.Mode()}}
	switch {
	case info.Mode().IsRegular():
		file, err := os.Open(local)
		if err != nil {
			return nil, err
		}
		return files, file.Close()
	case !info.IsDir():
		return nil, fmt.Errorf("%s is neither a file nor a folder", local)
	case slices.ContainsFunc(above, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) }):
		return nil, fmt.Errorf("%s is a link to a folder that it is in", local)
	}
	children, err := os.ReadDir(local)
	if err != nil {
		return nil, err
	}
	for _, child := range children {
		below, err := listFiles(filepath.Join(local, child.Name()), path.Join(remote, child.Name()), append(above, info))
		if err != nil {
			return nil, err
		}
		files = append(files, below...)
	}
	return files, nil
}

// digestOfFiles changes with the places, the modes and the contents of files.
func digestOfFiles(files []mappedFile) (string, error) {
	sum := sha256.New()
	for _, f := range files {
		fmt.Fprintf(sum, "%q %q %v\n", f.local, f.remote, f.mode)
		if f.mode.IsDir() {
			continue
		}
		file, err := os.Open(f.local)
		if err != nil {
			return "", err
		}
		_, err = io.Copy(sum, file)
		if err = cmp.Or(err, file.Close()); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), nil
}

// copyFiles carries out file_map. An entry that has been copied as it is now is left alone, since a command of
// inline_script, which is not repeated, may have changed the copy.
func (w *worker) copyFiles(conn *ssh.Client) error {
	entries, err := w.spec.mappedFiles(w.Config.Dir)
	if err != nil || entries == nil {
		return err
	}
	if err := w.uploads.Acquire(w.ctx, 1); err != nil {
		return err
	}
	defer w.uploads.Release(1)
	copied := make([]string, len(entries))
	for i, files := range entries {
		if copied[i], err = digestOfFiles(files); err != nil {
			return fmt.Errorf("file_map: %w", err)
		}
	}
	for i, files := range entries {
		if slices.Contains(w.Copied, copied[i]) {
			continue
		}
		// What is copied now may replace an earlier copy, which then no longer counts.
		w.Copied = slices.DeleteFunc(slices.Clone(w.Copied), func(old string) bool { return !slices.Contains(copied, old) })
		for _, f := range files {
			if err := conn.Put(w.ctx, f.local, f.remote); err != nil {
				return fmt.Errorf("file_map: copying %s to %s: %w", f.local, f.remote, err)
			}
		}
		w.Copied = append(w.Copied, copied[i])
	}
	return nil
}
