package orchestrate

import "github.com/natronhq/natron/internal/lang/value"

// nestedFault returns a sentence, after a space, on the first step of a nested run that failed, or on why the run has no
// steps. That step's own comment names the minions. It returns "" for any other result.
func nestedFault(report any) any {
	for _, results := range nestedResults(report).All() {
		if notes, _ := value.Items(results); len(notes) > 0 {
			return value.Concat(" ", notes[0])
		}
		steps, _ := results.(*value.Dict)
		for key := range steps.All() {
			if step := steps.Dict(key); step.Get("result") == false {
				return value.Concat(" Its step ", value.Show(step.Get("__id__")), " failed: ", step.Get("comment"))
			}
		}
	}
	return ""
}
