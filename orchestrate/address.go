package orchestrate

import (
	"strconv"

	"github.com/natronhq/natron/internal/lang/value"
)

// shown returns an id or a name as users see it.
func shown(v any) string { return value.Str(value.Mask(v)) }

// address returns what a command calls one step. That is its id. Where steps share an id, as with "names", it is ID/NAME,
// or ID/NUMBER if they share the name too.
func (s *parsedPlan) address(i int) string {
	if s.addresses != nil {
		return s.addresses[i]
	}
	s.addresses = make([]string, len(s.plan))
	uses := map[string]int{}
	for j := range s.plan {
		chunk := &s.plan[j].Chunk
		s.addresses[j] = shown(chunk.ID.V)
		if len(s.byID[value.Str(chunk.ID.V)]) > 1 {
			s.addresses[j] += "/" + shown(chunk.Name())
		}
	}
	for _, steps := range s.byID {
		for _, j := range steps {
			uses[s.addresses[j]]++
		}
	}
	numbers := map[string]int{}
	for j := range s.plan {
		if id := shown(s.plan[j].Chunk.ID.V); uses[s.addresses[j]] > 1 {
			numbers[id]++
			s.addresses[j] = id + "/" + strconv.Itoa(numbers[id])
		}
	}
	return s.addresses[i]
}
