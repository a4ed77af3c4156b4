package chaos

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

const stepTag = "natron/orch/R/step/"

// story makes up a history.
type story struct{ history }

func second(n int) time.Time { return time.Unix(int64(n), 0) }

func (s *story) event(tag string, data ...any) {
	s.log = append(s.log, wire.Logged{Seq: uint64(len(s.log) + 1), Tag: tag, Data: value.NewDict(data...)})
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
	for _, step := range runSteps {
		s.event("natron/orch/R/step/"+step.id+"/running", "jid", "R")
		for attempt := range step.jobs {
			s.job(step.id+strings.Repeat("+", attempt), "order-2/"+step.id)
		}
		s.event("natron/orch/R/step/"+step.id+"/succeeded", "jid", "R")
	}
	s.event("announced/order-2")
	s.event("natron/orch/R/end", "jid", "R", "status", "succeeded")
	s.event("salt/run/R/ret", "jid", "R")
	return s
}

func (s *story) index(tag string) int {
	return slices.IndexFunc(s.log, func(e wire.Logged) bool { return e.Tag == tag })
}

func (s *story) data(tag string) *value.Dict { return s.log[s.index(tag)].Data }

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

// move puts the event with one tag just before that with another.
func (s *story) move(tag, next string) {
	i := s.index(tag)
	event := s.log[i]
	s.log = slices.Delete(s.log, i, i+1)
	s.log = slices.Insert(s.log, s.index(next), event)
	for i := range s.log {
		s.log[i].Seq = uint64(i + 1)
	}
}

// failLeft has a kill fail the step "left". Of the steps that it blocks, only those that are named keep from running.
func (s *story) failLeft(blocked ...string) {
	s.giveUp("left", wire.Interrupted)
	s.kill("m0", 1, 99)
	s.log[s.index(stepTag+"left/succeeded")].Tag = stepTag + "left/failed"
	for _, id := range blocked {
		s.forget("job/" + id + "/")
		s.forget(id + "/running")
		s.undo(id)
		s.log[s.index(stepTag+id+"/succeeded")].Tag = stepTag + id + "/blocked"
	}
	s.data("natron/orch/R/end").Set("status", "failed")
}

func (s *story) fault(minion string, from, to uint64) {
	s.outages = append(s.outages, outage{minion, false, from, to})
}

func (s *story) kill(minion string, from, to uint64) {
	s.outages = append(s.outages, outage{minion, true, from, to})
}

func TestTheCheckerFinds(t *testing.T) {
	for name, c := range map[string]struct {
		change       func(*story)
		broken, open string
		excused      int
	}{
		"a job that is sent twice": {
			change: func(s *story) { s.deliveries = []delivery{{"m0", "J"}, {"m0", "J"}} }, broken: "sent twice",
		},
		"a job that is sent to another minion": {
			change: func(s *story) { s.deliveries = []delivery{{"m0", "J"}, {"s0", "J"}} }, broken: "was sent to s0",
		},
		"an expired job that was sent": {
			change: func(s *story) {
				s.giveUp("J", wire.Expired)
				s.fault("m0", 1, 99)
				s.deliveries = []delivery{{"m0", "J"}}
			}, broken: "and yet was sent", excused: 1,
		},
		"nothing":                         {change: func(*story) {}},
		"a lost event":                    {change: func(s *story) { s.asked["job-3"] = true }, open: "events of job-3: 0"},
		"an event twice":                  {change: func(s *story) { s.event("chaos/m0/job-1") }, broken: "events of job-1: 2"},
		"no reaction":                     {change: func(s *story) { s.event("chaos/m0/job-3") }, open: "jobs of job-3: 0"},
		"two reactions":                   {change: func(s *story) { s.job("K", "job-1") }, broken: "jobs of job-1: 2"},
		"a failed reaction":               {change: func(s *story) { s.event("natron/reaction/7/failed", "cause", "why") }, broken: "failed: why"},
		"a seq twice":                     {change: func(s *story) { s.log[1].Seq = 1 }, broken: "seq 1 follows seq 1"},
		"two starts":                      {change: func(s *story) { s.effects = append(s.effects, s.effects[0]) }, broken: "started twice"},
		"no effect":                       {change: func(s *story) { s.undo("J") }, broken: "returned without its effect"},
		"the wrong minion":                {change: func(s *story) { s.effects[0].minion = "m1" }, broken: "did job-1 on m1"},
		"an unlogged job":                 {change: func(s *story) { s.effects = append(s.effects, effect{"m0", "job-3", "K"}) }, open: "not in the log"},
		"an effect twice":                 {change: func(s *story) { s.effects = append(s.effects, effect{"m0", "job-1", "K"}) }, broken: "done twice"},
		"a fork":                          {change: func(s *story) { s.forks = []string{"b has forked"} }, broken: "b has forked"},
		"no verdict":                      {change: func(s *story) { s.forget("J/end") }, open: "ends of job J"},
		"two returns":                     {change: func(s *story) { s.event("salt/job/J/ret/m0", "jid", "J") }, broken: "2 returns"},
		"a step twice":                    {change: func(s *story) { s.job("K", "order-2/left") }, broken: "jobs of step left"},
		"a step left out":                 {change: func(s *story) { s.forget("job/last/"); s.undo("last") }, open: "jobs of step last"},
		"a step's two ends":               {change: func(s *story) { s.event("natron/orch/R/step/heard/failed", "jid", "R") }, broken: "ends of step heard"},
		"an endless run":                  {change: func(s *story) { s.forget("R/end") }, open: "ends of run R"},
		"a failed run":                    {change: func(s *story) { s.data("natron/orch/R/end").Set("status", "failed") }, broken: "though all its jobs returned"},
		"a run that a fault failed":       {change: func(s *story) { s.failLeft("joined", "last") }, excused: 1},
		"a failed requisite passed over":  {change: func(s *story) { s.failLeft() }, excused: 1, broken: "step joined of run R (order-2) ran, though"},
		"a blocked requisite passed over": {change: func(s *story) { s.failLeft("joined") }, excused: 1, broken: "step last of run R (order-2) ran, though"},
		"a step before its requisite": {broken: "step joined of run R (order-2) began before step right", change: func(s *story) {
			s.move(stepTag+"joined/running", stepTag+"right/succeeded")
		}},
		"a job before its step's requisite": {broken: "step joined of run R (order-2) began before step right", change: func(s *story) {
			s.move("salt/job/joined/new", stepTag+"right/succeeded")
		}},
		"a step out of the file's order": {broken: "step flaky of run R (order-2) began before step heard", change: func(s *story) {
			s.move(stepTag+"flaky/running", stepTag+"heard/succeeded")
		}},
		"parallel steps side by side": {change: func(s *story) { s.move(stepTag+"right/running", "salt/job/left/new") }},
		"two attempts side by side": {broken: "began job flaky+ before job flaky", change: func(s *story) {
			s.move("salt/job/flaky+/new", "salt/job/flaky/ret/m0")
		}},
		"a step that ends before its job": {broken: "ended before its job left", change: func(s *story) {
			s.move(stepTag+"left/succeeded", "salt/job/left/ret/m0")
		}},
		"a run that ends before its step": {broken: "had not ended when its run did", change: func(s *story) {
			s.move("natron/orch/R/end", stepTag+"last/succeeded")
		}},
		"states out of order": {broken: "second state before its first", change: func(s *story) {
			s.data("salt/job/J/new").Set("fun", "state.sls")
			s.undo("J")
			s.effects = append(s.effects, effect{"m0", "job-1/two", "J"}, effect{"m0", "job-1/one", "J"})
		}},
		"a hostile reaction that failed":   {change: func(s *story) { s.event("natron/reaction/7/failed", "rule", hostilePrefix+"1") }},
		"an endless job of another origin": {change: func(s *story) { s.event("salt/job/K/new", "jid", "K") }, open: "job K has no end"},
		"an endless run of another origin": {change: func(s *story) { s.event("natron/orch/K/start", "jid", "K") }, open: "run K has no end"},

		// The job J is open from seq 2 to seq 4.
		"a job that a fault lost":                 {change: func(s *story) { s.giveUp("J", wire.Lost); s.fault("m0", 1, 3) }, excused: 1},
		"a fault that still lasts":                {change: func(s *story) { s.giveUp("J", wire.Expired); s.fault("m0", 3, 0) }, excused: 1},
		"a job lost before a fault":               {change: func(s *story) { s.giveUp("J", wire.Lost); s.fault("m0", 4, 6) }, broken: "no fault explains"},
		"a job lost just after one":               {change: func(s *story) { s.giveUp("J", wire.Lost); s.fault("m0", 0, 1) }, broken: "no fault explains"},
		"a job lost in another minion's fault":    {change: func(s *story) { s.giveUp("J", wire.Lost); s.fault("m1", 1, 9) }, broken: "no fault explains"},
		"a job expired in another minion's fault": {change: func(s *story) { s.giveUp("J", wire.Expired); s.kill("m1", 1, 9) }, broken: "no fault explains"},
		"a hasty job that expired for nothing": {broken: "no fault explains", change: func(s *story) {
			s.asked["hasty-4"] = true
			s.event("chaos/m0/hasty-4")
			s.job("H", "hasty-4")
			s.giveUp("H", wire.Expired)
		}},
		"a job that a kill cut off":    {change: func(s *story) { s.giveUp("J", wire.Interrupted); s.kill("m0", 3, 4) }, excused: 1},
		"a job cut off without a kill": {change: func(s *story) { s.giveUp("J", wire.Interrupted); s.fault("m0", 3, 4) }, broken: "no fault explains"},
		"the kill of another minion":   {change: func(s *story) { s.giveUp("J", wire.Interrupted); s.kill("m1", 3, 4) }, broken: "no fault explains"},
		"an expired job that ran": {broken: "expired, and yet ran", change: func(s *story) {
			s.giveUp("J", wire.Expired)
			s.fault("m0", 1, 3)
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
