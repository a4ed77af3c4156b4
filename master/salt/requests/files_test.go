package requests

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
)

func TestFileRequests(t *testing.T) {
	m := newMaster(t, "hash_type: md5", "salt/web/a.txt", "abc", "salt/web/what?", "", "dev/web/a.txt", "dev")
	must(0, os.Mkdir(filepath.Join(m.dir, "salt/web/empty"), 0o755))
	must(0, os.Symlink("a.txt", filepath.Join(m.dir, "salt/web/link")))
	must(0, os.Chmod(filepath.Join(m.dir, "salt/web/a.txt"), 0o640))
	c := m.client("web", sessionVersion, record.Accepted)
	ask := func(command string, fields ...any) any {
		return c.ask(command, append([]any{"saltenv", "base"}, fields...)...)
	}

	m.want(ask("_file_envs"), "['base', 'dev']")
	m.want(ask("_file_list", "prefix", "/web/"), "['web/a.txt', 'web/link', 'web/what?']")
	m.want(ask("_dir_list"), "['web', 'web/empty']")
	m.want(ask("_file_list_emptydirs"), "['web/empty']")
	m.want(ask("_symlink_list"), "{'web/link': 'a.txt'}")
	m.want(c.ask("_file_list", "saltenv", "absent"), "[]")
	m.want(ask("_file_hash_and_stat", "path", "web/a.txt"),
		"[{'hsum': '900150983cd24fb0d6963f7d28e17f72', 'hash_type': 'md5'}, [33184, 0, 0, 1, 0, 0, 3, 0, 0, 0]]")
	m.want(ask("_serve_file", "path", "web/a.txt?saltenv=dev"), "{'dest': 'web/a.txt', 'data': 'dev'}")
	m.want(ask("_serve_file", "path", "|web/what?"), "{'dest': 'web/what?', 'data': ''}")
	for _, path := range []string{"absent", "web", "", "../master", "web/../../master", filepath.Join(m.dir, "master")} {
		m.want(ask("_file_hash", "path", path), "''")
		m.want(ask("_file_find", "path", path), "{'path': '', 'rel': ''}")
		m.want(ask("_serve_file", "path", path), "{'data': '', 'dest': ''}")
	}
	if _, err := m.handle(t.Context(), c.envelope("_serve_file", "path", "absent", "loc", int64(10))); err == nil {
		t.Error("a file that went away in the middle was answered as if it had ended")
	}
}

func TestALargeFileComesInCompressedChunks(t *testing.T) {
	content := strings.Repeat("\xff\x00 not text ", 300_000)
	c := newMaster(t, "", "salt/large", content).client("web", oldestVersion, record.Accepted)
	var got []byte
	for {
		chunk := c.ask("_serve_file", "path", "large", "saltenv", "base", "loc", int64(len(got)), "gzip", int64(1)).(*value.Dict)
		if chunk.Str("data") == "" {
			break
		}
		got = append(got, must(io.ReadAll(must(gzip.NewReader(strings.NewReader(chunk.Str("data"))))))...)
	}
	if string(got) != content {
		t.Errorf("got %d bytes that are not the file's %d", len(got), len(content))
	}
}

func TestMasterOptionsHoldNoSecrets(t *testing.T) {
	m := newMaster(t, "state_top: site.sls\nsharedsecret: hunter2")
	options := m.client("web", sessionVersion, record.Accepted).ask("_master_opts").(*value.Dict)
	m.want(options.Get("state_top"), "'site.sls'")
	if shown := value.Repr(options); strings.Contains(shown, "hunter2") || strings.Contains(shown, m.dir) {
		t.Errorf("the options tell too much: %s", shown)
	}
}

func TestReceivingFiles(t *testing.T) {
	push := func(c *client, offset int64, data string, path ...any) any {
		return c.ask("_file_recv", "path", value.NewList(path...), "loc", offset, "data", data)
	}
	off := newMaster(t, "")
	off.want(push(off.client("web", sessionVersion, record.Accepted), 0, "a", "file"), "False")

	cache := t.TempDir() // it is taken to lie below root_dir
	m := newMaster(t, "file_recv: True\nfile_recv_max_size: 1\ncachedir: "+cache)
	c := m.client("web", sessionVersion, record.Accepted)
	dir := filepath.Join(m.dir, cache, "minions/web/files")
	m.want(push(c, 0, "an older and longer file", "etc", "motd"), "True")
	m.want(push(c, 0, "ab", "etc", "motd"), "True")
	m.want(push(c, 2, "cd", "etc", "motd"), "True")
	m.want(push(c, 2, "cd", "etc", "motd"), "True")
	m.want(push(c, 9, "after a gap", "etc", "motd"), "False")
	m.want(push(c, 4, strings.Repeat("x", 1<<20), "etc", "motd"), "False")
	m.want(string(must(os.ReadFile(filepath.Join(dir, "etc/motd")))), "'abcd'")

	must(0, os.Symlink(m.dir, filepath.Join(dir, "link")))
	for _, path := range [][]any{{"..", "x"}, {"etc/../../x"}, {m.dir, "x"}, {"link", "x"}, {}} {
		m.want(push(c, 0, "a", path...), "False")
	}
}
