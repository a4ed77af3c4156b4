package orchestrate

import (
	"strconv"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// liveView returns the view of a run that has not ended, without its steps.
func liveView(s *store.State, run *store.Run, status string) wire.RunView {
	view := headView(s, run.Record.JID, run.Head(status, 0))
	view.Cancelling = run.Cancel != nil
	return view
}

// historyViews returns the commands that a run has taken, oldest first.
func historyViews(s *store.State, parsed *parsedPlan, run *store.Run) (views []wire.CommandView) {
	for _, command := range run.History {
		view := wire.CommandView{Action: string(command.Verb), User: command.User, Time: s.Clock.Wall(command.Time), WithMaster: command.WithMaster}
		if command.Verb == record.Approve || command.Verb == record.Deny {
			view.Step = parsed.address(command.Step)
		}
		if command.Item != nil {
			view.Step += "/" + strconv.Itoa(*command.Item)
		}
		if command.Comment.V != nil {
			view.Comment = shown(command.Comment.V)
		}
		views = append(views, view)
	}
	return views
}
