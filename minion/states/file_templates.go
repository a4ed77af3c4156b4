package states

import (
	"context"
	"errors"
	"slices"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/runtime"
)

// withExtraArguments adds the arguments that the state, whose own are A, does not know to its template's defaults.
// Trees rely on this, often by accident: what is indented too little below "context" is such an argument.
func withExtraArguments[A any](env *Env, t runtime.Templating) *value.Dict {
	if !t.Renders() {
		return t.Defaults
	}
	all, own := value.NewDict(), fn.Params[A]()
	for _, e := range env.Chunk.Args.Entries() {
		if name := value.Str(e.Key); !slices.Contains(universal, name) && !slices.ContainsFunc(own, func(p fn.Param) bool { return p.Name == name }) {
			all.Put(e)
		}
	}
	all.Update(t.Defaults)
	return all
}

type fileAccumulatedArgs struct {
	Name     fn.Text         `arg:"name,required" doc:"The accumulator: a key of the template variable accumulator."`
	Filename modules.AbsPath `arg:"filename,required" doc:"Path of the file that is to have the text."`
	Text     any             `arg:"text,required" doc:"The text, or a list of texts."`
}

// fileAccumulated only checks. The state that writes the file collects the text, so a resumed run has lost none.
func fileAccumulated(_ context.Context, env *Env, a fileAccumulatedArgs) (Plan, error) {
	for _, step := range env.Run {
		for _, need := range step.Needs {
			if step.Chunk.State == "file" && slices.ContainsFunc(need.On, func(on int) bool { return &env.Run[on].Chunk == env.Chunk }) {
				return Unchanged("The text is kept for " + string(a.Filename) + "."), nil
			}
		}
	}
	return Plan{}, errors.New("no file state takes this text; name one in require_in")
}

// accumulated returns, by accumulator, the texts for a file of the file.accumulated states that this one requires.
func accumulated(ctx context.Context, env *Env, path string) (*value.Dict, error) {
	all := value.NewDict()
	for _, chunk := range env.Succeeded {
		if chunk.Function() != "file.accumulated" {
			continue
		}
		args, err := FillSlots(ctx, env.Env, chunk.Args)
		if err != nil {
			return nil, err
		}
		if file, _ := fn.Convert[modules.AbsPath](args.Get("filename")); string(file) != path {
			continue
		}
		texts, _ := value.Items(all.Get(chunk.Name()))
		for _, text := range listOrOne(args.Get("text")) {
			if !value.Contains(texts, text) {
				texts = append(texts, text)
			}
		}
		all.Set(chunk.Name(), value.NewList(texts...))
	}
	return all, nil
}
