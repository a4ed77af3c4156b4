package modules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

func fileWriteFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("file.read", "Return a file's content.", fileRead, fn.ReadOnly),
		fn.New("file.write", "Replace a file's content with lines.", fileWrite, fn.Repeatable),
		fn.New("file.remove", "Remove a file, a link or a whole folder.", fileRemove, fn.Repeatable),
		fn.New("file.touch", "Make an empty file, or set a file's times.", fileTouch, fn.Repeatable),
	}
}

// FilePath is an argument that is a path. A leading ~ or ~user is that home folder.
type FilePath string

// SetArg takes text.
func (p *FilePath) SetArg(e value.Entry) error {
	var text fn.Text
	if err := text.SetArg(e); err != nil {
		return err
	}
	path := text.String()
	if first, _, _ := strings.Cut(path, "/"); first == "~" {
		home, _ := os.UserHomeDir()
		if u, err := user.Current(); home == "" && err == nil {
			home = u.HomeDir
		}
		path = cmp.Or(home, first) + path[1:]
	} else if strings.HasPrefix(first, "~") {
		if u, err := user.Lookup(first[1:]); err == nil {
			path = u.HomeDir + path[len(first):]
		}
	}
	*p = FilePath(path)
	return nil
}

// AbsPath is a FilePath that must be absolute. It is cleaned.
type AbsPath string

// SetArg takes text.
func (p *AbsPath) SetArg(e value.Entry) error {
	var path FilePath
	if err := path.SetArg(e); err != nil {
		return err
	}
	if !filepath.IsAbs(string(path)) {
		return errors.New("want an absolute path")
	}
	*p = AbsPath(filepath.Clean(string(path)))
	return nil
}

type filePathArgs struct {
	Path FilePath `arg:"path,required" doc:"Path on this machine."`
}

func fileRead(_ context.Context, _ *runtime.Env, a struct {
	filePathArgs
	Binary bool `arg:"binary" doc:"Keep CRLF line ends as they are."`
}) (string, error) {
	data, err := os.ReadFile(string(a.Path))
	if a.Binary {
		return string(data), err
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n"), err
}

type fileLinesArgs struct {
	filePathArgs
	Lines []any `arg:"*" doc:"Lines."`
	Args  []any `arg:"args" doc:"Lines, for those that have = in them."`
}

func (a fileLinesArgs) text() (text string, count int) {
	lines := slices.Concat(a.Lines, a.Args)
	var b strings.Builder
	for _, line := range lines {
		b.WriteString(value.Str(line) + "\n")
	}
	return b.String(), len(lines)
}

func fileWrite(_ context.Context, _ *runtime.Env, a fileLinesArgs) (string, error) {
	path, err := safefile.Resolve(string(a.Path))
	if err != nil {
		return "", err
	}
	text, count := a.text()
	return fmt.Sprintf(`Wrote %d lines to "%s"`, count, a.Path), safefile.Write(path, []byte(text), safefile.Attrs{})
}

func fileRemove(_ context.Context, _ *runtime.Env, a struct {
	Path AbsPath `arg:"path,required" doc:"What to remove."`
}) (bool, error) {
	if _, err := os.Lstat(string(a.Path)); safefile.Missing(err) {
		return false, nil
	}
	return true, safefile.RemoveAll(string(a.Path))
}

// TouchArgs are the arguments of file.touch.
type TouchArgs struct {
	Name  AbsPath `arg:"name,required" doc:"The file."`
	Atime *int64  `arg:"atime" doc:"Time of access, in seconds since 1970."`
	Mtime *int64  `arg:"mtime" doc:"Time of change, in seconds since 1970."`
}

// Touch makes the file if it is missing, and sets the times that are given, or both to now.
func (a TouchArgs) Touch() error {
	path := string(a.Name)
	if _, err := os.Stat(path); safefile.Missing(err) {
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
		if err != nil {
			return err
		}
		f.Close()
	}
	at := func(seconds *int64) time.Time {
		if seconds != nil {
			return time.Unix(*seconds, 0)
		} else if a.Atime == nil && a.Mtime == nil {
			return time.Now()
		}
		return time.Time{}
	}
	return os.Chtimes(path, at(a.Atime), at(a.Mtime))
}

func fileTouch(_ context.Context, _ *runtime.Env, a TouchArgs) (bool, error) { return true, a.Touch() }
