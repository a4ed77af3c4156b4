package archive

import (
	"cmp"
	"context"
	"io"
	"os"
	"path"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/host/safefile"
)

// Options say how entries are written.
type Options struct {
	Selection
	// Owner's user and group, if given, take the place of those in the archive.
	Owner safefile.Attrs
	// NoOwners and NoModes pass over what the archive says. Only root ever takes owners from it.
	NoOwners, NoModes bool
}

// Extract writes the entries into a folder. Each file is replaced atomically, and folders that are there stay as they are.
func Extract(ctx context.Context, r *io.SectionReader, root *os.Root, o Options) error {
	o.Owner.Mode = safefile.Mode{}
	var folders []member
	owners := map[[2]string]safefile.Attrs{} // an unknown name costs a call of getent
	made := map[string]bool{}
	ensure := func(dir string, attrs safefile.Attrs) error {
		if err := safefile.MkdirAll(root, path.Dir(dir), o.Owner); err != nil {
			return err
		}
		if _, err := root.Stat(dir); err == nil || !safefile.Missing(err) {
			return err
		}
		made[dir] = true
		return safefile.MkdirAll(root, dir, attrs)
	}
	err := walk(ctx, r, o.Selection, func(m member) error {
		attrs := o.attrs(m, owners)
		if m.Kind == Folder {
			folders = append(folders, m)
			if attrs.Mode.Given() {
				attrs.Mode = safefile.Bits(attrs.Mode.Perm() | 0o700)
			}
			return ensure(m.Name, attrs)
		}
		if err := ensure(path.Dir(m.Name), o.Owner); err != nil {
			return err
		}
		return m.write(root, attrs)
	})
	for _, m := range slices.Backward(folders) {
		if made[m.Name] {
			err = cmp.Or(err, safefile.Set(root, m.Name, o.attrs(m, owners)))
		}
	}
	return err
}

func (m member) write(root *os.Root, attrs safefile.Attrs) error {
	switch {
	case m.Kind == Symlink:
		return safefile.Symlink(root, m.target, m.Name, attrs)
	case m.Kind == hardLink && m.target == m.Name:
		return nil
	case m.Kind == hardLink:
		if err := root.Remove(m.Name); err != nil && !safefile.Missing(err) {
			return err
		}
		return root.Link(m.target, m.Name)
	}
	if err := safefile.Copy(root, m.Name, m.content, attrs); err != nil {
		return err
	}
	return root.Chtimes(m.Name, time.Time{}, m.modified)
}

func (o Options) attrs(m member, owners map[[2]string]safefile.Attrs) safefile.Attrs {
	attrs := o.Owner
	var stored safefile.Attrs
	if m.tar != nil {
		names := [2]string{m.tar.Uname, m.tar.Gname}
		if _, known := owners[names]; !known {
			owners[names], _ = safefile.Owner(names[0], names[1])
		}
		stored = owners[names].Or(safefile.Attrs{User: safefile.Number(m.tar.Uid), Group: safefile.Number(m.tar.Gid)})
	}
	if !o.NoOwners && os.Geteuid() == 0 {
		attrs = attrs.Or(stored)
	}
	if o.NoModes || !m.mode.Given() {
		return attrs
	}
	// A setuid or setgid bit must not pass to another owner.
	attrs.Mode = m.mode
	if m.Kind != Folder && (attrs.User != stored.User || attrs.Group != stored.Group) {
		attrs.Mode = safefile.Bits(m.mode.Perm() & 0o777)
	}
	return attrs
}
