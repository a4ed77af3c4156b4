package states_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/states/statetest"
)

func TestFileDecode(t *testing.T) {
	m := statetest.New(t)
	m.Write("pillar/top.sls", "base: {'*': [p]}")
	m.Write("pillar/p.sls", "blob: |\n  AP8N\n  Cg==")
	r := m.Converge("file.decode", "name: $WORK/out/a, encoded_data: aGVsbG8K")
	sameText(t, "the changes", r.Changes, "{'old': None, 'new': 'b1946ac92492d2347c6235b4d2611184'}")
	r = m.Converge("file.decode", "name: $WORK/out/a, contents_pillar: blob")
	sameText(t, "the old digest", r.Changes.Get("old"), "b1946ac92492d2347c6235b4d2611184")
	m.Fails("file.decode", "name: $WORK/out/a, encoded_data: '%%%'", "base64")
	m.Fails("file.decode", "name: $WORK/out/a, contents_pillar: gone", "does not exist")
	m.Fails("file.decode", "name: $WORK/out/a", "give one of")
	sameText(t, "the file", m.Read("out/a"), "\x00\xff\r\n")

	r = m.Try("file.decode", value.NewDict("name", m.Path("out/key"), "encoded_data", value.Marked("aGVsbG8K", value.Secret)), false)
	sameText(t, "the changes of a secret", value.Mask(r.Changes), "{'old': None, 'new': '**********'}")
	if info, err := os.Stat(m.Path("out/key")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("a secret's file is %v, %v", info, err)
	}
}

func TestFileTidied(t *testing.T) {
	for args, want := range map[string]string{
		"age: 30":                                           "sub/old.log old.txt old.log",
		"age: 30, matches: ['.*[.]log$']":                   "sub/old.log old.log",
		"age: 30, exclude: [old.l]":                         "old.txt",
		"size: 1K":                                          "old.txt big",
		"size: 1K, age: 30":                                 "sub/old.log old.txt old.log big",
		"matches: sub, rmdirs: true":                        "sub",
		"matches: [link, new]":                              "new link",
		"matches: [link, new], rmlinks: no":                 "new",
		"matches: '.*/sub/', full_path_match: true":         "sub/old.log",
		"size: 1K, age: 30, age_size_only: size":            "old.txt big",
		"size: 1K, age: 30, age_size_logical_operator: and": "old.txt",
	} {
		m := statetest.New(t)
		for _, name := range []string{"out/new", "out/big", "out/old.log", "out/old.txt", "out/sub/old.log", "beyond/old.log"} {
			m.Write(name, map[string]string{"out/big": strings.Repeat("x", 1024), "out/old.txt": strings.Repeat("x", 2000)}[name])
			if strings.Contains(name, "old") {
				mustSucceed(t, os.Chtimes(m.Path(name), time.Time{}, time.Unix(1e9, 0)))
			}
		}
		mustSucceed(t, os.Symlink(m.Path("beyond"), m.Path("out/link")))
		removed, _ := value.Items(m.Converge("file.tidied", "name: $WORK/out, time_comparison: mtime, "+args).Changes.Get("removed"))
		var got []string
		for _, path := range removed {
			got = append(got, strings.TrimPrefix(value.Str(path), m.Path("out")+"/"))
		}
		sameText(t, args, strings.Join(got, " "), want)
		m.Read("beyond/old.log")
	}
}

func TestFileTidiedRefuses(t *testing.T) {
	m := statetest.New(t)
	m.Write("out/kept", "")
	m.Fails("file.tidied", "name: $WORK/out, size: large", "want a size")
	m.Fails("file.tidied", "name: $WORK/out, age: 1, time_comparison: btime", "atime, mtime or ctime")
	m.Fails("file.tidied", "name: $WORK/out, followlinks: true", "followlinks")
	m.Fails("file.tidied", "name: $WORK/gone", "does not exist")
	m.Unchanged("file.tidied", "name: $WORK/out, matches: []")
	if r := m.Try("file.tidied", value.NewDict("name", m.Path("out"), "matches", value.Marked(".*", value.Event)), false); r.Failed() || r.Changed() {
		t.Errorf("event text as a pattern: %v, %s", r.Comment.V, value.Repr(r.Changes))
	}
	m.Read("out/kept")
}
