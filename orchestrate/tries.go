package orchestrate

import (
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/tree/requisite"
)

// Each record of a step repeats its earlier attempts, so their number and their comments are bounded. Their jobs have the rest.
const (
	maxTries      = 100
	maxTryComment = 300
)

// noteTry adds the attempt that has just ended to a step that is to make another.
func noteTry(step *record.Step, result *requisite.Result, now int64) {
	comment := shown(result.Dict().Get("comment"))
	if len(comment) > maxTryComment {
		comment = strings.ToValidUTF8(comment[:maxTryComment], "") + "..."
	}
	tries := append(slices.Clip(step.Tries), record.Try{Attempt: step.Attempt, Status: string(result.Status), Comment: comment, Ended: now, Jobs: step.Jobs})
	step.Tries = tries[max(0, len(tries)-maxTries):]
}
