package states

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/system"
)

type gitUnsetArgs struct {
	Name   system.Operand `arg:"name,required" doc:"A regular expression that matches whole keys."`
	All    bool           `arg:"all" doc:"Remove a key that has several values too."`
	Repo   system.Path    `arg:"repo" doc:"The repository's folder."`
	User   system.Account `arg:"user" doc:"User to run git as."`
	Global bool           `arg:"global" doc:"Remove them from the user's own configuration."`
	_      fn.Lacks       `arg:"value_regex"`
	_      fn.Ignores     `arg:"password,output_encoding"`
}

func gitConfigUnset(ctx context.Context, env *Env, a gitUnsetArgs) (Plan, error) {
	if a.Global == (a.Repo != "") {
		return Plan{}, errors.New("give either repo or global")
	} else if !a.Global && !system.Exists(a.Repo) {
		return systemPending(fmt.Errorf("%s does not exist", a.Repo)), nil
	}
	g, scope := system.Git{Machine: env.Machine(), Dir: string(a.Repo), User: a.User}, system.GitScope(a.Global)
	found, _, err := g.Ask(ctx, "config", scope, "--null", "--get-regexp", "--", "^("+string(a.Name)+")$")
	keys := value.NewDict()
	for entry := range strings.FieldsFuncSeq(found, func(r rune) bool { return r == 0 }) {
		key, v, _ := strings.Cut(entry, "\n")
		before, _ := value.Items(keys.Get(key))
		if len(before) > 0 && !a.All {
			return Plan{}, fmt.Errorf("%s has several values; all: True removes them", key)
		}
		keys.Set(key, value.NewList(append(before, v)...))
	}
	var steps systemSteps
	for key, values := range keys.All() {
		steps.add(gitStep(g, "config", scope, "--unset-all", "--", value.Str(key)), key, values)
	}
	return steps.plan(systemSubject(env, "key"), "removed", "not set"), err
}
