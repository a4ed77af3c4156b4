package orchestrate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// maxComment is the most bytes in the comment of an answer.
const maxComment = 4096

// masterUsers are the users of the jobs that the master starts of its own accord.
var masterUsers = []string{"Reactor", "Thorium", wire.ScheduleUser}

var errNoApprovers = errors.New("approvers names nobody; leave it out to let anyone answer")

// checkApprovalArgs refuses, before any step starts, the arguments of an approval that are wrong as they are written.
func checkApprovalArgs(args *value.Dict) (argument string, err error) {
	if args.Has("check_cmd") {
		return "check_cmd", errors.New("an approval takes no check_cmd")
	}
	if written, ok := args.Lookup("approvers"); ok && slotsIn(written, slotPrefix) == nil {
		if !value.Truth(written) {
			return "approvers", errNoApprovers
		}
		if _, err := fn.Convert[fn.Names](written); err != nil {
			return "approvers", fmt.Errorf("approvers is %s, want a list of users and groups", value.Show(written))
		}
	}
	if written, ok := args.Lookup("not_requester"); ok && slotsIn(written, slotPrefix) == nil {
		if _, err := fn.Convert[bool](written); err != nil || written == nil {
			return "not_requester", fmt.Errorf("not_requester is %s, want True or False", value.Show(written))
		}
	}
	return "", nil
}

// Answerer is who approves or denies.
type Answerer struct {
	User   string
	Groups []string
	// Indirect is set if the answer comes from a job or a step that merely runs under the user's name.
	Indirect bool
}

// AnswererOf returns who has asked for a live job.
func AnswererOf(s *store.State, jid, user string) Answerer {
	job := s.Jobs.Get(jid)
	if job == nil {
		return Answerer{User: user, Indirect: true}
	}
	hasCause := job.Effect.Root != job.Effect.Seq || job.Record.Owner != record.Owner{}
	return Answerer{User: user, Groups: job.Record.Spec.Groups, Indirect: hasCause && !slices.Contains(masterUsers, user)}
}

// isPerson is false for the master, and for such as token:NAME and peer:ID. Only single sign-on gives a login a colon in its name.
func (a Answerer) isPerson() bool {
	return a.isSignedOn() || !strings.Contains(a.User, ":") && !slices.Contains(masterUsers, a.User)
}

func (a Answerer) isSignedOn() bool { return strings.HasPrefix(a.User, wire.SignOnPrefix) }

// isNamedBy reports whether an entry of approvers means the answerer. Groups and globs match only people.
func (a Answerer) isNamedBy(entry string) bool {
	if !a.isPerson() {
		return entry == a.User
	}
	if a.isSignedOn() && entry != "*" && !strings.HasPrefix(entry, wire.SignOnPrefix) {
		return false // a glob such as *-admin is not about the provider's names
	}
	if group, isGroup := strings.CutSuffix(entry, "%"); isGroup {
		return slices.Contains(a.Groups, group)
	}
	return wire.MatchUser(entry, a.User)
}

// isRequester reports whether a user began or retried a run or one that nests it, or sent the event that led to it.
func isRequester(s *store.State, run *store.Run, user string) bool {
	// ada and oidc:ada may well be one person.
	person := func(name string) string { return wire.Account(strings.TrimPrefix(name, wire.SignOnPrefix)) }
	for ; run != nil; run, _ = Parent(s, run.Job) {
		requesters := []string{run.Record.User, run.Record.Requester}
		for _, attempt := range run.Earlier {
			requesters = append(requesters, attempt.RetriedBy)
		}
		if slices.ContainsFunc(requesters, func(requester string) bool { return person(requester) == person(user) }) {
			return true
		}
	}
	return false
}

// checkAnswerer says why a waiting approval does not take an answer. Its requester may deny it.
func checkAnswerer(s *store.State, command *record.Steer, who Answerer) error {
	step := s.Step(command.JID, command.Step)
	asked := step.Approval
	if asked == nil {
		return nil
	}
	needsOther := asked.NotRequester && command.Verb == record.Approve
	named := slices.ContainsFunc(asked.Approvers, who.isNamedBy)
	var why string
	switch {
	case len(asked.Approvers) == 0 && !needsOther:
		return nil
	case who.Indirect:
		why = "the answer comes from a job or a step that runs under that name; give it with natron orch, the API or the console"
	case !named && !who.isPerson():
		why = "that is not a person, and approvers does not name it"
	case !named && len(asked.Approvers) > 0:
		why = "its approvers are " + strings.Join(asked.Approvers, ", ")
	case needsOther && isRequester(s, s.Runs.Get(command.JID), who.User):
		why = "they asked for the run, and the step has not_requester"
	default:
		return nil
	}
	return fmt.Errorf("%s may not %s the step %s: %s", who.User, command.Verb, value.Show(step.ID.V), why)
}

// Answer commits an approval or a denial, or says why it is refused. It is for the step with an address, or for the only
// one that waits if that is "".
func Answer(tx *store.Tx, cause record.Cause, command *record.Steer, address string, who Answerer) error {
	if size := len(value.Str(command.Comment.V)); size > maxComment {
		return fmt.Errorf("the comment has %d bytes, and the limit is %d", size, maxComment)
	}
	return steer(tx, cause, command, address, who)
}
