package modules

import (
	"strings"
	"testing"
)

func TestShowURL(t *testing.T) {
	for url, want := range map[string]string{
		"https://me:pw@host:8/a@b?token=t": "https://host:8/a@b",
		"https://token@host":               "https://host",
		"https://me:p/w@host/a":            "https://host/a",
		"https://me:p?w@host/a":            "https://host/a",
		"salt://a@b?saltenv=dev":           "salt://a@b?saltenv=dev",
	} {
		if got := ShowURL(url); got != want {
			t.Errorf("%s is shown as %s, want %s", url, got, want)
		}
	}
}

func TestFindDigest(t *testing.T) {
	right, other := strings.Repeat("a", 64), strings.Repeat("b", 64)
	expand := strings.NewReplacer("RIGHT", right, "OTHER", other, "MD5", other[:32])
	for text, found := range map[string]bool{
		"RIGHT\n":      true,
		"sha256=RIGHT": true,
		"OTHER  app.tgz.sig\nRIGHT *dist/app.tgz":         true,
		"MD5 (app.tgz) = MD5\nSHA256 (app.tgz) = RIGHT\n": true,
		"app.tgz RIGHT\nx OTHER":                          true,
		"OTHER  x\nRIGHT  y\n":                            false,
		"<html>":                                          false,
	} {
		if d, ok := findDigest(expand.Replace(text), []string{"app.tgz"}); ok != found || ok && d.Sum != right {
			t.Errorf("in %q it finds %v, %t", text, d, ok)
		}
	}
}
