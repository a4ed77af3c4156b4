package target

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
)

// randomFleet makes minions and targets from a few words, so that many of them meet.
type randomFleet struct{ *rand.Rand }

func (r randomFleet) pick(words ...string) string { return words[r.IntN(len(words))] }

func (r randomFleet) word() string {
	return r.pick("a", "b", "A", "ab", "0", "1", "-1", "a:b", "b:a", "*", "a*", "", "True", "İ", strings.Repeat("x", maxTextBytes)+r.pick("a", "b"))
}

func (r randomFleet) value(depth int) any {
	switch kind := r.IntN(7); {
	case kind == 0:
		return int64(r.IntN(2))
	case kind == 1:
		return r.IntN(2) == 0
	case kind == 2 && depth > 0:
		return value.NewList(r.value(depth-1), r.value(depth-1))
	case kind <= 4 && depth > 0:
		return value.NewDict(r.value(0), r.value(depth-1), r.word(), r.value(depth-1))
	}
	return r.word()
}

func (r randomFleet) id() string {
	return fmt.Sprint(r.pick("a", "ab", "B"), r.IntN(60), r.pick(".x", ".yx", "\uFFFD"))
}

func (r randomFleet) minion() Minion {
	m := Minion{ID: r.id()}
	if r.IntN(4) == 0 {
		m.Grains = value.NewDict(r.pick("a", "b"), r.value(3), "ipv4", value.NewList(fmt.Sprintf("10.0.%d.1", r.IntN(9)), "::1", "x"),
			"ipv6", value.NewList(fmt.Sprintf("fe80::%d%%eth0", r.IntN(9)), "10.0.0.1"))
		m.Pillar = value.NewDict(r.pick("a", "b"), r.value(3))
	}
	return m
}

func (r randomFleet) query() string {
	text := r.pick("a", "b", "a", "b", "*")
	for range 1 + r.IntN(3) {
		text += ":" + r.word()
	}
	return text + r.pick("", "", "", "*", "?", "[ab]")
}

func (r randomFleet) term(depth int) string {
	switch kind := r.IntN(9); {
	case kind == 0:
		return "L@" + r.id() + "," + r.id()
	case kind == 1:
		return r.pick("a1*", "*1.x", "a*2.yx", "ab?.x", "*3*", "*b?.*", "a*\n", "*[1]2[.]x", "B[12]\xff", "a[1.x", "*[1-3].x", r.id())
	case kind == 2:
		return "S@" + r.pick("10.0.3.1", "10.0.5.9/23", "fe80::4/126", "::/0")
	case kind <= 5 && depth > 0:
		return "( " + r.term(depth-1) + r.pick(" and ", " or ", " and not ") + r.term(depth-1) + " )"
	}
	return r.pick("G@", "I@") + r.query()
}

func candidatesOnceIndexed(f *Fleet, parsed Target) []Minion {
	for range scansPerBuild {
		f.search(parsed)
	}
	return slices.Collect(f.Candidates(parsed))
}

func matching(t *testing.T, parsed Target, minions []Minion) (ids []string) {
	t.Helper()
	for _, m := range minions {
		if matched, err := parsed.Match(m); err != nil {
			t.Fatal(err)
		} else if matched {
			ids = append(ids, m.ID)
		}
	}
	return ids
}

func TestCandidatesHoldEveryMatchAfterEveryChange(t *testing.T) {
	r, narrowed := randomFleet{rand.New(rand.NewPCG(1, 2))}, 0
	for range 15 {
		var f Fleet
		all := map[string]Minion{}
		for round := range 500 {
			if m := r.minion(); r.IntN(5) == 0 {
				f.Remove(m.ID)
				delete(all, m.ID)
			} else {
				f.Put(m)
				all[m.ID] = m
			}
			if round < 300 {
				continue
			}
			text, kind := r.term(2), "compound"
			if r.IntN(5) == 0 {
				text, kind = r.query(), "pillar_exact"
			}
			parsed, err := Parse(text, kind, nil)
			if err != nil {
				t.Fatal(err)
			}
			candidates := candidatesOnceIndexed(&f, parsed)
			got, want := matching(t, parsed, candidates), matching(t, parsed, slices.Collect(maps.Values(all)))
			if slices.Sort(want); !slices.Equal(got, want) {
				t.Fatalf("%s %q selects %q, want %q", kind, text, got, want)
			}
			if len(want) > 0 && len(candidates) < len(all) {
				narrowed++
			}
		}
	}
	if narrowed < 300 {
		t.Errorf("only %d searches found a match in an index", narrowed)
	}
}

// rackedFleet has two minions in each rack.
func rackedFleet(size int) *Fleet {
	f := new(Fleet)
	for i := range size {
		rack := fmt.Sprintf("R%04d", i/2)
		f.Put(Minion{
			ID: fmt.Sprintf("web%05d.%s", i, rack),
			Grains: value.NewDict("os", "Debian", "rack", rack, "tags", value.NewList("all", rack), "mac", fmt.Sprintf("%x:0:%x", i, i),
				"ipv4", value.NewList(fmt.Sprintf("10.0.%d.%d", i/256, i%256))),
			Pillar: value.NewDict("site", value.NewDict("rack", rack, rack, true)),
		})
	}
	return f
}

func TestAnIndexLeavesOnlyWhatMayMatch(t *testing.T) {
	f := rackedFleet(1000)
	for text, want := range map[string]int{
		"web00007.R0003": 1, "L@web00007.R0003,web00008.R0004,x": 2, "web0001*": 10, "*.R0003": 2, "web*.R0003": 2,
		"G@rack:r0003": 2, "G@rack:R000*": 20, "G@tags:R0003": 2, "G@mac:a:0:a": 1, "G@missing:x": 0, "S@10.0.1.0/29": 8,
		"I@site:rack:R0003": 2, "I@site:R0003": 2, "I;@site;rack;R0003": 2,
		"G@os:Debian and G@rack:R0003": 2, "E@web and not *7* and G@rack:R0003": 2, "( G@rack:R0003 or *.R0004 ) and web*": 4,
		"G@os:Debian": 1000, "*R0003*": 2, "?eb*[0-9]3.R0001": 1, "*": 1000, "not web00007.R0003": 1000, "G@rack:R0003 or E@web": 1000,
	} {
		parsed, err := Parse(text, "compound", nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := len(candidatesOnceIndexed(f, parsed)); got != want {
			t.Errorf("%s has %d candidates, want %d", text, got, want)
		}
	}
}

func TestAMinionWithTooManyValuesIsAlwaysACandidate(t *testing.T) {
	f, tags := rackedFleet(100), value.NewList()
	for i := range maxTexts + 1 {
		tags.Items = append(tags.Items, int64(i))
	}
	f.Put(Minion{ID: "many", Grains: value.NewDict("tags", tags)})
	parsed, _ := Parse(fmt.Sprint("tags:", maxTexts), "grain", nil)
	if got := slices.Collect(f.Candidates(parsed)); len(got) != 1 || got[0].ID != "many" {
		t.Errorf("got %d candidates", len(got))
	}
}

func TestAnIndexGivesWayOnlyOnceItIsIdle(t *testing.T) {
	f := rackedFleet(100)
	candidates := func(text string) int {
		parsed, _ := Parse(text, "grain", nil)
		return len(slices.Collect(f.Candidates(parsed)))
	}
	for i := range maxIndexes {
		candidates(fmt.Sprint("key", i, ":x"))
	}
	if got := candidates("rack:R0001"); got != 100 || len(f.indexes) != maxIndexes {
		t.Errorf("with no room there are %d candidates and %d indexes", got, len(f.indexes))
	}
	for range idleSearches {
		candidates("key0:x")
	}
	if got := candidates("rack:R0001"); got != 2 || len(f.indexes) != 2 {
		t.Errorf("with idle indexes there are %d candidates and %d indexes", got, len(f.indexes))
	}
}
