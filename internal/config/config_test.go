package config

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/natronhq/natron/internal/lang/value"
)

func folderOf(t *testing.T, files map[string]string) string {
	dir, tree := t.TempDir(), fstest.MapFS{}
	for path, text := range files {
		tree[path] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestDropInsMergeAndReplaceTheMainFile(t *testing.T) {
	cfg, err := LoadMinion(folderOf(t, map[string]string{
		"minion":           "\ufeffid: web1\r\napp: {old: 1}\r\nmaster: [a, 'b:1', '::1']\r\ninclude: extra/*",
		"minion.d/1.conf":  "app: {port: 80, paths: [/a]}",
		"minion.d/2.conf":  "app: {port: 81, paths: [/b]}",
		"minion.d/3.conf~": "app: never",
		"extra/loop":       "include: [extra/loop, minion]\nmotto: last",
	}))
	if err != nil {
		t.Fatal(err)
	}
	got := value.Repr(value.Tuple{cfg.ID, cfg.Opts.Get("app"), cfg.Opts.Get("motto"), value.Strings(cfg.Addresses())})
	if want := "('web1', {'port': 81, 'paths': ['/a', '/b']}, 'last', ['a:4506', 'b:1', '[::1]:4506'])"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if len(cfg.Warnings) != 1 || !strings.Contains(cfg.Warnings[0], "3.conf~ is not read") {
		t.Errorf("the warnings are %q", cfg.Warnings)
	}
}

func TestAMastersOwnCredentialsAreSecret(t *testing.T) {
	cfg, err := LoadMaster(folderOf(t, map[string]string{"master": `
sharedsecret: 0077
gitfs_password: hidden1
gitfs_remotes:
  - https://ann:hidden2@git.example.com/a@b.git
  - ssh://git@git.example.com/c.git
  - https://hidden3@git.example.com/d.git: [{passphrase: hidden4}, {root: salt}]
ext_pillar:
  - git: [{'main https://ann:hidden5@git.example.com/e.git': [{password: hidden6}]}]
`}))
	if err != nil {
		t.Fatal(err)
	}
	shown, whole := value.Show(cfg.Opts), value.Repr(cfg.Opts)
	if strings.Contains(shown, "hidden") || strings.Contains(shown, "0077") || !strings.Contains(shown, "'ssh://git@git.example.com/c.git'") {
		t.Errorf("the options are shown as %s", shown)
	}
	if strings.Count(whole, "hidden") != 6 || cfg.Opts.Str("sharedsecret") != "0077" {
		t.Errorf("the options are %s", whole)
	}
}

func TestBadConfiguration(t *testing.T) {
	for text, want := range map[string]string{
		"id: web 1":                `minion:1: the id "web 1" is not allowed`,
		"a: 1\nfile_roots: [/srv]": `minion:2: "file_roots" is ['/srv'], want a map`,
		"- a":                      "minion:1: want a map",
		"id: a\nid: b":             "minion:2: the key 'id' is repeated",
		"disable_modules: [cmd]":   `minion:1: Natron lacks the option "disable_modules"`,
	} {
		if _, err := LoadMinion(folderOf(t, map[string]string{"minion": text})); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}
