//go:build !unix

package fileserver

import (
	"io/fs"
	"os"
	"time"
)

func changeTime(_ *os.File, stat fs.FileInfo) time.Time { return stat.ModTime() }
