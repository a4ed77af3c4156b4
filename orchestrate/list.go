package orchestrate

import (
	"cmp"
	"slices"

	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

func selects(s *store.State, filter wire.RunFilter, head *store.RunHead) bool {
	began := s.Clock.Wall(head.Began)
	return (filter.Status == "" || filter.Status == head.Status) &&
		(filter.SLS == "" || slices.ContainsFunc(head.Mods, func(name string) bool { return glob.Match(filter.SLS, name) })) &&
		(filter.User == "" || wire.MatchUser(filter.User, head.User)) &&
		(filter.Key == "" || filter.Key == head.Key || head.Key != "" && glob.Match(filter.Key, head.Key)) &&
		began >= filter.Since && (filter.Until == 0 || began < filter.Until)
}

// List returns runs without their steps, newest first.
func List(s *store.State, filter wire.RunFilter) []wire.RunView { return Search(s, filter, 0).Runs }

// Search is List that reads at most so many ended runs, or all for 0, and says where to go on.
func Search(s *store.State, filter wire.RunFilter, mostRead int) wire.RunPage {
	page := searchEnded(s, filter, mostRead)
	add := func(run *store.Run, status string) {
		jid, head := run.Record.JID, run.Head(status, 0)
		if jid > page.Next && (filter.Before == "" || jid < filter.Before) && selects(s, filter, head) {
			page.Runs = append(page.Runs, liveView(s, run, status))
		}
	}
	for _, run := range s.Runs.All() {
		add(run, status(s, run))
	}
	for jid := range s.Jobs.All() {
		if run := rendering(s, jid); run != nil {
			add(run, record.Running)
		}
	}
	slices.SortFunc(page.Runs, func(a, b wire.RunView) int { return cmp.Compare(b.JID, a.JID) })
	if filter.Limit > 0 && len(page.Runs) > filter.Limit {
		page.Runs = page.Runs[:filter.Limit]
		page.Next, page.Reached = page.Runs[filter.Limit-1].JID, page.Runs[filter.Limit-1].Began
	}
	return page
}

// searchEnded finds one run more than the limit, if there is one, so that a full page is known not to be the last.
func searchEnded(s *store.State, filter wire.RunFilter, mostRead int) (page wire.RunPage) {
	if slices.Contains([]string{record.Running, record.Waiting, record.Paused}, filter.Status) {
		return page
	}
	read := 0
	for jid, head := range s.RunHeads.ScanAfter("", filter.Before, true) {
		if selects(s, filter, head) {
			page.Runs = append(page.Runs, headView(s, jid, head))
		}
		read++
		if read == mostRead || filter.Limit > 0 && len(page.Runs) > filter.Limit {
			page.Next, page.Reached = jid, s.Clock.Wall(head.Began)
			break
		}
	}
	return page
}

// ListApprovals returns the steps that wait for approval, those of the oldest run first, and at most so many.
func ListApprovals(s *store.State, most int) (list wire.Approvals) {
	locks := &lockHolders{state: s}
	for _, jid := range s.Runs.Keys() {
		run := s.Runs.Get(jid)
		steps := s.Steps(run)
		waiting := slices.DeleteFunc(slices.Clone(steps), func(step *record.Step) bool { return !awaitsApproval(step) })
		listed := waiting[:min(len(waiting), max(0, most-list.Total))]
		list.Total += len(waiting)
		if len(listed) == 0 {
			continue
		}
		view := liveView(s, run, status(s, run))
		view.Job = run.Job
		d := &details{parsed: newParsedPlan(run.Record.Plan), run: run, steps: steps, locks: locks}
		for _, step := range listed {
			asking := storedView(s, d.parsed, step, &view)
			d.add(&asking)
			view.Steps = append(view.Steps, asking)
		}
		list.Runs = append(list.Runs, view)
	}
	return list
}
