package pillar

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
)

func TestSharedPillarFollowsItsFiles(t *testing.T) {
	dir := t.TempDir()
	c := site(t, dir, "", "p/top.sls", "base: {'*': [a, 'more.*', later, ignore_missing: True]}",
		"p/a.sls", "{% import_yaml 'data.yaml' as d %}a: {{ d }}", "p/data.yaml", "1", "p/more/x.sls", "x: 1")
	var shared Shared
	get := func() *value.Dict {
		found, err := shared.Get(t.Context(), c, Request{ID: "hq"}, nil, Freshness{Since: time.Now()})
		must(t, err)
		return found.Pillar
	}
	for _, edit := range []struct{ file, text, want string }{
		{"data.yaml", "2", "{'a': 2, 'x': 1}"},
		{"data.yaml", "3", "{'a': 3, 'x': 1}"},
		{"more/y.sls", "z: 1", "{'a': 3, 'x': 1, 'z': 1}"},
		{"later.sls", "l: 1", "{'a': 3, 'x': 1, 'z': 1, 'l': 1}"},
		{"top.sls", "base: {'*': [later]}", "{'l': 1}"},
	} {
		if first, second := get(), get(); first != second {
			t.Errorf("before the edit of %s, the pillar was compiled again", edit.file)
		}
		must(t, os.WriteFile(filepath.Join(dir, "p", edit.file), []byte(edit.text), 0o644))
		if got := value.Show(get()); got != edit.want {
			t.Errorf("after the edit of %s: got %s, want %s", edit.file, got, edit.want)
		}
	}
}

func TestSharedPillarThatIsVolatile(t *testing.T) {
	c := site(t, t.TempDir(), "", "p/top.sls", "base: {'*': [a]}", "p/a.sls", "a: x{{ 1 | random_hash }}")
	var shared Shared
	get := func(modules any, want Freshness) string {
		found, err := shared.Get(t.Context(), c, Request{ID: "hq"}, modules, want)
		if err != nil {
			t.Error(err)
			return ""
		}
		return found.Pillar.Str("a")
	}
	burst, results := Freshness{Since: time.Now().Add(-time.Second)}, make([]string, 20)
	var all sync.WaitGroup
	for i := range results {
		all.Go(func() { results[i] = get(nil, burst) })
	}
	all.Wait()
	for _, got := range results {
		if got != results[0] {
			t.Fatalf("work that was waiting at the same time got %q", results)
		}
	}
	between := time.Now()
	if get(nil, Freshness{Since: between, MaxAge: time.Hour}) != results[0] {
		t.Error("a pillar within its age was compiled again")
	}
	second := get(nil, Freshness{Since: between})
	if second == results[0] {
		t.Error("work that allows no age got a pillar from before its time")
	}
	if get("other modules", Freshness{MaxAge: time.Hour}) == second {
		t.Error("the pillar outlasted the site's modules")
	}
}

func TestSharedPillarWithErrorsIsTriedAgain(t *testing.T) {
	c := site(t, t.TempDir(), "", "p/top.sls", "base: {'*': [a]}", "p/a.sls", "a: {{ missing }}")
	var shared Shared
	var last *Compiled
	for range 2 {
		found, err := shared.Get(t.Context(), c, Request{ID: "hq"}, nil, Freshness{Since: time.Now(), MaxAge: time.Hour})
		must(t, err)
		if found == last || !found.Pillar.Has(ErrorsKey) {
			t.Errorf("got %s, and the same as before: %v", value.Show(found.Pillar), found == last)
		}
		last = found
	}
}
