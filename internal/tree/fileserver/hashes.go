package fileserver

import (
	"io"
	"io/fs"
	"os"
	"sync"
	"time"
)

const (
	maxHashes = 4096
	// settled is the age at which a file's times are sure to move with its next change.
	settled = 2 * time.Second
)

// hashes spares reading a large file again for each minion that asks about it.
var hashes struct {
	sync.Mutex
	byName map[string]hashed
}

type hashed struct {
	stat    fs.FileInfo
	changed time.Time
	hash    string
}

func describe(file *os.File, stat fs.FileInfo) (Info, error) {
	if stat.Size() <= smallFile {
		data, err := io.ReadAll(file)
		return infoOf(data, stat.Mode().Perm()), err
	}
	info, changed := Info{Size: stat.Size(), Mode: stat.Mode().Perm()}, changeTime(file, stat)
	hashes.Lock()
	known := hashes.byName[file.Name()]
	hashes.Unlock()
	if known.changed.Equal(changed) && os.SameFile(known.stat, stat) && known.stat.Size() == stat.Size() {
		info.Hash = known.hash
		return info, nil
	}
	keep := time.Since(changed) > settled
	var err error
	if info.Hash, err = hashOf(file); err == nil && keep {
		hashes.Lock()
		defer hashes.Unlock()
		if hashes.byName == nil || len(hashes.byName) >= maxHashes {
			hashes.byName = map[string]hashed{}
		}
		hashes.byName[file.Name()] = hashed{stat, changed, info.Hash}
	}
	return info, err
}
