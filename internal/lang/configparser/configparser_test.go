package configparser

import (
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
)

func read(text string) (*value.Dict, error) {
	sections, err := Dialect{}.Parse("f", text)
	if err != nil {
		return nil, err
	}
	return Dialect{}.Expand(sections)
}

func TestReadsAndWritesAsSalt(t *testing.T) {
	data, err := read("# c\n[DEFAULT]\nroot=/srv\n[a]\r\nPath: %(root)s/x = 5%%\nm = one\n\n  two\n  ; no\n\nempty=\n[b]\n")
	if got := value.Repr(data); got != `{'a': {'root': '/srv', 'path': '/srv/x = 5%', 'm': 'one\n\ntwo', 'empty': ''}, 'b': {'root': '/srv'}}` {
		t.Errorf("got %s, %v", got, err)
	}
	web := value.NewDict("Port", 80, "on", true, "text", "a\n[b]", "l", value.NewList(int64(1), "x"))
	text, err := Dialect{}.Format(value.NewDict("web", web, "DEFAULT", value.NewDict("d", "100%%"), "e", value.NewDict()))
	if text != "[DEFAULT]\nd = 100%%\n\n[web]\nport = 80\non = True\ntext = a\n\t[b]\nl = [1, 'x']\n\n[e]\n\n" {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestBadInput(t *testing.T) {
	for text, want := range map[string]string{
		"a = 1":             "f:1: an option comes before",
		"[s]\nflag":         "f:2: want a section",
		"[s]\n[s]":          `f:2: the section "s" is there twice`,
		"[s]\na = 1\nA = 2": `f:3: the option "a" is there twice`,
		"[s]\na = 5%":       "written as %%",
		"[s]\na = %(b)s":    "refers to 'b'",
		"[s]\na = %(a)s":    "in a circle",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	inSection := func(key string, v any) any { return value.NewDict("s", value.NewDict(key, v)) }
	for _, v := range []any{"text", value.NewDict("s", 1), value.NewDict("a\nb", value.NewDict()), inSection("a", nil), inSection("a=b", 1), inSection("[a]", 1)} {
		if text, err := (Dialect{}).Format(v); err == nil {
			t.Errorf("%s was written as %q", value.Repr(v), text)
		}
	}
}
