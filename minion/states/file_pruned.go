package states

import (
	"context"
	"fmt"
	"slices"

	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/modules"
)

type filePrunedArgs struct {
	fileNameArg
	Recurse      bool `arg:"recurse" doc:"Remove the empty folders below it first."`
	IgnoreErrors bool `arg:"ignore_errors" doc:"Recurse, and succeed even if folders remain."`
	OlderThan    int  `arg:"older_than" doc:"Leave folders that have changed within so many days."`
}

func filePruned(_ context.Context, _ *Env, a filePrunedArgs) (Plan, error) {
	if info, err := inspectPath(safefile.Host, a.path()); info == nil || !info.IsDir() {
		return Unchanged("There is no folder " + a.path() + "."), err
	}
	pruning := modules.Pruning{Path: a.path(), Recurse: a.Recurse || a.IgnoreErrors, OlderThan: a.OlderThan}
	trial := pruning
	trial.DryRun = true
	expected, err := trial.Run()
	if err != nil {
		return Plan{}, err
	}
	if len(expected.Deleted) == 0 && (len(expected.Errors) == 0 || a.IgnoreErrors) {
		return Unchanged("There is nothing to remove in " + a.path() + "."), nil
	}
	// A folder that is not empty does not fail a dry run, since an earlier state may empty it.
	pending := Report{Changes: a.changes(expected), Comment: "What is empty of " + a.path() + " is to be removed."}
	if len(expected.Errors) > 0 && !a.IgnoreErrors {
		pending.Comment = a.path() + " is not empty. Unless an earlier state empties it, this one will fail."
	}
	return Plan{Report: pending, Apply: func(context.Context) (Report, error) {
		pruned, err := pruning.Run()
		if err != nil {
			return Report{}, err
		}
		if len(pruned.Errors) > 0 && !a.IgnoreErrors {
			first, _ := value.Items(pruned.Errors[0])
			return Report{Failed: true, Changes: pruned.Dict(), Comment: fmt.Sprintf("Cannot remove %s: %s.", first...)}, nil
		}
		return Report{Changes: a.changes(pruned), Comment: "What was empty of " + a.path() + " was removed."}, nil
	}}, nil
}

func (a filePrunedArgs) changes(pruned *modules.Pruned) *value.Dict {
	switch {
	case len(pruned.Deleted) == 0:
		return nil
	case a.Recurse || a.IgnoreErrors:
		return value.NewDict("deleted", pathsBelow("", slices.Sorted(slices.Values(pruned.Deleted))))
	}
	return value.NewDict("deleted", a.path())
}
