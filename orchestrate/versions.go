package orchestrate

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// standing says what has been asked of a run. Whether its steps work or wait is no part of that.
func standing(run *store.Run, ended bool) string {
	switch {
	case ended:
		return "ended"
	case run.Forced:
		return "being cancelled by force"
	case run.Stopping() && run.Paused:
		return "being cancelled, and paused"
	case run.Stopping():
		return "being cancelled"
	case pausedByName(run):
		return "paused"
	case run.Paused:
		return "paused with the master"
	}
	return "going on"
}

// runVersion names a run's attempt, of which each has a job of its own, and what has been asked of it.
// The time of the last command tells one pause from the next. The answer to an approval changes only its step.
func runVersion(run *store.Run, ended bool) string {
	var steered int64
	for _, command := range run.History {
		if command.Verb != record.Approve && command.Verb != record.Deny {
			steered = command.Time
		}
	}
	return fmt.Sprintf("%s.%d.%08x", run.Job, steered, crc32.ChecksumIEEE([]byte(standing(run, ended))))
}

// approvalVersion names the question that a step asks now, or is "" if it asks none.
func approvalVersion(step *record.Step) string {
	if step.Phase != record.ForApproval || step.Result != nil {
		return ""
	}
	return fmt.Sprintf("%s.%d.%d.%d", step.Run, step.Index, step.Attempt, step.Started)
}

// CheckRunVersion refuses a version other than the run's present one. "" stands for any.
func CheckRunVersion(s *store.State, jid, version string) error {
	if version == "" {
		return nil
	}
	run := cmp.Or(s.Runs.Get(jid), rendering(s, jid))
	ended := run == nil
	if ended {
		if run = s.EndedPlan(jid); run == nil {
			return unknownRun(s, jid)
		}
	}
	if version == runVersion(run, ended) {
		return nil
	}
	now := "it is " + standing(run, ended)
	if ended {
		now = "it has ended as " + s.RunHeads.Get(jid).Status
	}
	if len(run.Earlier) > 0 && !strings.HasPrefix(version, run.Job+".") {
		now = "it has been retried, and " + now
	}
	return fmt.Errorf("the run %s %s: %s", jid, wire.Outdated, now)
}

// CheckApprovalVersion refuses a version other than that of the waiting approval that an address means. "" stands for any.
func CheckApprovalVersion(s *store.State, jid, address, version string) error {
	if version == "" {
		return nil
	}
	run := s.Runs.Get(jid)
	if run == nil || !slices.ContainsFunc(approvals(s, run), func(a approval) bool { return approvalVersion(a.Step) == version }) {
		return fmt.Errorf("the approval %s: it has been answered, or its wait has ended", wire.Outdated)
	}
	owner, index, err := findApproval(s, run, address)
	if err == nil && approvalVersion(s.Step(owner, index)) != version {
		return fmt.Errorf("if_version is that of another step than %q", address)
	}
	return err
}
