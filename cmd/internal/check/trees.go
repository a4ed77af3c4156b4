package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/target"
)

// maxText is the size beyond which a file is not read.
const maxText = 8 << 20

type treeKind int

// The kinds. Where roots overlap, a file belongs to the last of these that has it.
const (
	stateTree treeKind = iota
	pillarTree
	thoriumTree
)

// tree is the roots of one kind that one daemon, or the command line, names.
type tree struct {
	kind  treeKind
	roots config.Roots
	// opts is nil if there is no configuration.
	opts *value.Dict
	// origin is where the roots are named, and has no file if they are the default.
	origin  Place
	ignored func(name string) bool
	files   []treeFile
}

type treeFile struct {
	tree *tree
	// name is its path in the tree, and path that on this machine.
	name, path string
}

func givenTree(kind treeKind, dirs []string, daemons []*daemon) (*tree, error) {
	for _, dir := range dirs {
		if _, err := os.ReadDir(dir); err != nil {
			return nil, err
		}
	}
	t := &tree{kind: kind, roots: config.Roots{Order: []string{"base"}, Dirs: map[string][]string{"base": dirs}}}
	if len(daemons) > 0 {
		t.opts = daemons[0].written.Opts
	}
	return t, nil
}

// list finds a tree's files.
func (c *checker) list(t *tree) {
	for _, env := range t.roots.Order {
		for _, dir := range t.roots.Dirs[env] {
			dirs := []string{dir}
			if strings.Contains(dir, "__env__") {
				dirs, _ = filepath.Glob(strings.ReplaceAll(dir, "__env__", "*")) // a bad pattern has no folders
				t.roots.Dirs[env] = append(t.roots.Dirs[env], dirs...)
			}
			for _, dir := range dirs {
				if info, err := os.Stat(dir); err == nil {
					c.folder(t, env, dir, "", []fs.FileInfo{info})
				} else if t.origin.File != "" || !errors.Is(err, fs.ErrNotExist) {
					c.add(Unjudged, cmp.Or(t.origin, Place{File: dir}), Subject{Kind: "folder"}, "a root cannot be read: %v", err)
				}
			}
		}
	}
}

// folder adds the files below the last of some folders, each of which led to the next.
func (c *checker) folder(t *tree, env, dir, prefix string, trail []fs.FileInfo) {
	children, err := os.ReadDir(dir)
	c.unread(dir, err)
	for _, child := range children {
		f := treeFile{t, prefix + child.Name(), filepath.Join(dir, child.Name())}
		if child.Name()[0] == '.' && child.IsDir() || t.ignored != nil && t.ignored(f.name) {
			continue
		}
		info, err := os.Stat(f.path)
		if err != nil { // a link that leads nowhere is nothing to Salt either
			continue
		}
		if child.Type()&fs.ModeSymlink != 0 && !fileserver.Roots(t.roots).Reaches(env, f.path) && fileserver.Roots(t.roots).Reaches(env, dir) {
			c.add(Error, Place{File: f.path}, Subject{"link", "out of the roots"},
				"this link leads out of the roots, and Natron does not follow it; add the folder that it leads to as a root")
		}
		if info.Mode().IsRegular() {
			t.files = append(t.files, f)
		} else if info.IsDir() && !slices.ContainsFunc(trail, func(above fs.FileInfo) bool { return os.SameFile(above, info) }) {
			c.folder(t, env, f.path, f.name+"/", append(trail, info))
		}
	}
}

func (c *checker) unread(path string, err error) {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	if err != nil {
		c.add(Unjudged, Place{File: path}, Subject{Kind: "file"}, "it cannot be read: %v", err)
	}
}

// text returns a file's text, unless the file was read before or is none.
func (c *checker) text(file string) (text string, ok bool) {
	if resolved, err := resolve(file); err == nil && c.read[resolved] {
		return "", false
	}
	text, _, ok = c.contents(file)
	return text, ok
}

func resolve(file string) (string, error) {
	resolved, err := filepath.EvalSymlinks(file)
	if err != nil {
		return "", err
	}
	return filepath.Abs(resolved)
}

// contents returns a file's text, and its path without links.
func (c *checker) contents(file string) (text, resolved string, ok bool) {
	resolved, err := resolve(file)
	var info fs.FileInfo
	if err == nil {
		info, err = os.Stat(resolved)
	}
	c.unread(file, err)
	if err != nil || !info.Mode().IsRegular() {
		return "", "", false
	}
	passOver := func(why string) (string, string, bool) {
		if slices.Contains([]string{".sls", ".jinja", ".py"}, path.Ext(file)) {
			c.add(Unjudged, Place{File: file}, Subject{Kind: "file"}, "it %s, and was not read", why)
		}
		return "", "", false
	}
	if info.Size() > maxText {
		return passOver(fmt.Sprintf("is larger than %d MiB", maxText>>20))
	}
	data, err := os.ReadFile(resolved)
	c.unread(file, err)
	if err != nil {
		return "", "", false
	}
	text = source.Decode(data)
	if strings.Contains(text, "\x00") {
		return passOver("has a NUL byte")
	} else if !strings.Contains(text, "\n") { // YAML and Python also take a carriage return for the end of a line
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	c.read[resolved] = true
	return text, resolved, true
}

// checkFiles checks the files of the trees. SLS files come first, since they say which of the others are templates.
func (c *checker) checkFiles(ctx context.Context, trees []*tree) error {
	slices.SortStableFunc(trees, func(a, b *tree) int { return cmp.Compare(b.kind, a.kind) })
	for _, slsPass := range []bool{true, false} {
		for _, t := range trees {
			for _, f := range t.files {
				if err := ctx.Err(); err != nil {
					return err
				} else if strings.HasSuffix(f.name, ".sls") != slsPass {
					continue
				}
				if text, ok := c.text(f.path); ok && slsPass {
					c.sls(f, text)
				} else if ok {
					c.otherFile(f, text)
				}
			}
		}
	}
	return nil
}

func (c *checker) sls(f treeFile, text string) {
	at, opts := Place{File: f.path}, f.tree.opts
	root, fragments := c.rendered(f.path, text, cmp.Or(opts.Str("renderer"), "jinja|yaml"))
	topOption := "state_top"
	if f.tree.kind == thoriumTree {
		topOption = "thorium_top"
	}
	top, _, _ := fileserver.ParseURL(cmp.Or(opts.Str(topOption), "top.sls"), "")
	switch {
	case root == nil:
	case f.name == top:
		c.top(at, root, opts)
		if f.tree.kind == pillarTree {
			c.pillarTop(at, root, opts)
		}
	case f.tree.kind == pillarTree:
		c.forMinions(func() {
			c.backgroundJobs(at, root.all(entry), execution)
			c.settings(at, append(root.all(entry), inside(named(root.all(entry), "master"))...))
		})
	case f.tree.kind == thoriumTree || c.isThorium(root):
		c.masterFiles[f.path] = true
		c.states(at, root, thoriumFunction)
	default:
		c.noteSLS(f.path, named(root.all(entry), "include"))
		for _, fragment := range fragments {
			c.fragment(at, fragment)
		}
		if !c.states(at, root, stateFunction) && !strings.HasSuffix(f.name, "top.sls") {
			c.add(Unjudged, at, Subject{Kind: "file"}, "no state was found here, so the file was taken for data")
		}
	}
}

// top checks the targets of a top file.
func (c *checker) top(at Place, root *node, opts *value.Dict) {
	for _, rule := range inside(except(root.all(entry), "include")) {
		kind := matchOf(rule)
		// Only a master knows the node groups.
		if computed(rule.key+kind) || !opts.Has("nodegroups") && (kind == "nodegroup" || strings.Contains(rule.key, "N@")) {
			continue
		}
		_, err := target.Parse(rule.key, kind, opts.Dict("nodegroups"))
		c.fault(Error, at.at(rule.line), Subject{Kind: "target"}, err)
	}
}
