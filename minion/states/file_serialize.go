package states

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/minion/modules"
)

type fileSerializeArgs struct {
	fileNameArg
	Dataset    any    `arg:"dataset" doc:"The data."`
	Pillar     string `arg:"dataset_pillar" doc:"Pillar key that holds the data."`
	Serializer string `arg:"serializer" doc:"yaml, which is the default, or json."`
	Formatter  string `arg:"formatter" doc:"Another name for serializer."`
	wholeFileArgs
	Merge   bool        `arg:"merge_if_exists" doc:"Merge the data into what the file has."`
	Options *value.Dict `arg:"serializer_opts" doc:"sort_keys; indent and ensure_ascii for JSON; default_flow_style and explicit_start for YAML."`
	_       fn.Lacks    `arg:"deserializer_opts"`
}

func fileSerialize(ctx context.Context, env *Env, a fileSerializeArgs) (Plan, error) {
	data := a.Dataset
	if (data == nil) == (a.Pillar == "") {
		return Plan{}, errors.New("give one of dataset and dataset_pillar")
	}
	if data == nil {
		var ok bool
		if data, ok = value.Traverse(env.Pillar(ctx), a.Pillar, ":"); !ok {
			return Plan{}, fmt.Errorf("the pillar key %q does not exist", a.Pillar)
		}
	}
	serializer, parse := strings.ToLower(cmp.Or(a.Serializer, a.Formatter, "yaml")), yaml.Parse
	if err := modules.CheckSerializer(serializer); err != nil {
		return Plan{}, err
	} else if serializer == "json" {
		parse = yaml.ParseJSON
	}
	return a.plan(ctx, env, a.path(), func(w *wantedFile, old fs.FileInfo) error {
		var diff any
		if a.Merge && old != nil && old.Size() > 0 {
			raw, err := os.ReadFile(w.path)
			if err != nil {
				return err
			}
			existing, err := parse(w.path, source.Decode(raw))
			if err != nil {
				return err
			}
			had, isMap := existing.(*value.Dict)
			more, alsoMap := data.(*value.Dict)
			if !isMap && existing != nil || !alsoMap {
				return fmt.Errorf("merge_if_exists needs a map, both as the data and in %s", w.path)
			}
			merged := had.DeepCopy()
			value.Merge(merged, more, false)
			if value.Equal(merged, existing) {
				return nil
			}
			data = merged
			diff = mergeDiff(had, more)
		}
		text, err := serializeFile(serializer, data, a.Options)
		if err != nil {
			return fmt.Errorf("serializer_opts: %w", err)
		}
		w.content = textContent(value.Marked(text, value.Marks(data)))
		w.content.diff = diff
		return nil
	})
}

// mergeDiff returns the old and new value of each key that a merge changes. What a secret replaces is secret too.
func mergeDiff(had, more *value.Dict) *value.Dict {
	diff := value.NewDict()
	for key, v := range more.All() {
		old, existed := had.Lookup(key)
		if inner, ok := v.(*value.Dict); ok && had.Dict(key) != nil {
			if below := mergeDiff(had.Dict(key), inner); below.Len() > 0 {
				diff.Set(key, below)
			}
		} else if !existed {
			diff.Set(key, value.NewDict("old", "<_null_>", "new", v))
		} else if !value.Equal(old, v) {
			if value.Marks(v)&value.Secret != 0 {
				old = value.Marked(value.Str(old), value.Secret)
			}
			diff.Set(key, value.NewDict("old", old, "new", v))
		}
	}
	return diff
}

// serializeFile returns the text of a file, for which Salt has other defaults than for slsutil.serialize.
func serializeFile(serializer string, data any, options *value.Dict) (string, error) {
	given := value.NewDict("indent", 2, "sort_keys", true, "ensure_ascii", true, "allow_unicode", true, "default_flow_style", false)
	given.Update(options)
	layout, err := fn.Bind[modules.Layout](fn.Args{Keywords: given})
	if err != nil {
		return "", err
	}
	text, err := layout.Serialize(serializer, data)
	return value.Str(text) + "\n", err
}
