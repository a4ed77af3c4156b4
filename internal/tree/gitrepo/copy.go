package gitrepo

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

const (
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
	// unpackedDir holds large files, which can be read from the middle only once they are unpacked.
	unpackedDir = "unpacked"
)

// ErrGone is wrapped by the error for a branch, tag or commit that the remote had once and has no more.
var ErrGone = errors.New("is no longer in the remote")

// Copy is a repository as one fetch left it.
type Copy struct {
	refs map[string]string
	// gone are the sorted refs that earlier fetches saw, and this one did not.
	gone []string
	dir  string
	// mu guards the storage, which is not safe for concurrent use, and what was read from it.
	mu      sync.Mutex
	storage *filesystem.Storage
	trees   map[plumbing.Hash]*Node
	history history
}

// Node is a file, a link or a folder.
type Node struct {
	Mode fs.FileMode
	// Children are a folder's, by name.
	Children map[string]*Node
	// Link is a link's text.
	Link string
	hash plumbing.Hash
}

func prefixOf(kind string) string {
	return map[string]string{"branch": branchPrefix, "tag": tagPrefix}[kind]
}

// Refs returns the sorted names of the refs of some kinds, which are "branch" and "tag".
func (c *Copy) Refs(kinds []string) []string {
	var names []string
	for ref := range c.refs {
		for _, kind := range kinds {
			if name, ok := strings.CutPrefix(ref, prefixOf(kind)); ok && name != ref {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Gone reports whether a name was a ref of one of some kinds, and is none now.
func (c *Copy) Gone(ref string, kinds []string) (gone bool) {
	for _, kind := range kinds {
		if kind == "sha" {
			continue
		}
		if _, ok := c.refs[prefixOf(kind)+ref]; ok {
			return false
		}
		_, was := slices.BinarySearch(c.gone, prefixOf(kind)+ref)
		gone = gone || was
	}
	return gone
}

// Tree returns the top folder of a ref of the first kind that has it, or else that of the fallback. The kind "sha" is a
// commit's id. If there is neither it returns nil, with ErrGone if there once was one.
func (c *Copy) Tree(ref, fallback string, kinds []string) (*Node, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var missing error
	for _, name := range []string{ref, fallback} {
		hash, gone, err := c.resolve(name, kinds)
		if err != nil {
			return nil, unreadable(err)
		}
		if !hash.IsZero() {
			tree, err := c.tree(hash)
			return tree, unreadable(err)
		}
		if gone && missing == nil {
			missing = fmt.Errorf("%q %w", name, ErrGone)
		}
	}
	return nil, missing
}

// resolve returns what a ref names, or else the zero hash and whether it once named something.
func (c *Copy) resolve(ref string, kinds []string) (hash plumbing.Hash, gone bool, err error) {
	for _, kind := range kinds {
		if kind == "sha" {
			if hash, gone, err = c.commit(ref); err != nil || !hash.IsZero() {
				return hash, false, err
			}
		} else if id, ok := c.refs[prefixOf(kind)+ref]; ok {
			return plumbing.NewHash(id), false, nil
		}
	}
	return plumbing.ZeroHash, gone || c.Gone(ref, kinds), nil
}

// unreadable keeps only the text of an error, so that a missing file of the copy does not pass for one of the tree.
func unreadable(err error) error {
	if err == nil {
		return nil
	}
	return errors.New("cannot read the repository: " + err.Error())
}

func (c *Copy) tree(hash plumbing.Hash) (*Node, error) {
	if known := c.trees[hash]; known != nil {
		return known, nil
	}
	o, err := readObject(c.storage, hash)
	if err != nil {
		return nil, err
	}
	if !o.target.IsZero() {
		c.trees[hash], err = c.tree(o.target)
		return c.trees[hash], err
	}
	folder := &Node{Mode: fs.ModeDir | 0o755, Children: map[string]*Node{}}
	for _, e := range o.entries {
		child := &Node{Mode: 0o644, hash: e.hash}
		switch e.mode {
		case "40000", "040000":
			child, err = c.tree(e.hash)
		case "120000":
			var text strings.Builder
			err = copyObject(&text, c.storage, e.hash)
			child.Mode, child.Link = fs.ModeSymlink, text.String()
		case "100755":
			child.Mode = 0o755
		}
		if err != nil {
			return nil, err
		}
		folder.Children[e.name] = child
	}
	c.trees[hash] = folder
	return folder, nil
}

// Open returns the bytes of a small file, or else the file itself.
func (c *Copy) Open(file *Node, small int64) ([]byte, *os.File, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	data, unpacked, err := c.open(file, small)
	return data, unpacked, unreadable(err)
}

func (c *Copy) open(file *Node, small int64) ([]byte, *os.File, error) {
	dir := filepath.Join(c.dir, unpackedDir)
	name := filepath.Join(dir, file.hash.String())
	if unpacked, err := os.Open(name); err == nil {
		return nil, unpacked, nil
	}
	o, err := c.storage.EncodedObject(plumbing.BlobObject, file.hash)
	if err != nil {
		return nil, nil, err
	}
	if o.Size() <= small {
		var data bytes.Buffer
		err := copyObject(&data, c.storage, file.hash)
		return data.Bytes(), nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, nil, err
	}
	unpacked, err := os.CreateTemp(dir, "partial-")
	if err != nil {
		return nil, nil, err
	}
	if err := cmp.Or(copyObject(unpacked, c.storage, file.hash), unpacked.Sync()); err != nil {
		return nil, nil, errors.Join(err, unpacked.Close(), os.Remove(unpacked.Name()))
	}
	_ = os.Rename(unpacked.Name(), name) // a fetch may have emptied the folder; the open file is whole all the same
	_, err = unpacked.Seek(0, io.SeekStart)
	return nil, unpacked, err
}

func copyObject(to io.Writer, storage *filesystem.Storage, hash plumbing.Hash) error {
	o, err := storage.EncodedObject(plumbing.AnyObject, hash)
	if err != nil {
		return err
	}
	r, err := o.Reader()
	if err != nil {
		return err
	}
	defer r.Close()
	_, err = io.Copy(to, r)
	return err
}

// object is what an object names.
type object struct {
	kind plumbing.ObjectType
	// target is a commit's tree, or what a tag points to.
	target  plumbing.Hash
	parents []plumbing.Hash
	// entries are a tree's, without submodules and names that could lead out of it.
	entries []treeEntry
}

type treeEntry struct {
	mode, name string
	hash       plumbing.Hash
}

func readObject(storage *filesystem.Storage, hash plumbing.Hash) (o object, err error) {
	encoded, err := storage.EncodedObject(plumbing.AnyObject, hash)
	if err != nil {
		return o, fmt.Errorf("object %s: %w", hash, err)
	}
	o.kind = encoded.Type()
	if o.kind == plumbing.BlobObject {
		return o, nil
	}
	var text strings.Builder
	if err := copyObject(&text, storage, hash); err != nil {
		return o, err
	}
	if o.kind != plumbing.TreeObject {
		header, _, _ := strings.Cut(text.String(), "\n\n")
		for line := range strings.SplitSeq(header, "\n") {
			switch field, named, _ := strings.Cut(line, " "); field {
			case "tree", "object":
				o.target = plumbing.NewHash(named)
			case "parent":
				o.parents = append(o.parents, plumbing.NewHash(named))
			}
		}
		return o, nil
	}
	for rest := text.String(); rest != ""; rest = rest[len(hash):] {
		var e treeEntry
		e.mode, rest, _ = strings.Cut(rest, " ")
		if e.name, rest, _ = strings.Cut(rest, "\x00"); copy(e.hash[:], rest) < len(hash) {
			return o, fmt.Errorf("the tree %s is cut short", hash)
		}
		if e.mode != "160000" && fs.ValidPath(e.name) && e.name != "." && !strings.Contains(e.name, "/") {
			o.entries = append(o.entries, e)
		}
	}
	return o, nil
}
