package modules

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/minion/runtime"
)

func receiveFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("cp.receive", "Take a piece of a file that salt-cp sends.", cpReceive, fn.Repeatable),
	}
}

type receiveArgs struct {
	Dest     string        `arg:"dest,required" doc:"The file to write, or a folder to put it in."`
	Name     string        `arg:"name,required" doc:"The file's path below such a folder. That of a folder ends in a slash."`
	Data     string        `arg:"data" doc:"The piece."`
	Mode     safefile.Mode `arg:"mode" doc:"Mode of a file that is new."`
	Transfer string        `arg:"transfer" doc:"What tells the pieces of one file from those of another."`
	Offset   int64         `arg:"offset" doc:"Where the piece begins."`
	More     bool          `arg:"more" doc:"Further pieces follow."`
}

// cpReceive gathers the pieces in the minion's cache, and replaces the file in one step. It returns the file's path.
func cpReceive(_ context.Context, env *runtime.Env, a receiveArgs) (path string, err error) {
	if !filepath.IsAbs(a.Dest) || !filepath.IsLocal(a.Name) {
		return "", errors.New("want an absolute destination, and a name that stays below it")
	}
	path = a.Dest
	if stat, err := os.Stat(path); err == nil && stat.IsDir() || strings.HasSuffix(path, "/") {
		path = filepath.Join(path, a.Name)
	}
	if strings.HasSuffix(a.Name, "/") {
		return path, safefile.MkdirAll(safefile.Host, path, safefile.Attrs{Mode: a.Mode})
	}
	var content io.Reader = strings.NewReader(a.Data)
	if a.More || a.Offset > 0 {
		gathered, err := a.gather(filepath.Join(env.Config.DataDir, "cache", "received"))
		if err != nil {
			return "", err
		}
		defer gathered.Close()
		if a.More {
			return path, gathered.Sync()
		}
		defer func() { _ = os.Remove(gathered.Name()) }() // a later transfer sweeps up what stays
		content = gathered
	}
	if err := safefile.MkdirAll(safefile.Host, filepath.Dir(path), safefile.Attrs{}); err != nil {
		return "", err
	}
	target, err := safefile.Resolve(path)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(target); err == nil {
		a.Mode = safefile.Mode{}
	}
	return path, safefile.Copy(safefile.Host, target, content, safefile.Attrs{Mode: a.Mode})
}

// gather adds the piece to those before it, and sweeps up transfers that were given up.
func (a receiveArgs) gather(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if stat, err := entry.Info(); err == nil && time.Since(stat.ModTime()) > 24*time.Hour {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	file, err := os.OpenFile(filepath.Join(dir, fmt.Sprintf("%.64x.part", a.Transfer)), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	stat, err := file.Stat()
	if err == nil && stat.Size() < a.Offset {
		err = errors.New("an earlier piece of the file is missing")
	} else if err == nil {
		_, err = file.WriteAt([]byte(a.Data), a.Offset)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
