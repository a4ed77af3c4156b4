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
	"github.com/natronhq/natron/internal/lang/configparser"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/toml"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/modules"
)

type fileSerializeArgs struct {
	fileNameArg
	Dataset    any    `arg:"dataset" doc:"The data."`
	Pillar     string `arg:"dataset_pillar" doc:"Pillar key that holds the data."`
	Serializer string `arg:"serializer" doc:"yaml, which is the default, json, toml, configparser, or one in Python."`
	Formatter  string `arg:"formatter" doc:"Another name for serializer."`
	wholeFileArgs
	Merge       bool        `arg:"merge_if_exists" doc:"Merge the data into what the file has."`
	Options     *value.Dict `arg:"serializer_opts" doc:"sort_keys; indent and ensure_ascii for JSON; default_flow_style and explicit_start for YAML; defaults and allow_no_value for configparser."`
	ReadOptions *value.Dict `arg:"deserializer_opts" doc:"For merge_if_exists with configparser: defaults and allow_no_value."`
}

// fileFormat reads and writes the files of one serializer.
type fileFormat struct {
	read  func(path string, raw []byte) (any, error)
	write func(data any) (string, error)
}

func (a fileSerializeArgs) format(ctx context.Context, env *Env, serializer string) (fileFormat, error) {
	other, err := modules.FindPythonSerializer(env.Env, serializer)
	if err != nil {
		return fileFormat{}, err
	} else if other != nil {
		return fileFormat{
			read: func(_ string, raw []byte) (any, error) { return other.Deserialize(ctx, string(raw), a.ReadOptions) },
			write: func(data any) (string, error) {
				text, err := other.Serialize(ctx, data, a.Options)
				if other.Binary() {
					return value.Str(text), err
				}
				return value.Str(text) + "\n", err
			},
		}, nil
	}
	reading, err := fn.Bind[modules.INIOptions](fn.Args{Keywords: a.ReadOptions})
	if err != nil {
		return fileFormat{}, fmt.Errorf("deserializer_opts: %w", err)
	}
	return fileFormat{
		read: func(path string, raw []byte) (any, error) {
			return reading.ParseForMerge(serializer, path, source.Decode(raw))
		},
		write: func(data any) (string, error) { return serializeFile(serializer, data, a.Options) },
	}, nil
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
	serializer := strings.ToLower(cmp.Or(a.Serializer, a.Formatter, "yaml"))
	format, err := a.format(ctx, env, serializer)
	if err != nil {
		return Plan{}, err
	}
	if serializer == "configparser" { // so that it compares with what the file has
		if data, err = configparser.Normalize(data); err != nil {
			return Plan{}, err
		}
	}
	plan, err := a.plan(ctx, env, a.path(), func(w *wantedFile, old fs.FileInfo) error {
		var diff any
		if a.Merge && old != nil && old.Size() > 0 {
			raw, err := os.ReadFile(w.path)
			if err != nil {
				return err
			}
			existing, err := format.read(w.path, raw)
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
			diff = toml.DatesAsText(mergeDiff(had, more))
		}
		text, err := format.write(data)
		if err != nil {
			return err
		}
		w.content = textContent(value.Marked(text, value.Marks(value.Tuple{data, a.Options})))
		w.content.diff = diff
		return nil
	})
	if a.ReadOptions.Len() > 0 && !a.Merge {
		plan.Warnings = append(plan.Warnings, "deserializer_opts has no effect without merge_if_exists.")
	}
	return plan, err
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
		return "", fmt.Errorf("serializer_opts: %w", err)
	}
	text, err := layout.Serialize(serializer, data)
	return value.Str(text) + "\n", err
}
