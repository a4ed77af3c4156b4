package states_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/states/statetest"
)

func sameText(t *testing.T, what string, got any, want string) {
	t.Helper()
	if value.Str(got) != want {
		t.Errorf("%s is\n%q, want\n%q", what, value.Str(got), want)
	}
}

func mustSucceed(t testing.TB, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

// treeOf lists a folder, with modes if they are asked for.
func treeOf(t *testing.T, dir string, modes bool) string {
	t.Helper()
	var names []string
	mustSucceed(t, safefile.Walk(safefile.Host, dir, func(path string, info fs.FileInfo) error {
		name := strings.TrimPrefix(path, dir+"/")
		if info.Mode()&fs.ModeSymlink != 0 {
			name += "@"
		} else if modes {
			name += ":" + safefile.Of(info).Mode.String()
		}
		names = append(names, name)
		return nil
	}))
	return strings.Join(names, " ")
}

func TestFileManaged(t *testing.T) {
	m := statetest.New(t)
	m.Write("srv/conf.j2", "{{ a.x }} {{ a.y }} {{ mode }}\r\n")
	r := m.Converge("file.managed",
		`name: $WORK/out/d/f, source: ["salt://none", "salt://conf.j2"], template: jinja, mode: 0640, makedirs: true, `+
			`defaults: {a: {x: 1, y: 2}}, context: {a: {y: 3}}`)
	sameText(t, "the changes", r.Changes, "{'diff': 'New file', 'mode': '0640'}")
	sameText(t, "the file", m.Read("out/d/f"), "1 3 0640\n")

	mustSucceed(t, os.Symlink("d/f", m.Path("out/link")))
	r = m.Converge("file.managed", "name: $WORK/out/link, contents: 1.10, backup: minion")
	sameText(t, "the diff", r.Changes.Get("diff"), "--- \n+++ \n@@ -1 +1 @@\n-1 3 0640\n+1.10\n")
	sameText(t, "the folder", treeOf(t, m.Path("out"), true), "d:0750 d/f:0640 link@")
	if kept, _ := filepath.Glob(modules.FileCache(m.Env, "file_backup", m.Path("out/d/f_*"))); len(kept) != 1 {
		t.Errorf("the backups are %q", kept)
	}
	m.Converge("file.managed", "name: $WORK/out/link, contents: [a, b], contents_newline: false, follow_symlinks: false")
	sameText(t, "both files", m.Read("out/link")+m.Read("out/d/f"), "a\nb1.10\n")

	m.Converge("file.managed", "name: $WORK/out/link, contents: other, replace: false, mode: '600'")
	sameText(t, "the seeded file", m.Read("out/link"), "a\nb")
	m.Unchanged("file.managed", "name: $WORK/out/none, contents: x, create: false")
	m.Converge("file.managed", "name: $WORK/out/id, contents_grains: id, encoding: utf-16-le")
	sameText(t, "the encoded file", m.Read("out/id"), "s\x00o\x00l\x00o\x00\n\x00")
	m.Converge("file.managed", "name: $WORK/out/empty")

	m.Write("srv/big", strings.Repeat("\x00\xff", 1<<20))
	mustSucceed(t, os.Chmod(m.Path("srv/big"), 0o711))
	r = m.Converge("file.managed", "name: $WORK/out/empty, source: 'salt://big', mode: keep")
	sameText(t, "the changes", r.Changes, "{'diff': 'Replace binary file', 'mode': '0711'}")

	m.Fails("file.managed", "name: $WORK/out/f, contents: x, mode: rw", "want an octal mode")
	m.Fails("file.managed", "name: $WORK/out/f, contents: x, source: 'salt://big'", "only one of")
	m.Fails("file.managed", "name: $WORK/out/f, contents_pillar: nothing", `"nothing" does not exist`)
	m.Fails("file.managed", "name: $WORK/out/no/f, contents: x", "makedirs")
	m.Fails("file.managed", "name: $WORK/out/f, user: natron-nobody", "does not exist")
	if r := m.Try("file.managed", m.Args("name: $WORK/out/id, user: natron-nobody"), true); r.Failed() || !r.Changed() {
		t.Errorf("a dry run does not allow for a user who is yet to be made: %v", r.Comment.V)
	}
}

func TestFileManagedCheckCmd(t *testing.T) {
	m := statetest.New(t)
	m.Write("check", `ls -l "$1" | cut -c1-10 >$WORK/seen; grep good "$1"`)
	m.Converge("file.managed", "name: $WORK/out/f, contents: good, mode: 644, check_cmd: sh $WORK/check, tmp_dir: $WORK/out")
	m.Fails("file.managed", "name: $WORK/out/f, contents: bad, check_cmd: sh $WORK/check, tmp_dir: $WORK/out", "check_cmd refused")
	sameText(t, "the file", m.Read("out/f"), "good\n")
	sameText(t, "the candidate's mode", m.Read("seen"), "-rw-------\n")
	sameText(t, "the folder", treeOf(t, m.Path("out"), false), "f")
}

func TestFileStatesMaskSecrets(t *testing.T) {
	secret := value.Concat("key = ", value.Marked("new-secret", value.Secret))
	for _, c := range []struct {
		function, args, key string
		v                   any
	}{
		{"file.managed", "", "contents", secret},
		{"file.managed", "check_cmd: 'f() { cat $1; false; }; f'", "contents", secret},
		{"file.replace", "pattern: '^key.*'", "repl", secret},
		{"file.line", "mode: replace, match: ^key", "content", secret},
		{"file.append", "", "text", secret},
		{"file.keyvalue", "key: key", "value", secret},
		{"file.serialize", "", "dataset", value.NewDict("key", secret)},
		{"ini.options_present", "", "sections", value.NewDict("key", secret)},
	} {
		m := statetest.New(t)
		m.Write("out/f", "key = old-secret\n")
		args := m.Args("name: $WORK/out/f, " + c.args)
		args.Set(c.key, c.v)
		for _, test := range []bool{true, false} {
			r := m.Try(c.function, args, test)
			if shown := value.Show(value.Tuple{r.Changes, r.Comment.V}); strings.Contains(shown, "-secret") || !strings.Contains(shown, value.Masked) {
				t.Errorf("%s shows %s", c.function, shown)
			}
		}
	}
}

func TestFileManagedDownloads(t *testing.T) {
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte("payload")))
	var downloads atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case password != "hunter2":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/app":
			downloads.Add(1)
			fmt.Fprint(w, "payload")
		case r.URL.Path == "/SUMS":
			fmt.Fprintf(w, "%064d  other\r\n%s *./app\r\n", 0, sum)
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	m := statetest.New(t)
	url := strings.Replace(server.URL, "://", "://me:hunter2@", 1)
	args := func(text string) string { return "name: $WORK/out/f, " + strings.ReplaceAll(text, "URL", url) }
	for text, want := range map[string]string{
		"source: 'URL/app?token=hunter2'":                                 "give source_hash",
		"source: 'URL/app', source_hash: " + strings.Repeat("ab", 32):     "source_hash asks for",
		"source: 'URL/gone', skip_verify: true":                           "404",
		"source: 'URL/app', source_hash: 'URL/gone'":                      "404",
		"source: 'URL/app', source_hash: nonsense":                        "want a digest",
		"source: 'URL/app', source_hash: 'URL/SUMS', source_hash_name: x": "no digest",
	} {
		if r := m.Fails("file.managed", args(text), want); strings.Contains(value.Str(r.Comment.V), "hunter2") {
			t.Errorf("the password is in %q", r.Comment.V)
		}
	}
	sameText(t, "the folder", treeOf(t, m.Path("out"), false), "")
	downloads.Store(0)
	m.Converge("file.managed", args("source: 'URL/app', source_hash: 'URL/SUMS', keep_source: false"))
	m.Unchanged("file.managed", args("source: 'URL/app', source_hash: sha256="+strings.ToUpper(sum)))
	if downloads.Load() != 1 {
		t.Errorf("there were %d downloads, want 1", downloads.Load())
	}
	m.Unchanged("file.managed", args("source: ['URL/gone', 'URL/app'], skip_verify: true"))
	sameText(t, "the file", m.Read("out/f"), "payload")
}

func TestFileSerialize(t *testing.T) {
	m := statetest.New(t)
	m.Converge("file.serialize", "name: $WORK/out/f, serializer: json, dataset: {b: {c: 1}, a: é}")
	sameText(t, "the JSON", m.Read("out/f"), "{\n  \"a\": \"\\u00e9\",\n  \"b\": {\n    \"c\": 1\n  }\n}\n")
	r := m.Converge("file.serialize", "name: $WORK/out/f, merge_if_exists: true, dataset: {b: {d: [2]}}")
	sameText(t, "the changes", r.Changes, "{'diff': {'b': {'d': {'old': '<_null_>', 'new': [2]}}}}")
	sameText(t, "the YAML", m.Read("out/f"), "a: é\nb:\n  c: 1\n  d:\n  - 2\n")
	m.Fails("file.serialize", "name: $WORK/out/f, serializer: plist, dataset: {}", "lacks the serializer")
}

// outsideLink makes out/d/out, a link to a folder that no state may touch, and returns a check that none did.
func outsideLink(t *testing.T, m *statetest.Minion) func() {
	m.Write("outside/f", "precious")
	mustSucceed(t, os.MkdirAll(m.Path("out/d"), 0o755), os.Symlink("../../outside", m.Path("out/d/out")))
	before := treeOf(t, m.Path("outside"), true)
	return func() {
		t.Helper()
		sameText(t, "what is outside", treeOf(t, m.Path("outside"), true)+m.Read("outside/f"), before+"precious")
	}
}

func TestFileDirectory(t *testing.T) {
	m := statetest.New(t)
	defer outsideLink(t, m)()
	m.Write("out/d/a/b/keep.me", "")
	m.Write("out/d/a/\xffstray", "")
	m.Converge("file.directory", "name: $WORK/out/d, mode: 700, file_mode: 600, recurse: [mode]")
	m.Converge("file.directory", "name: $WORK/out/d, mode: 750, recurse: [mode, ignore_files], max_depth: 1")
	sameText(t, "the folder", treeOf(t, m.Path("out"), true), "d:0750 d/a:0750 d/a/b:0700 d/a/b/keep.me:0600 d/a/\xffstray:0600 d/out@")
	m.Fails("file.directory", "name: $WORK/out/d, mode: 750, recurse: [mode], follow_symlinks: true", "leads out")
	m.Converge("file.directory", "name: $WORK/out/d, clean: true, exclude_pat: 'E@\\.me$'")
	sameText(t, "the folder", treeOf(t, m.Path("out/d"), false), "a a/b a/b/keep.me")

	m.Write("out/e", "in the way")
	m.Fails("file.directory", "name: $WORK/out/e", "not a folder")
	m.Converge("file.directory", "name: $WORK/out/e, backupname: e.old")
	sameText(t, "the backup", m.Read("out/e.old"), "in the way")
	m.Fails("file.directory", "name: $WORK/out/x/y", "makedirs")
	m.Converge("file.directory", "name: $WORK/out/x/y, makedirs: true, mode: 2750")
	sameText(t, "the folder", treeOf(t, m.Path("out/x"), true), "y:2750")
}

func TestFileRecurse(t *testing.T) {
	m := statetest.New(t)
	defer outsideLink(t, m)()
	m.Write("srv/site/index", "{{ 1 + 1 }}")
	m.Write("srv/site/out/f", "replaced")
	m.Write("srv/site/skip.tmp", "")
	m.Write("srv/site-other/x", "")
	mustSucceed(t, os.Mkdir(m.Path("srv/site/empty"), 0o755), os.Symlink("out", m.Path("srv/site/alias")))
	m.Write("out/d/stray", "")
	m.Write("out/d/mine.tmp", "")
	const args = "name: $WORK/out/d, source: ['salt://nowhere', 'salt://site/'], template: jinja, exclude_pat: '*.tmp', " +
		"include_empty: true, keep_symlinks: true"
	m.Fails("file.recurse", args, "is not a folder")
	m.Converge("file.recurse", args+", clean: true")
	sameText(t, "the folder", treeOf(t, m.Path("out/d"), false), "alias@ empty index mine.tmp out out/f")
	sameText(t, "the template", m.Read("out/d/index"), "2")
	m.Converge("file.recurse", "name: $WORK/out/e/new, source: 'salt://site', maxdepth: 0, dir_mode: 700, file_mode: 400")
	sameText(t, "the folder", treeOf(t, m.Path("out/e"), true), "new:0700 new/index:0400 new/skip.tmp:0400")
	m.Fails("file.recurse", "name: $WORK/out/d, source: 'salt://nowhere', clean: true", "not a folder")
	m.Fails("file.recurse", "name: $WORK/out/d, source: 'salt://site/index', clean: true", "not a folder")
}

func TestFileLinksAndMoves(t *testing.T) {
	m := statetest.New(t)
	defer outsideLink(t, m)()
	m.Write("out/d/f", "one")
	m.Converge("file.symlink", "name: $WORK/out/l, target: nowhere")
	m.Converge("file.symlink", "name: $WORK/out/l, target: d")
	m.Fails("file.symlink", "name: $WORK/out/d, target: other", "not a link")
	m.Fails("file.symlink", "name: $WORK/out/d, target: d/f, force: true", "own target")

	m.Converge("file.copy", "name: $WORK/out/c, source: $WORK/out/d")
	m.Write("out/c/f", "two")
	m.Unchanged("file.copy", "name: $WORK/out/c, source: $WORK/out/d")
	m.Converge("file.copy", "name: $WORK/out/c, source: $WORK/out/d, force: true")
	m.Converge("file.copy", "name: $WORK/out, source: $WORK/out/d/f, subdir: true, mode: 600")
	m.Fails("file.copy", "name: $WORK/out, source: $WORK/out/d, force: true", "inside the other")
	m.Fails("file.copy", "name: $WORK/out/x, source: $WORK/out/none", "does not exist")
	sameText(t, "the copies", m.Read("out/c/f")+m.Read("out/f"), "oneone")

	m.Unchanged("file.rename", "name: $WORK/out/c, source: $WORK/out/f")
	m.Converge("file.rename", "name: $WORK/out/c, source: $WORK/out/f, force: true")
	m.Converge("file.touch", "name: $WORK/out/t, atime: 5, mtime: 1000")
	m.Unchanged("file.exists", "name: $WORK/out/t")
	m.Fails("file.missing", "name: $WORK/out/t", "exists")
	m.Converge("file.absent", "name: $WORK/out/l/")
	sameText(t, "the folder", treeOf(t, m.Path("out"), false), "c d d/f d/out@ t")
	m.Converge("file.absent", "name: $WORK/out/d")
	m.Unchanged("file.missing", "name: $WORK/out/d")
	m.Fails("file.exists", "name: $WORK/out/d", "does not exist")
}

// These are dry runs, which refuse as real ones do, so that a broken guard does no harm.
func TestFileStatesSpareTheRootFolder(t *testing.T) {
	m := statetest.New(t)
	for _, name := range []string{"/", "//", "/tmp/.."} {
		if r := m.Try("file.absent", m.Args("name: "+name), true); !r.Failed() {
			t.Errorf("file.absent accepts %s", name)
		}
	}
}

func BenchmarkFileManagedUnchanged(b *testing.B) {
	m := statetest.New(b)
	m.Write("srv/line", "{{ i }}\n")
	m.Write("out/f", "1\n")
	args := m.Args("name: $WORK/out/f, source: 'salt://line', template: jinja, context: {i: 1}")
	for b.Loop() {
		if r := m.Try("file.managed", args, false); r.Failed() || r.Changed() {
			b.Fatal(r.Comment.V)
		}
	}
}
