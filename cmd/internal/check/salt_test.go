package check

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestReadSaltFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "oven.py")
	write(t, path, `"""
def in_prose(): pass
"""
__func_alias__ = {
    "list_": "list",
}
log = getLogger()
def list_(name, kinds=("a,b", {1: 2}),  # or, none
          *, warm: bool = False):
    local = name
def heat(*args, **kwargs): pass
warm = heat
preheat = salt.utils.functools.alias_function(
    list_, "preheat"
)
def _send():
    return salt.channel.client.ReqChannel.factory(__opts__)
def report():
    return _send()
`)
	file := readSaltFile(path)
	for name, want := range map[string]string{
		"list": "name kinds warm", "preheat": "name kinds warm", "warm": "* **", "report": "connects",
		"list_": "none", "in_prose": "none", "log": "none", "local": "none", "_send": "none",
	} {
		var got []string
		switch f := file.function(name); {
		case f == nil:
			got = []string{"none"}
		case f.connects:
			got = []string{"connects"}
		default:
			for _, p := range f.params {
				got = append(got, p.Name)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestSuggestsSaltModules(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "a.sls"), "a: {lvm.pv_present: [force: True]}\nb: {homemade.present: [force: True]}\n")
	report := run(t, Request{FileRoots: []string{dir}})
	for _, want := range []string{"all of lvm (in Salt)\n", "all of homemade\n", "probably supply, marked (in Salt): 1. Set salt_modules", "Errors: 2."} {
		if !strings.Contains(report.Text(), want) {
			t.Errorf("%q is not in:\n%s", want, report.Text())
		}
	}
}
