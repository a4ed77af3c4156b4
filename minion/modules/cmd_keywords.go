package modules

import (
	"errors"
	"fmt"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

// unusedKeywords are those that a cmd function has no use for. Salt takes any, and trees pass such as a state's unless.
type unusedKeywords struct {
	Unused *value.Dict `arg:"**" doc:"Logged, and of no effect. A misspelt argument, user and test are errors."`
}

// checkUnused refuses the keywords whose author would not want the command to run without them, and logs the others. A is
// the function's arguments.
func checkUnused[A any](env *runtime.Env, keywords *value.Dict) error {
	if keywords.Len() == 0 {
		return nil
	}
	var known []string
	for _, p := range fn.Params[A]() {
		if p.Name != "**" {
			known = append(known, p.Name)
		}
	}
	for key, v := range keywords.All() {
		name := value.Str(value.Mask(key))
		switch suggestion := source.Suggest(name, known); {
		case name == "test" && value.Truth(v):
			return errors.New(`there is no argument "test": only a state has a dry run`)
		case name == "user" && value.Truth(v):
			return errors.New(`there is no argument "user"; did you mean "runas"?`)
		case name != "test" && name != "user" && suggestion != "":
			return fmt.Errorf("there is no argument %q%s", name, suggestion)
		}
		env.Log.Warn("an argument of a command has no effect", "argument", name)
	}
	return nil
}
