package reactor

import (
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/natronhq/natron/internal/record"
)

// maxRecurrences is how often a reaction may dispatch with itself among its causes.
const maxRecurrences = 8

// extend returns the cause of an action's job, or an error if the action has caused itself too often.
func extend(cause record.Cause, a *Action) (record.Cause, error) {
	hash := fnv.New64a()
	hash.Write([]byte(a.Source))
	link, earlier := hash.Sum64(), 0
	for _, other := range cause.Trail {
		if other == link {
			earlier++
		}
	}
	if earlier > maxRecurrences {
		return cause, fmt.Errorf("the reaction has triggered itself %d times in one chain, and is cut off", maxRecurrences)
	}
	cause.Trail = append(slices.Clip(cause.Trail), link)
	return cause, nil
}
