package top

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/tree/target"
)

// choose returns what web1 gets from files, which are given as "env/path" and text in turn.
func choose(t *testing.T, o Options, saltenv string, pillar bool, files ...string) string {
	t.Helper()
	dir, roots := t.TempDir(), fileserver.Roots{Order: []string{"dev", "base", "qa"}, Dirs: map[string][]string{}}
	for _, env := range roots.Order {
		roots.Dirs[env] = []string{filepath.Join(dir, env)}
	}
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(files[i+1]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	merged, err := States(t.Context(), &render.Renderer{Files: roots}, o, saltenv)
	if pillar {
		merged, err = Pillar(t.Context(), &render.Renderer{Files: roots}, o, []string{"base", "dev"})
	}
	if err != nil {
		return err.Error()
	}
	chosen, err := merged.Select(target.Minion{ID: "web1", Grains: value.NewDict("os", "Debian")}, saltenv)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(chosen)
}

func TestStrategies(t *testing.T) {
	files := []string{
		"base/top.sls", "{base: {'*': [b]}, dev: {'*': [d-of-base]}, qa: {'*': [q]}}",
		"dev/top.sls", "{base: {'*': [b-of-dev]}, dev: {'*': [d]}}",
	}
	for _, c := range []struct {
		options       Options
		saltenv, want string
	}{
		{Options{}, "", "[{base [b] []} {dev [d-of-base] []} {qa [q] []}]"},
		{Options{}, "dev", "[{dev [d] []}]"},
		{Options{}, "qa", "[]"},
		{Options{OnlyEnv: "dev"}, "", "[{dev [d] []}]"},
		{Options{Strategy: "same"}, "", "[{base [b] []} {dev [d] []} {qa [q] []}]"},
		{Options{Strategy: "merge_all"}, "", "[{base [b b-of-dev] []} {dev [d-of-base d] []} {qa [q] []}]"},
		{Options{Strategy: "merge_all", EnvOrder: []string{"dev", "base"}}, "", "[{base [b-of-dev b] []} {dev [d d-of-base] []} {qa [q] []}]"},
	} {
		if got := choose(t, c.options, c.saltenv, false, files...); got != c.want {
			t.Errorf("%+v in %q gives %s, want %s", c.options, c.saltenv, got, c.want)
		}
	}
}

func TestRules(t *testing.T) {
	got := choose(t, Options{Nodegroups: value.NewDict("webs", "web*")}, "", false,
		"base/top.sls", "\ufeffinclude: [tops.*]\r\nbase:\r\n  'os:Deb*': [match: grain, a, qa: other]\r\n  'db*': [no]\r\n  web1: single\r\n"+
			"  '*': [a, subfilter: {'G@os:Debian': [inner], x: [no]}]",
		"base/tops/more.sls", "{include: [top, tops.more], base: {webs: [match: nodegroup, ignore_missing: True, maybe]}}")
	if want := "[{base [a single inner maybe] [maybe]} {qa [other] []}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPillarTopsSpeakForEveryEnvironmentInOrder(t *testing.T) {
	got := choose(t, Options{}, "", true, "base/top.sls", "base: {'web*': [order: 2, late], '*': [replaced]}", "dev/top.sls", "base: {'*': [early]}")
	if want := "[{base [early late] []}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestFaultsNameTheirPlace(t *testing.T) {
	for text, want := range map[string]string{
		"- a": "top.sls:1: want a map", "\nbase: [a]": "top.sls:2: 'base': want a map",
		"base:\n  a and: [x]": "top.sls:2: the target is 'a and'", "base:\n  a: [[x]]": "top.sls:2: under the target",
	} {
		if got := choose(t, Options{}, "", false, "base/top.sls", text); !strings.HasPrefix(got, want) {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
