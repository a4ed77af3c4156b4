package reactor

import (
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/reactions"
)

const (
	// failureLink stands for a failure in a trail. Rules see only the first maxFailuresSeen of a chain.
	failureLink     = 0
	maxFailuresSeen = 2
)

// extend returns the cause of an action's job, or an error if the action has caused itself too often. What tells one
// reaction from another is its rule and its place in a file, and not its id, which an event could vary without end.
func extend(tx *store.Tx, reaction *store.Reaction, a *Action) (record.Cause, error) {
	hash := fnv.New64a()
	hash.Write([]byte(reaction.Match.Rule + "\x00" + a.Source))
	link, cause := hash.Sum64()+uint64(a.Origin.Line), reaction.Effect
	switch earlier := occurrences(cause, link); {
	case earlier > reactions.MaxInChain:
		return cause, fmt.Errorf("the reaction has triggered itself %d times in one chain, and is cut off", reactions.MaxInChain)
	case earlier > 0 && tx.Recurrences(cause.Root) >= reactions.MaxFromRoot:
		return cause, fmt.Errorf("reactions have triggered themselves %d times since the event %d, and are cut off", reactions.MaxFromRoot, cause.Root)
	}
	return withLink(cause, link), nil
}

// mayReactToFailure keeps rules that react to failures, and fail, from feeding each other.
func mayReactToFailure(cause record.Cause) bool {
	return occurrences(cause, failureLink) <= maxFailuresSeen
}

func withLink(cause record.Cause, link uint64) record.Cause {
	cause.Trail = append(slices.Clip(cause.Trail), link)
	return cause
}

func occurrences(cause record.Cause, link uint64) (count int) {
	for _, other := range cause.Trail {
		if other == link {
			count++
		}
	}
	return count
}
