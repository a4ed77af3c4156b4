package modules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/pyre"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

type fileFindArgs struct {
	Path     FilePath `arg:"path,required" doc:"Folder to look in, or a glob of folders."`
	Name     string   `arg:"name,keyword" doc:"Glob for the name."`
	IName    string   `arg:"iname,keyword" doc:"Glob for the name, in any case."`
	Regex    string   `arg:"regex,keyword" doc:"Regular expression for the start of the name."`
	IRegex   string   `arg:"iregex,keyword" doc:"The same, in any case."`
	Type     string   `arg:"type,keyword" doc:"Letters of the types: f, d, l, b, c, p, s."`
	Owner    fn.Names `arg:"owner,keyword" doc:"Owners."`
	Group    fn.Names `arg:"group,keyword" doc:"Groups."`
	Size     string   `arg:"size,keyword" doc:"Size, such as +10m for at least or -1k for at most that."`
	Mtime    string   `arg:"mtime,keyword" doc:"Changed within a time such as 1w2d or 3h, or with a leading - before it."`
	Grep     string   `arg:"grep,keyword" doc:"Regular expression for the content."`
	MinDepth int      `arg:"mindepth,keyword" doc:"Least depth. The folder itself has 0."`
	MaxDepth *int     `arg:"maxdepth,keyword" doc:"Greatest depth."`
	Print    fn.Names `arg:"print,keyword" default:"path" doc:"What to return of each: path, name, size, type, mode, mtime, user, group, md5."`
	_        fn.Lacks `arg:"delete,exec"`
}

type findCondition func(path string, info fs.FileInfo) (bool, error)

func fileFind(ctx context.Context, _ *runtime.Env, a fileFindArgs) (*value.List, error) {
	conditions, err := a.conditions()
	if err != nil {
		return nil, err
	}
	tops, _ := filepath.Glob(string(a.Path))
	if _, err := os.Lstat(string(a.Path)); err == nil {
		tops = []string{string(a.Path)}
	}
	found := value.NewList()
	var visit func(path string, info fs.FileInfo, depth int) error
	visit = func(path string, info fs.FileInfo, depth int) (err error) {
		matches := depth >= a.MinDepth
		for i := 0; matches && i < len(conditions); i++ {
			matches, err = conditions[i](path, info)
		}
		if matches {
			var row any
			row, err = a.row(path, info)
			found.Items = append(found.Items, row)
		}
		if err != nil || !info.IsDir() || a.MaxDepth != nil && depth >= *a.MaxDepth {
			return cmp.Or(err, ctx.Err())
		}
		entries, _ := os.ReadDir(path) // as with find, what cannot be read is skipped
		for _, entry := range entries {
			if info, gone := entry.Info(); gone == nil && err == nil {
				err = visit(filepath.Join(path, entry.Name()), info, depth+1)
			}
		}
		return err
	}
	for _, top := range tops {
		if info, err := os.Stat(top); err == nil {
			if err := visit(top, info, 0); err != nil {
				return nil, err
			}
		}
	}
	slices.SortStableFunc(found.Items, func(x, y any) int {
		order, _ := value.Compare(x, y)
		return order
	})
	return found, nil
}

func (a fileFindArgs) conditions() ([]findCondition, error) {
	size, sizeErr := findAmount("size", a.Size, 1, map[byte]float64{'b': 1, 'k': 1 << 10, 'm': 1 << 20, 'g': 1 << 30, 't': 1 << 40})
	age, ageErr := findAmount("mtime", a.Mtime, 86400, map[byte]float64{'s': 1, 'm': 60, 'h': 3600, 'd': 86400, 'w': 7 * 86400})
	conditions := []findCondition{func(path string, info fs.FileInfo) (bool, error) {
		if target, err := os.Stat(path); info.Mode()&fs.ModeSymlink != 0 && err == nil && !strings.Contains(a.Type, "l") {
			info = target
		}
		_, letter := fileKind(info)
		attrs, name := safefile.Of(info), filepath.Base(path)
		sign := map[int]string{-1: "-", 1: "+"}[cmp.Compare(float64(info.Size()), size)]
		return (a.Name == "" || glob.Match(a.Name, name)) &&
			(a.IName == "" || glob.Match(strings.ToLower(a.IName), strings.ToLower(name))) &&
			(a.Type == "" || strings.Contains(a.Type, letter)) &&
			(a.Size == "" || strings.HasPrefix(a.Size, sign)) &&
			(a.Mtime == "" || time.Since(info.ModTime()).Seconds() <= age != strings.HasPrefix(a.Mtime, "-")) &&
			isAmong(safefile.Users, attrs.User, a.Owner) && isAmong(safefile.Groups, attrs.Group, a.Group), nil
	}}
	for flags, pattern := range map[pyre.Flags]string{0: a.Regex, pyre.IgnoreCase: a.IRegex} {
		if pattern == "" {
			continue
		}
		re, err := pyre.Compile(pattern, flags)
		if err != nil {
			return nil, err
		}
		conditions = append(conditions, func(path string, _ fs.FileInfo) (bool, error) {
			m, err := re.Match(filepath.Base(path))
			return m != nil, err
		})
	}
	re, grepErr := pyre.Compile(a.Grep, pyre.Multiline)
	if a.Grep != "" {
		conditions = append(conditions, func(path string, _ fs.FileInfo) (bool, error) {
			text, _, notText := readTextFile(path)
			if notText != nil {
				return false, nil
			}
			m, err := re.Search(text)
			return m != nil, err
		})
	}
	return conditions, errors.Join(sizeErr, ageErr, grepErr)
}

func isAmong(accounts *safefile.Accounts, id safefile.ID, names []string) bool {
	return len(names) == 0 || slices.Contains(names, accounts.Name(id)) || slices.Contains(names, strconv.Itoa(id.Int()))
}

// findAmount adds up numbers with units, as in 1w2d. A sign is left to the caller.
func findAmount(name, text string, plain float64, units map[byte]float64) (total float64, err error) {
	for rest := strings.ToLower(strings.TrimLeft(text, "+-")); rest != ""; {
		after := strings.TrimLeft(rest, "0123456789.")
		n, err := strconv.ParseFloat(rest[:len(rest)-len(after)], 64)
		unit := plain
		rest = after
		if rest != "" {
			unit = units[rest[0]]
			rest = strings.TrimSpace(rest[1:])
		}
		if err != nil || unit == 0 {
			return 0, fmt.Errorf("%s is %q, want a number and a unit", name, text)
		}
		total += n * unit
	}
	return total, nil
}

func (a fileFindArgs) row(path string, info fs.FileInfo) (any, error) {
	var row []any
	attrs := safefile.Of(info)
	for _, field := range a.Print {
		var v any
		switch field {
		case "path":
			v = path
		case "name":
			v = filepath.Base(path)
		case "size":
			v = info.Size()
		case "type":
			_, v = fileKind(info)
		case "mode":
			v, _ = strconv.ParseInt(attrs.Mode.String(), 10, 64)
		case "mtime":
			v = info.ModTime().Unix()
		case "user":
			v = safefile.Users.Name(attrs.User)
		case "group":
			v = safefile.Groups.Name(attrs.Group)
		case "md5":
			v = ""
			if info.Mode().IsRegular() {
				d, err := (&Fetched{Path: path}).Digest("md5")
				v = d.Sum
				if err != nil {
					return nil, err
				}
			}
		default:
			return nil, fmt.Errorf("print has %q, want path, name, size, type, mode, mtime, user, group or md5", field)
		}
		row = append(row, v)
	}
	if len(row) == 1 {
		return row[0], nil
	}
	return value.NewList(row...), nil
}
