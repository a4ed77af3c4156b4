package states

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/lang/pyre"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/modules"
)

// namePatterns are regular expressions that match from the start. Event text in them stands for itself.
type namePatterns []*pyre.Regexp

func (p *namePatterns) SetArg(e value.Entry) error {
	*p = namePatterns{}
	for _, item := range listOrOne(e.Value) {
		pattern := value.Str(item)
		if marked, ok := item.(*value.Text); ok {
			pattern = ""
			for part, span := range marked.Parts() {
				if span.Mark&value.Event != 0 {
					part = pyre.Escape(part)
				}
				pattern += part
			}
		}
		re, err := pyre.Compile(pattern, 0)
		if err != nil {
			return err
		}
		*p = append(*p, re)
	}
	return nil
}

func (p namePatterns) match(name string) (bool, error) {
	for _, re := range p {
		if m, err := re.Match(name); m != nil || err != nil {
			return m != nil, err
		}
	}
	return false, nil
}

// byteCount is a number of bytes, which may have a unit.
type byteCount int64

func (c *byteCount) SetArg(e value.Entry) error {
	count, err := jinja.Filter(context.Background(), "human_to_bytes", e.Value, "B", true)
	bytes, _ := count.(int64)
	*c = byteCount(bytes)
	if err != nil || bytes == 0 && value.Str(e.Value) != "0" {
		return errors.New("want a size such as 500, 10K or 2GB")
	}
	return nil
}

type fileTidiedArgs struct {
	fileNameArg
	Age      int          `arg:"age" doc:"Remove what is so many calendar days old, or older."`
	Matches  namePatterns `arg:"matches" doc:"Regular expressions, one of which a name must begin with. The default is every name."`
	Rmdirs   bool         `arg:"rmdirs" doc:"Remove folders too, each with all that is in it."`
	Size     byteCount    `arg:"size" doc:"Remove files of this size, or larger."`
	Exclude  namePatterns `arg:"exclude" doc:"Regular expressions of names to keep."`
	FullPath bool         `arg:"full_path_match" doc:"Match whole paths, and not names."`
	Time     string       `arg:"time_comparison" default:"atime" doc:"The time that gives the age: atime, mtime or ctime."`
	Operator string       `arg:"age_size_logical_operator" default:"OR" doc:"If both age and size are given, whether either will do (OR) or both must hold (AND)."`
	Only     string       `arg:"age_size_only" doc:"age or size heeds that one alone."`
	Rmlinks  bool         `arg:"rmlinks" default:"True" doc:"Remove symbolic links too."`
	_        fn.Lacks     `arg:"followlinks"`
}

// due reports whether an entry is old or large enough. A limit that is not given selects nothing beside one that is.
func (a fileTidiedArgs) due(info fs.FileInfo, now time.Time) bool {
	atime, ctime := modules.FileTimes(info)
	when := map[string]time.Time{"atime": atime, "ctime": ctime, "mtime": info.ModTime()}[a.Time]
	old := a.Age == 0 || when.Before(time.Date(now.Year(), now.Month(), now.Day()-a.Age+1, 0, 0, 0, 0, now.Location()))
	large := a.Size == 0 || info.Mode().IsRegular() && info.Size() >= int64(a.Size)
	switch {
	case a.Only != "":
		return a.Only == "age" && old || a.Only == "size" && large
	case a.Operator == "or" && a.Age != 0 && a.Size != 0:
		return old || large
	}
	return old && large
}

func (a fileTidiedArgs) chooses(name string, info fs.FileInfo, now time.Time) (bool, error) {
	if info.IsDir() && !a.Rmdirs || isSymlink(info) && !a.Rmlinks || !a.due(info, now) {
		return false, nil
	}
	name = filepath.Join(a.path(), name)
	if !a.FullPath {
		name = info.Name()
	}
	if excluded, err := a.Exclude.match(name); excluded || err != nil || a.Matches == nil {
		return !excluded, err
	}
	return a.Matches.match(name)
}

// find returns the names to remove, each folder after what is in it.
func (a fileTidiedArgs) find(root *os.Root) (chosen []string, err error) {
	var names []string
	if err := safefile.Walk(root, ".", func(name string, _ fs.FileInfo) error {
		names = append(names, name)
		return nil
	}); err != nil {
		return nil, err
	}
	// Reading a folder may move its atime. It is checked afterwards, so that a dry run predicts what a run does.
	now := time.Now()
	for _, name := range slices.Backward(names) {
		info, err := inspectPath(root, name)
		is := false
		if info != nil {
			is, err = a.chooses(name, info, now)
		}
		if err != nil {
			return nil, err
		} else if is {
			chosen = append(chosen, name)
		}
	}
	return chosen, nil
}

func fileTidied(_ context.Context, env *Env, a fileTidiedArgs) (Plan, error) {
	a.Time = strings.ToLower(a.Time)
	a.Operator = strings.ToLower(a.Operator)
	a.Only = strings.ToLower(a.Only)
	switch {
	case a.Age < 0:
		return Plan{}, errors.New("age cannot be below 0")
	case !slices.Contains([]string{"atime", "mtime", "ctime"}, a.Time):
		return Plan{}, errors.New("time_comparison is atime, mtime or ctime")
	case a.Operator != "or" && a.Operator != "and":
		return Plan{}, errors.New("age_size_logical_operator is OR or AND")
	case a.Only != "" && a.Only != "age" && a.Only != "size":
		return Plan{}, errors.New("age_size_only is age or size")
	}
	folder, err := filepath.EvalSymlinks(a.path())
	if safefile.Missing(err) {
		return awaitPath(env, a.path())
	}
	if err := errors.Join(err, safefile.CheckRemovable(folder)); err != nil {
		return Plan{}, err
	}
	var names, paths []string
	if err := safefile.Within(folder, func(root *os.Root) (err error) {
		names, err = a.find(root)
		return err
	}); err != nil || names == nil {
		return Unchanged(a.path() + " has nothing to remove."), err
	}
	for _, name := range names {
		paths = append(paths, filepath.Join(a.path(), name))
	}
	return Change(a.path(), fmt.Sprintf("rid of %d of its entries", len(names)), value.NewDict("removed", value.Strings(paths)), func(context.Context) error {
		return safefile.Within(folder, func(root *os.Root) (err error) {
			for _, name := range names {
				err = errors.Join(err, root.RemoveAll(name))
			}
			return err
		})
	}), nil
}
