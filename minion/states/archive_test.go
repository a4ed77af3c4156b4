package states_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/natronhq/natron/minion/states/statetest"
)

// tarOf makes an archive of entries written as "file=content", "folder/", "link->target" and "hard=>target".
func tarOf(t *testing.T, entries ...string) string {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for _, entry := range entries {
		name, content, _ := strings.Cut(entry, "=")
		h := tar.Header{Name: name, Mode: 0o750, Size: int64(len(content)), Uid: os.Getuid(), Gid: os.Getgid()}
		for arrow, kind := range map[string]byte{"->": tar.TypeSymlink, "=>": tar.TypeLink} {
			if name, target, ok := strings.Cut(entry, arrow); ok {
				h.Name, h.Linkname, h.Typeflag, h.Size, content = name, target, kind, 0, ""
			}
		}
		mustSucceed(t, w.WriteHeader(&h))
		_, err := io.WriteString(w, content)
		mustSucceed(t, err)
	}
	mustSucceed(t, w.Close())
	return b.String()
}

func TestArchiveFormats(t *testing.T) {
	for name, compress := range map[string]func(io.Writer) (io.WriteCloser, error){
		"gz":  func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil },
		"xz":  func(w io.Writer) (io.WriteCloser, error) { return xz.NewWriter(w) },
		"zst": func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w) },
	} {
		var b strings.Builder
		w, err := compress(&b)
		mustSucceed(t, err)
		_, err = io.WriteString(w, tarOf(t, "./", "./app/", "./app/run=1", "./app/same=>./app/run", "./app/log->/var/log"))
		mustSucceed(t, err, w.Close())
		m := statetest.New(t)
		m.Write("srv/a", b.String())
		m.Converge("archive.extracted", "name: $WORK/out/x, source: 'salt://a'")
		sameText(t, name, treeOf(t, m.Path("out/x"), true), "app:0750 app/log@ app/run:0750 app/same:0750")

		m.Write("srv/a", b.String()[:b.Len()/2])
		m.Fails("archive.extracted", "name: $WORK/out/y, source: 'salt://a'", "salt://a")

		m.Call("archive.zip", "zip_file: $WORK/srv/z, sources: 'ap*', cwd: $WORK/out/x")
		m.Converge("archive.extracted", "name: $WORK/out/z, source: $WORK/srv/z")
		sameText(t, "zip", treeOf(t, m.Path("out/z"), true), treeOf(t, m.Path("out/x"), true))
	}
}

func TestArchiveUpdates(t *testing.T) {
	m := statetest.New(t)
	const args = "name: $WORK/out, source: 'salt://a', options: 'z --strip-components 1 --exclude=*.md'"
	m.Write("srv/a", tarOf(t, "v1/bin/run=1", "v1/bin/old=", "v1/VERSION=1", "v1/doc/x.md="))
	m.Fails("archive.extracted", args, "enforce_toplevel")
	const flat = args + ", enforce_toplevel: false"
	m.Unchanged("archive.extracted", flat+", if_missing: $WORK/out")
	m.Converge("archive.extracted", flat)

	m.Write("srv/a", tarOf(t, "v2/bin/run=2", "v2/VERSION=2"))
	m.Write("out/mine", "")
	m.Unchanged("archive.extracted", flat)
	m.Converge("archive.extracted", flat+", source_hash_update: true, clean: true")
	sameText(t, "the folder", treeOf(t, m.Path("out"), false)+m.Read("out/bin/run"), "VERSION bin bin/run mine2")

	mustSucceed(t, os.Remove(m.Path("out/VERSION")), os.Mkdir(m.Path("out/VERSION"), 0o755))
	m.Fails("archive.extracted", flat, "another type")
	m.Converge("archive.extracted", flat+", force: true")
	m.Write("out/VERSION", "edited")
	m.Apply("archive.extracted", flat+", overwrite: true, clean_parent: true")
	sameText(t, "the folder", treeOf(t, m.Path("out"), false)+m.Read("out/VERSION"), "VERSION bin bin/run2")
	m.Fails("archive.extracted", "name: $WORK/out, source: 'salt://a', options: --to-command=x", "lacks the archive option")
}

func TestArchiveThatWasCutOffIsExtractedAgain(t *testing.T) {
	m := statetest.New(t)
	const args = "name: $WORK/out, source: 'salt://a', if_missing: $WORK/out/app"
	m.Write("srv/a", tarOf(t, "app/a=1", "app/b=>app/none"))
	m.Fails("archive.extracted", args, "app/none")
	m.Write("srv/a", tarOf(t, "app/a=2"))
	m.Converge("archive.extracted", args)
	sameText(t, "the file", m.Read("out/app/a"), "2")
}

func TestArchiveStaysInItsFolder(t *testing.T) {
	for _, entries := range [][]string{
		{"../../outside/f=bad"},
		{"$WORK/outside/f=bad"},
		{"l->../../outside", "l/f=bad"},
		{"l->$WORK/outside", "l/new=bad"},
		{"a->.", "a/b->..", "a/b/c->..", "a/b/c/outside/f=bad"},
		{"h=>../../outside/f"},
		{"h=>out/f"},
		{"out/f=bad"},
	} {
		m := statetest.New(t)
		untouched := outsideLink(t, m)
		for i := range entries {
			entries[i] = strings.ReplaceAll(entries[i], "$WORK", m.Dir)
		}
		m.Write("srv/a", tarOf(t, entries...))
		if r := m.Apply("archive.extracted", "name: $WORK/out/d, source: 'salt://a', enforce_toplevel: false"); !r.Failed() {
			t.Errorf("%q was extracted", entries)
		}
		untouched()
	}
}
