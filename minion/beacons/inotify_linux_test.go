package beacons

import (
	"os"
	"path/filepath"
	"testing"
)

func write(t *testing.T, path string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte("x"), 0o600))
}

func replace(t *testing.T, path string) {
	t.Helper()
	write(t, path+".new")
	must(t, os.Rename(path+".new", path))
}

func TestInotifyFollowsAName(t *testing.T) {
	path := filepath.Join(t.TempDir(), "conf")
	poll := opened(t, nil, "inotify", "[files: {"+path+": {mask: [close_write, delete]}}]", "path", "change")
	expect(t, poll(), "")
	write(t, path)
	expect(t, poll(), "conf IN_CLOSE_WRITE")
	replace(t, path)
	expect(t, poll(), "conf IN_CLOSE_WRITE")
	write(t, path)
	expect(t, poll(), "conf IN_CLOSE_WRITE")
	must(t, os.Remove(path))
	expect(t, poll(), "conf IN_DELETE")
	expect(t, poll(), "")
}

func TestInotifyFollowsATree(t *testing.T) {
	dir := t.TempDir()
	must(t, os.MkdirAll(dir+"/old", 0o700))
	poll := opened(t, nil, "inotify", "[coalesce: True, files: {"+dir+": {mask: [create, modify], recurse: True, auto_add: True, "+
		"exclude: ['*.swp', {'/t[0-9]$': {regex: True}}]}}]", "tag", "path", "change")
	for _, name := range []string{"a", "a.swp", "t1", "a"} {
		write(t, dir+"/old/"+name)
	}
	expect(t, poll(), "old a IN_CREATE old a IN_MODIFY")
	must(t, os.MkdirAll(dir+"/old/new", 0o700))
	write(t, dir+"/old/new/b")
	expect(t, poll(), "old new IN_CREATE|IN_ISDIR new b IN_CREATE")
	must(t, os.Rename(dir+"/old/new", dir+"/moved"))
	expect(t, poll(), "")
	write(t, dir+"/moved/b")
	expect(t, poll(), "moved b IN_MODIFY")
}

func TestInotifyLeavesOutJustWhatAStateRunDid(t *testing.T) {
	dir, host := t.TempDir(), &Host{StateLock: filepath.Join(t.TempDir(), "lock"), InStateRun: func() bool { return false }}
	single := filepath.Join(t.TempDir(), "single")
	write(t, single)
	poll := opened(t, host, "inotify", "[disable_during_state_run: True, files: {"+dir+": {mask: [create]}, "+single+": {}}]", "path")
	write(t, dir+"/before")
	lock, err := os.OpenFile(host.StateLock, os.O_RDWR, 0)
	must(t, err)
	_, err = lock.WriteString("a run")
	must(t, err)
	write(t, dir+"/during")
	replace(t, single)
	must(t, lock.Close())
	write(t, dir+"/after")
	expect(t, poll(), "before after")
	replace(t, single)
	expect(t, poll(), "single")
}

func TestThresholdsOnThisMachine(t *testing.T) {
	expect(t, opened(t, nil, "diskusage", "[/: 0%]", "mount")(), "/")
	expect(t, opened(t, nil, "diskusage", "[/: 101]", "mount")(), "")
	expect(t, opened(t, nil, "memusage", "[percent: 101%]", "memusage")(), "")
	if opened(t, nil, "memusage", "[percent: 0]", "memusage")() == "" {
		t.Error("memusage reports nothing from 0% on")
	}
	self := filepath.Base(os.Args[0])
	expect(t, opened(t, nil, "ps", "[processes: {"+self+": running, no-such-program: running}]", self)(), "Running")
	expect(t, opened(t, nil, "ps", "[processes: {"+self+": stopped, no-such-program: stopped}]", "no-such-program")(), "Stopped")
}
