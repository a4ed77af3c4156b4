package modules

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/configparser"
	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/lang/toml"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/minion/runtime"
)

// INIOptions are those of the serializer configparser, for reading and for writing.
type INIOptions struct {
	Defaults     *value.Dict `arg:"defaults,keyword" doc:"configparser: options of the section DEFAULT."`
	AllowNoValue bool        `arg:"allow_no_value,keyword" default:"False" doc:"configparser: an option may be only a name."`
}

// checkWhole refuses a document of which only a part is event text.
func checkWhole(text any) error {
	if value.Marks(text)&value.Event == 0 {
		return nil
	}
	for part, span := range text.(*value.Text).Parts() {
		if span.Mark&value.Event == 0 && strings.TrimSpace(part) != "" {
			return errors.New("event text inside the document could change its structure; read the document first, and then set the value")
		}
	}
	return nil
}

// parseWhole reads TOML or INI. All of the result has the marks of the text.
func (o INIOptions) parseWhole(serializer string, text any) (any, error) {
	mark := value.Marks(text) &^ value.Quoted
	err := checkWhole(text)
	if err != nil {
		return nil, err
	}
	var data *value.Dict
	if serializer == "toml" {
		data, err = toml.Parse("the text", value.Str(text))
	} else if data, err = configparser.Dialect(o).Parse("the text", value.Str(text)); err == nil {
		data, err = configparser.Dialect(o).Expand(data)
	}
	if err != nil && mark&value.Secret != 0 {
		return nil, fmt.Errorf("the text is secret, and the serializer %s cannot read it", serializer)
	} else if err != nil {
		return nil, err
	}
	return value.MarkAll(toml.DatesAsText(data), mark), nil
}

// ParseForMerge reads a file that is to be written again, so it keeps TOML's dates, and INI's defaults and references.
func (o INIOptions) ParseForMerge(serializer, path, text string) (any, error) {
	switch serializer {
	case "yaml":
		return yaml.Parse(path, text)
	case "json":
		return yaml.ParseJSON(path, text)
	case "toml":
		return toml.Parse(path, text)
	}
	sections, err := configparser.Dialect(o).Parse(path, text)
	if err != nil || o.Defaults == nil {
		return sections, err
	}
	// The file will not have these defaults, so what refers to them is replaced.
	if sections, err = configparser.Dialect(o).Expand(sections); err != nil {
		return nil, err
	}
	for name := range sections.All() {
		options := sections.Dict(name)
		for _, key := range options.Keys() {
			if v := options.Get(key); v != nil {
				options.Set(key, value.Marked(strings.ReplaceAll(value.Str(v), "%", "%%"), value.Marks(v)))
			}
		}
	}
	return sections, nil
}

type slsutilSerializeArgs struct {
	Serializer string      `arg:"serializer,required" doc:"yaml, json, toml, configparser, or one in Python."`
	Value      any         `arg:"obj" doc:"What to write."`
	Options    *value.Dict `arg:"**" doc:"The serializer's options. YAML and JSON: indent and sort_keys. YAML: default_flow_style, width, allow_unicode and explicit_start. JSON: ensure_ascii and separators. configparser: defaults and allow_no_value."`
}

// Layout is how a serializer writes.
type Layout struct {
	Indent       int      `arg:"indent,keyword" doc:"Spaces for each level."`
	SortKeys     *bool    `arg:"sort_keys,keyword" doc:"Sort the keys of maps. YAML does by default."`
	Flow         *bool    `arg:"default_flow_style,keyword" doc:"YAML: brackets everywhere, or nowhere. By default only the innermost lists and maps have them."`
	Width        int      `arg:"width,keyword" doc:"YAML: the column after which lines fold."`
	AllowUnicode bool     `arg:"allow_unicode,keyword" default:"False" doc:"YAML: do not escape letters beyond ASCII."`
	Start        bool     `arg:"explicit_start,keyword" default:"False" doc:"YAML: begin with three dashes."`
	EnsureASCII  bool     `arg:"ensure_ascii,keyword" default:"False" doc:"JSON: escape letters beyond ASCII."`
	Separators   []string `arg:"separators,keyword" doc:"JSON: a comma and a colon, to have no spaces after them."`
	INIOptions
}

// CheckSerializer refuses one that Natron lacks.
func CheckSerializer(name string) error {
	if !slices.Contains([]string{"yaml", "json", "toml", "configparser"}, name) {
		return fmt.Errorf("Natron lacks the serializer %q", name)
	}
	return nil
}

func slsutilSerialize(ctx context.Context, env *runtime.Env, a slsutilSerializeArgs) (any, error) {
	if other, err := FindPythonSerializer(env, a.Serializer); err != nil {
		return nil, err
	} else if other != nil {
		return other.Serialize(ctx, a.Value, a.Options)
	}
	layout, err := fn.Bind[Layout](fn.Args{Keywords: a.Options})
	if err != nil {
		return nil, err
	}
	return layout.Serialize(a.Serializer, a.Value)
}

// Serialize returns a value as the text of a serializer.
func (l Layout) Serialize(serializer string, v any) (any, error) {
	if err := CheckSerializer(serializer); err != nil {
		return nil, err
	}
	switch serializer {
	case "toml":
		text, err := toml.Format(v)
		return value.Marked(text, value.Marks(v)&^value.Quoted), err
	case "configparser":
		text, err := configparser.Dialect(l.INIOptions).Format(v)
		return value.Marked(text, value.Marks(value.Tuple{v, l.Defaults})&^value.Quoted), err
	case "json":
		compact := slices.Equal(l.Separators, []string{",", ":"})
		layout := value.JSON{Indent: min(l.Indent, 16), SortKeys: l.SortKeys != nil && *l.SortKeys, ASCII: l.EnsureASCII, Compact: compact}
		return value.Printed(layout.Format(v), value.Copy(v)), nil
	}
	text, err := yaml.Style{
		Flow: l.Flow != nil && *l.Flow, FlowLeaves: l.Flow == nil, SortKeys: l.SortKeys == nil || *l.SortKeys,
		ASCII: !l.AllowUnicode, Indent: l.Indent, Width: l.Width,
	}.Text(v)
	if value.Marks(v)&value.Event != 0 {
		text = value.Printed(value.Str(text), value.Copy(v))
	}
	if l.Start {
		text = value.Concat("---\n", text)
	}
	return text, err
}

type slsutilDeserializeArgs struct {
	Serializer string      `arg:"serializer,required" doc:"yaml, json, toml, configparser, or one in Python."`
	Text       fn.Text     `arg:"stream_or_string,required" doc:"What to read."`
	Options    *value.Dict `arg:"**" doc:"The serializer's options. configparser: defaults and allow_no_value."`
}

func slsutilDeserialize(ctx context.Context, env *runtime.Env, a slsutilDeserializeArgs) (any, error) {
	if other, err := FindPythonSerializer(env, a.Serializer); err != nil {
		return nil, err
	} else if other != nil {
		return other.Deserialize(ctx, a.Text.V, a.Options)
	}
	options, err := fn.Bind[INIOptions](fn.Args{Keywords: a.Options})
	if err != nil {
		return nil, err
	}
	if a.Serializer == "toml" || a.Serializer == "configparser" {
		return options.parseWhole(a.Serializer, a.Text.V)
	}
	return jinja.Filter(ctx, "load_"+a.Serializer, a.Text.V)
}
