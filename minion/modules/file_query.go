package modules

import (
	"context"
	"io/fs"
	"os"

	"github.com/natronhq/natron/internal/fn"
)

var fileQueryFunctions = []*Func{
	fileIs("file.file_exists", "Tell whether a path leads to a regular file.", os.Stat, 0),
	fileIs("file.directory_exists", "Tell whether a path leads to a folder.", os.Stat, fs.ModeDir),
}

func fileIs(name, doc string, stat func(string) (fs.FileInfo, error), kind fs.FileMode) *Func {
	return fn.New(name, doc, func(_ context.Context, _ *Env, a filePathArgs) (bool, error) {
		info, err := stat(string(a.Path))
		return err == nil && info.Mode().Type() == kind, nil
	}, fn.ReadOnly)
}
