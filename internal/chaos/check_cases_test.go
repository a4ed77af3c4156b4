package chaos

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/wire"
)

// story makes up a history, with one event a second.
type story struct{ history }

func second(n int) time.Time { return time.Unix(int64(n), 0) }

func (s *story) event(tag string, data ...any) {
	n := len(s.log) + 1
	s.log = append(s.log, wire.Logged{Seq: uint64(n), Time: second(n).UnixMicro(), Tag: tag, Data: value.NewDict(data...)})
}

func (s *story) job(jid, label string) {
	s.event("salt/job/"+jid+"/new", "jid", jid, "fun", "cmd.run", "tgt", "m0", "arg", value.NewList("echo fx:"+label+" $NATRON_JID"))
	s.event("salt/job/"+jid+"/ret/m0", "jid", jid, "return", "")
	s.event("natron/job/"+jid+"/end", "jid", jid, "missing", value.NewDict())
	s.effects = append(s.effects, effect{"m0", label, jid})
}

// goodStory has the job J for the event job-1, and the run R whose steps' jobs are named after them.
func goodStory() *story {
	s := &story{history{asked: map[string]bool{"job-1": true, "order-2": true, "job-3": false}}}
	s.event("chaos/m0/job-1")
	s.job("J", "job-1")
	s.event("salt/run/R/new", "jid", "R", "fun_args", value.NewList(value.NewDict("label", "fx:order-2")))
	for _, step := range slices.Sorted(maps.Keys(runSteps)) {
		s.event("natron/orch/R/step/"+step+"/running", "jid", "R")
		for attempt := range runSteps[step] {
			s.job(step+strings.Repeat("+", attempt), "order-2/"+step)
		}
		s.event("natron/orch/R/step/"+step+"/succeeded", "jid", "R")
	}
	s.event("announced/order-2")
	s.event("natron/orch/R/end", "jid", "R", "status", "succeeded")
	s.event("salt/run/R/ret", "jid", "R")
	return s
}

func (s *story) data(tag string) *value.Dict {
	return s.log[slices.IndexFunc(s.log, func(e wire.Logged) bool { return e.Tag == tag })].Data
}

func (s *story) forget(part string) {
	s.log = slices.DeleteFunc(s.log, func(e wire.Logged) bool { return strings.Contains(e.Tag, part) })
}

func (s *story) undo(jid string) {
	s.effects = slices.DeleteFunc(s.effects, func(e effect) bool { return e.jid == jid })
}

// giveUp leaves a job without its return and its effect.
func (s *story) giveUp(jid string, verdict wire.Verdict) {
	s.forget(jid + "/ret")
	s.undo(jid)
	s.data("natron/job/"+jid+"/end").Set("missing", value.NewDict("m0", string(verdict)))
}

func (s *story) fault(killed string, from, to int) {
	s.faults = append(s.faults, span{killed: killed, from: second(from), to: second(to)})
}

func TestTheCheckerFinds(t *testing.T) {
	for name, c := range map[string]struct {
		change       func(*story)
		broken, open string
		excused      int
	}{
		"nothing":           {change: func(*story) {}},
		"a lost event":      {change: func(s *story) { s.asked["job-3"] = true }, open: "events of job-3: 0"},
		"an event twice":    {change: func(s *story) { s.event("chaos/m0/job-1") }, broken: "events of job-1: 2"},
		"no reaction":       {change: func(s *story) { s.event("chaos/m0/job-3") }, open: "jobs of job-3: 0"},
		"two reactions":     {change: func(s *story) { s.job("K", "job-1") }, broken: "jobs of job-1: 2"},
		"a failed reaction": {change: func(s *story) { s.event("natron/reaction/7/failed", "cause", "why") }, broken: "failed: why"},
		"a seq twice":       {change: func(s *story) { s.log[1].Seq = 1 }, broken: "seq 1 follows seq 1"},
		"two starts":        {change: func(s *story) { s.effects = append(s.effects, s.effects[0]) }, broken: "started twice"},
		"no effect":         {change: func(s *story) { s.undo("J") }, broken: "returned without its effect"},
		"the wrong minion":  {change: func(s *story) { s.effects[0].minion = "m1" }, broken: "did job-1 on m1"},
		"an unlogged job":   {change: func(s *story) { s.effects = append(s.effects, effect{"m0", "job-3", "K"}) }, open: "not in the log"},
		"an effect twice":   {change: func(s *story) { s.effects = append(s.effects, effect{"m0", "job-1", "K"}) }, broken: "done twice"},
		"a fork":            {change: func(s *story) { s.forks = []string{"b has forked"} }, broken: "b has forked"},
		"no verdict":        {change: func(s *story) { s.forget("J/end") }, open: "ends of job J"},
		"two returns":       {change: func(s *story) { s.event("salt/job/J/ret/m0", "jid", "J") }, broken: "2 returns"},
		"a step twice":      {change: func(s *story) { s.job("K", "order-2/left") }, broken: "jobs of step left"},
		"a step left out":   {change: func(s *story) { s.forget("job/last/"); s.undo("last") }, open: "jobs of step last"},
		"a step's two ends": {change: func(s *story) { s.event("natron/orch/R/step/heard/failed", "jid", "R") }, broken: "ends of step heard"},
		"an endless run":    {change: func(s *story) { s.forget("R/end") }, open: "ends of run R"},
		"a failed run":      {change: func(s *story) { s.data("natron/orch/R/end").Set("status", "failed") }, broken: "though all its jobs returned"},
		"a run that a fault failed": {excused: 1, change: func(s *story) {
			s.giveUp("left", wire.Interrupted)
			s.forget("job/last/")
			s.undo("last")
			s.data("natron/orch/R/end").Set("status", "failed")
			s.fault("m0", 1, 99)
		}},
		"a job that a fault lost":    {change: func(s *story) { s.giveUp("J", wire.Lost); s.fault("", 1, 3) }, excused: 1},
		"a job lost before a fault":  {change: func(s *story) { s.giveUp("J", wire.Lost); s.fault("", 5, 6) }, broken: "no fault explains"},
		"a job lost long after one":  {change: func(s *story) { s.giveUp("J", wire.Lost); s.fault("", -99, -90) }, broken: "no fault explains"},
		"a job that a kill cut off":  {change: func(s *story) { s.giveUp("J", wire.Interrupted); s.fault("m0", 3, 4) }, excused: 1},
		"the kill of another minion": {change: func(s *story) { s.giveUp("J", wire.Interrupted); s.fault("m1", 3, 4) }, broken: "no fault explains"},
		"an expired job that ran": {broken: "expired, and yet ran", change: func(s *story) {
			s.giveUp("J", wire.Expired)
			s.fault("", 1, 3)
			s.effects = append(s.effects, effect{"m0", "job-1", "J"})
		}},
	} {
		s := goodStory()
		c.change(s)
		found := check(s.history)
		has := func(list []string, want string) bool {
			return (list == nil) == (want == "") && strings.Contains(strings.Join(list, "\n"), want)
		}
		excused := found.excused["lost"] + found.excused["interrupted"] + found.excused["expired"]
		if !has(found.broken, c.broken) || !has(found.open, c.open) || excused != c.excused {
			t.Errorf("%s: found %+v", name, found)
		}
	}
}

func TestCompare(t *testing.T) {
	told, changed := goodStory().log[:4], goodStory()
	changed.data("salt/job/J/ret/m0").Set("return", "other")
	for name, c := range map[string]struct {
		page    wire.Page
		count   int
		differs bool
	}{
		"the same":         {wire.Page{Events: goodStory().log, After: 99}, 4, false},
		"behind":           {wire.Page{Events: told[:2], After: 2}, 2, false},
		"a changed event":  {wire.Page{Events: changed.log, After: 99}, 2, true},
		"a missing event":  {wire.Page{Events: told[1:], After: 4}, 0, true},
		"a missing ending": {wire.Page{Events: told[:3], After: 4}, 3, true},
	} {
		if count, difference := compare(told, c.page); count != c.count || (difference != "") != c.differs {
			t.Errorf("%s: %d events shared, and the difference %q", name, count, difference)
		}
	}
}

func TestTakeovers(t *testing.T) {
	commits := []commit{{second(1), "a", true}, {second(2), "a", false}, {second(60), "a", true}, {second(9), "b", true}, {second(10), "b", false}}
	got := takeovers(commits, []time.Time{second(57)})
	if want := []takeover{{commit{second(9), "b", true}, 7 * time.Second}, {commit{second(60), "a", true}, 3 * time.Second}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
