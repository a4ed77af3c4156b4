package orchestrate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/orchestrate"
)

var nestEach = nestInner("for_each: pillar.list, pillar: {app: {name: '__slot__:expr:item'}}")

func TestNestedRunsOfItemsDoNotRepeatTheList(t *testing.T) {
	logged := func(count int) (bytes int) {
		withSite(t, func(s *site) {
			list := value.NewList()
			for i := range count {
				list.Items = append(list.Items, fmt.Sprint("a rather long item ", i))
			}
			s.expect(s.await(s.begin("a", "pillar", value.NewDict("list", list))), "succeeded: succeeded")
			bytes = s.log.bytes
		}, "a", nestEach, "inner", work("inner", ""))
		return bytes
	}
	if small, large := logged(30), logged(300); large > 11*small {
		t.Errorf("30 nested runs logged %d bytes, and 300 logged %d", small, large)
	}
}

func TestTheNestedRunOfAnItemKeepsItsParentsPillar(t *testing.T) {
	withSite(t, func(s *site) {
		const given = "{'list': ['x', 'y'], 'app': {'v': '1'}}"
		run := s.await(s.begin("a", "pillar", value.NewDict("list", value.NewList("x", "y"), "app", value.NewDict("v", "1"))))
		s.expectWork("x1, y1")
		nested := run.Steps[0].Items[0].Runs[0]
		check := func() {
			t.Helper()
			if got := value.Repr(s.show(nested).Pillar); got != "{'list': ['x', 'y'], 'app': {'v': '1', 'name': 'x'}}" {
				t.Errorf("the nested run's pillar is %s", got)
			}
		}
		check()
		if got := value.Repr(run.Pillar); got != given {
			t.Errorf("the parent's pillar is %s, want %s", got, given)
		}

		// Retried by itself, it outlives its parent.
		s.call(orchestrate.RetryRunner, fn.Call(nested))
		s.steer(nested, record.Pause)
		s.mustDo(func(tx *store.Tx) error {
			tx.Append(record.Cause{}, &record.Expire{RunsBefore: new(tx.Now + 1)})
			return nil
		})
		s.restart()
		check()
		s.steer(nested, record.Resume)
		s.await(nested)
		s.expectWork("x1, y1, x1")
	}, "a", nestEach, "inner", each("e", "'[pillar.app.name + pillar.app.v]'", "fails: 1, seconds: 1"))
}

func TestPasswordsInItemsAndWordsAreNotShown(t *testing.T) {
	main := strings.Replace(each("e", "pillar.users", "fails: 1"), "expr:item", "expr:item.name", 1) +
		"unrun: {salt.function: [{name: work}, {tgt: web1}, {arg: [token=hunter2]}, {when: False}]}\n"
	onSite(t, "failed", main, func(t *testing.T, s *site) {
		run := s.await(s.begin("main", "pillar", value.NewDict("users", value.NewList(value.NewDict("name", "al", "password", "hunter2")))))
		if shown := value.Repr(run.Document()); strings.Contains(shown, "hunter2") {
			t.Errorf("the run is shown as %s", shown)
		}
		s.expectWork("al")
	})
}
