package api_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

func TestASearchFindsEachEventOnceFromTheNewest(t *testing.T) {
	s := startSite(t, usualConfig, nil)
	token, sender := s.token("reader", "['@events']", 0), s.bus.Sender()
	for commit := range 12 {
		var events []wire.Event
		for i := range 5 {
			data := value.NewDict("n", 5*commit+i)
			if commit == 6 { // this frame is several messages of the log
				data.Set("large", strings.Repeat("x", 500<<10))
			}
			events = append(events, wire.Event{Tag: fmt.Sprint("item/", i), Data: value.Box{V: data}})
		}
		if err := sender.Send(t.Context(), events...); err != nil {
			t.Fatal(err)
		}
	}
	times := map[int]string{}
	search := func(query url.Values) (numbers []int) {
		for {
			var answer struct {
				Return struct {
					First, Next, Damaged uint64
					Events               []struct {
						Time string
						Data struct{ N int }
					}
				}
			}
			text := s.do(token, "GET /console/api/events/search?"+query.Encode(), "").is(200).text
			if err := json.Unmarshal([]byte(text), &answer); err != nil || answer.Return.Damaged != 0 || len(text) > 2<<20 {
				t.Fatalf("%v: %.300s", err, text)
			}
			for _, event := range answer.Return.Events {
				numbers, times[event.Data.N] = append(numbers, event.Data.N), event.Time
			}
			if answer.Return.Next == answer.Return.First {
				return numbers
			}
			query.Set("before", fmt.Sprint(answer.Return.Next))
		}
	}
	check := func(query url.Values, newest, oldest, step int) {
		t.Helper()
		var want []int
		for n := newest; n >= oldest; n -= step {
			want = append(want, n)
		}
		if got := search(query); !slices.Equal(got, want) {
			t.Errorf("%v: got %v, want %v", query, got, want)
		}
	}
	check(url.Values{"tag": {"item/*"}, "limit": {"7"}}, 59, 0, 1)
	check(url.Values{"tag": {"*m/[3]"}}, 58, 3, 5)
	check(url.Values{"where": {"data.n == 0"}}, 0, 0, 1)
	check(url.Values{"tag": {"item/*"}, "since": {times[10]}, "until": {times[24]}, "limit": {"4"}}, 24, 10, 1)
	check(url.Values{"until": {"1960-01-01T00:00:00Z"}}, 0, 1, 1)
	check(url.Values{"since": {"2200-01-01T00:00:00Z"}}, 0, 1, 1)
	for _, query := range []string{"where=data.(", "since=yesterday", "before=x", "limit=0", "since=2026-01-02T00:00:00Z&until=2026-01-01T00:00:00Z"} {
		s.do(token, "GET /console/api/events/search?"+query, "").is(400)
	}
}

func TestTheEndOfAJobHasItsOwnLineWhenItMatters(t *testing.T) {
	rule := "\nreactor: [{'natron/job/*/end': [salt://note.sls]}]\n"
	check := func(t *testing.T, config string, linesOfEnd int) {
		s := startSite(t, config, []string{"web1"}, "note.sls", "{}")
		spec := wire.Spec{Kind: wire.Local, Target: value.Box{V: "web1"}, TargetType: "glob", Call: wire.Call{Fun: "test.ping"}}
		jid := must(s.bus.Run(t.Context(), spec))[0].JID
		end := must(bus.Call(t.Context(), s.bus.Client, wire.Follow, wire.Cursor{Tag: "natron/job/" + jid + "/end"})).Events[0]
		links := must(bus.Call(t.Context(), s.bus.Client, wire.Why, fmt.Sprint(end.Seq)))
		if len(links) < 2 || links[0].Kind != "job" || links[1].Seq != end.Seq || links[1].Text != end.Tag || links[1].Depth != 1 {
			t.Errorf("the end's tree is %+v", links)
		}
		links = must(bus.Call(t.Context(), s.bus.Client, wire.Why, jid))
		if ends := slices.DeleteFunc(slices.Clone(links), func(l wire.Link) bool { return l.Seq != end.Seq }); len(ends) != linesOfEnd {
			t.Errorf("the job's tree is %+v", links)
		}
	}
	t.Run("no rule", func(t *testing.T) { check(t, usualConfig, 0) })
	t.Run("a rule", func(t *testing.T) { check(t, usualConfig+rule, 1) })
}
