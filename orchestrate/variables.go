package orchestrate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
)

// runFields are the keys of RunVariable.
var runFields = []string{"jid", "url", "user", "key"}

// RunVariable returns what templates and expressions read as "run". The author of the SLS chooses neither the user's name
// nor the key, so both are event text.
func RunVariable(run *record.Run) *value.Dict {
	return value.NewDict("jid", run.JID, "url", run.URL, "user", value.Marked(run.User, value.Event), "key", value.Marked(run.Key, value.Event))
}

// checkRunFields refuses a name that an expression reads of "run", and that it lacks.
func checkRunFields(names []string) error {
	for _, name := range names {
		if !slices.Contains(runFields, name) {
			return fmt.Errorf("run has no field %q%s; its fields are %s", name, source.Suggest(name, runFields), strings.Join(runFields, ", "))
		}
	}
	return nil
}
