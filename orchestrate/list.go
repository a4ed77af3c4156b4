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
	// With a limit, the page is cut down whenever it has grown, and no run older than its last is looked at again.
	oldest := page.Next
	inRange := func(jid string) bool { return jid > oldest && (filter.Before == "" || jid < filter.Before) }
	add := func(run *store.Run, status string) {
		if selects(s, filter, run.Head(status, 0)) {
			page.Runs = append(page.Runs, liveView(s, run, status))
		}
		if filter.Limit > 0 && len(page.Runs)/2 > filter.Limit {
			sortNewestFirst(page.Runs)
			page.Runs, oldest = page.Runs[:filter.Limit+1], page.Runs[filter.Limit].JID
		}
	}
	for jid, run := range s.Runs.All() {
		if inRange(jid) {
			add(run, status(s, run))
		}
	}
	for jid := range s.Jobs.All() {
		if !inRange(jid) {
			continue
		}
		if run := rendering(s, jid); run != nil {
			add(run, record.Running)
		}
	}
	sortNewestFirst(page.Runs)
	if filter.Limit > 0 && len(page.Runs) > filter.Limit {
		page.Runs = page.Runs[:filter.Limit]
		page.Next, page.Reached = page.Runs[filter.Limit-1].JID, page.Runs[filter.Limit-1].Began
	}
	return page
}

func sortNewestFirst(runs []wire.RunView) {
	slices.SortFunc(runs, func(a, b wire.RunView) int { return cmp.Compare(b.JID, a.JID) })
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

// oldestApprovals returns the first so many of the steps that wait for approval, by run and index, and the number of all.
func oldestApprovals(s *store.State, most int) (oldest []*record.Step, total int) {
	var last string
	cutDown := func() {
		slices.SortFunc(oldest, func(a, b *record.Step) int { return cmp.Or(cmp.Compare(a.Run, b.Run), a.Index-b.Index) })
		if len(oldest) > most {
			oldest, last = oldest[:most], oldest[most].Run
		}
	}
	for _, step := range s.LiveSteps() {
		if !awaitsApproval(step) {
			continue
		}
		total++
		if last == "" || step.Run <= last {
			oldest = append(oldest, step)
		}
		if len(oldest)/2 > most {
			cutDown()
		}
	}
	cutDown()
	return oldest, total
}

// ListApprovals returns the steps that wait for approval, those of the oldest run first, and at most so many.
func ListApprovals(s *store.State, most int) (list wire.Approvals) {
	listed, total := oldestApprovals(s, most)
	list.Total = total
	for locks := (&lockHolders{state: s}); len(listed) > 0; {
		run := s.Runs.Get(listed[0].Run)
		view := liveView(s, run, status(s, run))
		view.Job = run.Job
		d := &details{parsed: newParsedPlan(run.Record.Plan), run: run, steps: s.Steps(run), locks: locks}
		for ; len(listed) > 0 && listed[0].Run == view.JID; listed = listed[1:] {
			asking := storedView(s, d.parsed, listed[0], &view)
			d.add(&asking)
			view.Steps = append(view.Steps, asking)
		}
		list.Runs = append(list.Runs, view)
	}
	return list
}
