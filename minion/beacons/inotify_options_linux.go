package beacons

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/pyre"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
)

type inotifyOptions struct {
	Files    *value.Dict `arg:"files,required" doc:"Files and folders, each with its options."`
	Coalesce bool        `arg:"coalesce" doc:"Report equal changes within one interval once."`
}

type pathOptions struct {
	Mask    mask  `arg:"mask" default:"[create, delete, modify]" doc:"The changes to report."`
	Recurse bool  `arg:"recurse" doc:"Also watch the folders below."`
	AutoAdd bool  `arg:"auto_add" doc:"Also watch folders that are made later."`
	Exclude []any `arg:"exclude" doc:"Paths to leave out: beginnings, globs, or maps of the form {pattern: {regex: True}}."`
}

// changeNames are in the order of their bits.
var changeNames = []string{
	"access", "modify", "attrib", "close_write", "close_nowrite", "open", "moved_from", "moved_to", "create", "delete", "delete_self",
	"move_self", "", "unmount", "q_overflow", "ignored",
}

type mask uint32

func (m *mask) SetArg(e value.Entry) error {
	if bits, ok := e.Value.(int64); ok {
		*m = mask(bits & unix.IN_ALL_EVENTS)
		return nil
	}
	names, err := fn.Convert[fn.Names](e.Value)
	flags := map[string]mask{"all_events": unix.IN_ALL_EVENTS, "excl_unlink": unix.IN_EXCL_UNLINK, "onlydir": unix.IN_ONLYDIR, "dont_follow": unix.IN_DONT_FOLLOW}
	for _, name := range names {
		if bit := slices.Index(changeNames, name); bit >= 0 && name != "" {
			*m |= 1 << bit
		} else if flags[name] != 0 {
			*m |= flags[name]
		} else {
			return fmt.Errorf("and %q is no change that can be watched%s", name, source.Suggest(name, changeNames))
		}
	}
	return err
}

// nameOfChange spells a change as pyinotify does.
func nameOfChange(bits uint32) string {
	var names []string
	for bit, name := range changeNames {
		if bits&(1<<bit) != 0 {
			names = append(names, "IN_"+strings.ToUpper(name))
		}
	}
	if bits&unix.IN_ISDIR != 0 {
		names = append(names, "IN_ISDIR")
	}
	return strings.Join(names, "|")
}

// root is one configured path.
type root struct {
	pathOptions
	path     string
	excludes []func(path string) (bool, error)
	// descriptor is that of the path's own watch, or 0 while nothing has the name.
	descriptor int
}

func newInotify(args fn.Args) (probe, error) {
	options, err := fn.Bind[inotifyOptions](args)
	if err != nil {
		return nil, err
	}
	n := &inotify{coalesce: options.Coalesce, watches: map[int][]*watch{}}
	for path, written := range options.Files.All() {
		r, err := newRoot(value.Str(path), written, args.Warn)
		if err != nil {
			return nil, fmt.Errorf("the file %s: %w", value.Show(path), err)
		}
		n.roots = append(n.roots, r)
	}
	return n, nil
}

func newRoot(path string, written any, warn func(string)) (r *root, err error) {
	keys, ok := value.Repack(written)
	if !ok && written != nil {
		return nil, errors.New("want a map of options, such as mask")
	}
	r = &root{path: filepath.Clean(path)}
	if r.pathOptions, err = fn.Bind[pathOptions](fn.Args{Keywords: keys, Warn: warn}); err != nil {
		return nil, err
	}
	for _, exclude := range r.Exclude {
		patterns, ok := exclude.(*value.Dict)
		if !ok {
			patterns = value.NewDict(exclude, nil)
		}
		for key := range patterns.All() {
			pattern := value.Str(key)
			test := func(path string) (bool, error) { return strings.HasPrefix(path, pattern), nil }
			if value.Truth(patterns.Dict(key).Get("regex")) {
				compiled, err := pyre.Compile(pattern, 0)
				if err != nil {
					return nil, fmt.Errorf("exclude: %w", err)
				}
				test = func(path string) (bool, error) {
					match, err := compiled.Search(path)
					return match != nil, err
				}
			} else if strings.Contains(pattern, "*") {
				test = func(path string) (bool, error) { return glob.Match(pattern, path), nil }
			}
			r.excludes = append(r.excludes, test)
		}
	}
	return r, nil
}

// excluded reports whether a path is left out. One that cannot be matched in time is, and the beacon fails.
func (n *inotify) excluded(r *root, path string) bool {
	excluded, err := pyre.Any(r.excludes, func(test func(string) (bool, error)) (bool, error) { return test(path) })
	if err != nil {
		n.failure = fmt.Errorf("exclude cannot be applied to %s: %w", path, err)
	}
	return excluded || err != nil
}
