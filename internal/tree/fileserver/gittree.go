package fileserver

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/tree/gitrepo"
)

// maxLinks is how many links one path may pass.
const maxLinks = 40

// GitTree returns a source with one environment: the folder root of a tree, as it is now, served below mountpoint.
// A link is followed if it stays inside that folder.
func GitTree(repo *gitrepo.Copy, tree *gitrepo.Node, env, root, mountpoint string) Source {
	t := gitTree{repo: repo, env: env}
	if trail := resolve([]*gitrepo.Node{tree}, strings.Trim(root, "/")); trail != nil {
		t.top = trail[len(trail)-1]
	}
	mountpoint = strings.Trim(strings.TrimPrefix(mountpoint, "salt://"), "/")
	if mountpoint != "" {
		t.mountpoint = path.Clean(mountpoint) + "/"
	}
	return t
}

// HasFolder reports whether a path of a tree is a folder.
func HasFolder(tree *gitrepo.Node, path string) bool {
	trail := resolve([]*gitrepo.Node{tree}, path)
	return trail != nil && trail[len(trail)-1].Mode.IsDir()
}

type gitTree struct {
	repo            *gitrepo.Copy
	top             *gitrepo.Node
	env, mountpoint string
}

// resolve follows a path from the last of some nested folders, and returns the nodes down to its end. It returns nil
// for a path that leads nowhere, or above the first folder.
func resolve(trail []*gitrepo.Node, path string) []*gitrepo.Node {
	trail = slices.Clone(trail)
	for steps, links := strings.Split(path, "/"), 0; len(steps) > 0; {
		step := steps[0]
		steps = steps[1:]
		switch next := trail[len(trail)-1].Children[step]; {
		case step == "" || step == ".":
		case step == ".." && len(trail) > 1:
			trail = trail[:len(trail)-1]
		case next == nil || links > maxLinks || strings.HasPrefix(next.Link, "/"):
			return nil
		case next.Mode&fs.ModeSymlink != 0:
			steps, links = append(strings.Split(next.Link, "/"), steps...), links+1
		default:
			trail = append(trail, next)
		}
	}
	return trail
}

func (t gitTree) Envs(context.Context) ([]string, error) { return []string{t.env}, nil }

func (t gitTree) find(env, name string) (*gitrepo.Node, error) {
	if rest, ok := strings.CutPrefix(path.Clean(name), t.mountpoint); ok && env == t.env && t.top != nil {
		if trail := resolve([]*gitrepo.Node{t.top}, rest); trail != nil && trail[len(trail)-1].Mode.IsRegular() {
			return trail[len(trail)-1], nil
		}
	}
	return nil, &NotFound{env, name}
}

func (t gitTree) Read(ctx context.Context, env, path string) ([]byte, error) {
	return readAll(t.Open(ctx, env, path))
}

func (t gitTree) Open(_ context.Context, env, path string) (io.ReadSeekCloser, error) {
	node, err := t.find(env, path)
	if err != nil {
		return nil, err
	}
	data, file, err := t.repo.Open(node, chunkSize)
	if file == nil || err != nil {
		return inMemory(data, err)
	}
	return file, nil
}

func (t gitTree) Stat(_ context.Context, env, path string) (Info, error) {
	node, err := t.find(env, path)
	if err != nil {
		return Info{}, err
	}
	data, file, err := t.repo.Open(node, chunkSize)
	if file == nil || err != nil {
		return infoOf(data, node.Mode), err
	}
	defer file.Close()
	stat, err := file.Stat()
	if err != nil {
		return Info{}, err
	}
	info, err := describe(file, stat)
	info.Mode = node.Mode
	return info, err
}

func (t gitTree) List(ctx context.Context, env, prefix string) ([]string, error) {
	return filesOf(t.Entries(ctx, env, prefix))
}

func (t gitTree) Entries(_ context.Context, env, prefix string) ([]Entry, error) {
	if env != t.env || t.top == nil {
		return nil, nil
	}
	entries := withParents(nil, Entry{Path: path.Clean(t.mountpoint), Dir: true}, prefix)
	// A trail is where a folder lies in the tree, and open are the folders that led to it.
	var visit func(at string, trail, open []*gitrepo.Node)
	visit = func(at string, trail, open []*gitrepo.Node) {
		for name, child := range trail[len(trail)-1].Children {
			e := Entry{Path: at + name, Link: child.Link}
			wanted := strings.HasPrefix(e.Path, prefix)
			if !wanted && !strings.HasPrefix(prefix, e.Path+"/") || len(entries) > maxEntries {
				continue
			}
			below := resolve(trail, name)
			if below == nil || slices.Contains(open, below[len(below)-1]) {
				continue
			}
			e.Dir = below[len(below)-1].Mode.IsDir()
			if wanted {
				entries = append(entries, e)
			}
			if e.Dir {
				visit(e.Path+"/", below, append(open, below[len(below)-1]))
			}
		}
	}
	visit(t.mountpoint, []*gitrepo.Node{t.top}, []*gitrepo.Node{t.top})
	if len(entries) > maxEntries {
		return nil, fmt.Errorf("the environment %q has more than %d files and folders", env, maxEntries)
	}
	return sorted(entries), nil
}
