package reactor

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/internal/tree/target"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/rules"
)

// Finding is something wrong with a reaction file. It is a warning if the file may well work for the events it gets.
type Finding struct {
	Err     error
	Warning bool
	// EventText is set for a warning of what event text may not do.
	EventText bool
}

// Inspect looks at the files of rules without an event. It runs no template, and sees every branch of each.
func (t *Tree) Inspect(ctx context.Context, list []*rules.Rule) []Finding {
	in := inspection{Tree: t, withItems: t.filesWithItems(ctx, list)}
	seen := map[string]bool{}
	for _, rule := range list {
		for _, entry := range rule.Files {
			names, err := t.files.Expand(ctx, entry)
			in.add(err, false)
			for _, name := range names {
				if !seen[name] {
					seen[name] = true
					in.file(ctx, name)
				}
			}
		}
	}
	return in.findings
}

// filesWithItems returns the files that a rule with for_each names.
func (t *Tree) filesWithItems(ctx context.Context, list []*rules.Rule) map[string]bool {
	files := map[string]bool{}
	for _, rule := range list {
		if rule.HasItems() {
			for _, file := range t.files.Find(ctx, rule.Files, nil) {
				files[file.Name] = true
			}
		}
	}
	return files
}

type inspection struct {
	*Tree
	withItems map[string]bool
	findings  []Finding
}

func (in *inspection) add(err error, warning bool) {
	if err != nil {
		in.findings = append(in.findings, Finding{Err: err, Warning: warning})
	}
}

func (in *inspection) file(ctx context.Context, name string) {
	file, err := in.files.Load(ctx, name)
	in.add(err, false)
	if err != nil {
		return
	}
	text, pipe := value.Str(file.Text), in.Renderer(ctx, in.files).Default
	if first, _, _ := strings.Cut(text, "\n"); strings.HasPrefix(first, "#!") && !strings.HasPrefix(first, "#!/") {
		pipe = first[2:]
	}
	shape := draft{text: text}
	pipe, templated := strings.CutPrefix(strings.Join(strings.Fields(pipe), ""), "jinja|")
	if templated {
		template, err := jinja.Compile(file.Name, text)
		in.add(err, false)
		if err != nil {
			return
		}
		eventText := []string{"data", "tag"}
		if in.withItems[name] {
			eventText = append(eventText, "item")
		}
		outline := jinja.OutlineOf(text, eventText...)
		shape = draftOf(outline.Main)
		in.references(ctx, file, outline.Imports, template.Uses())
	}
	if pipe != "yaml" {
		return
	}
	data, err := yaml.Parse(file.Name, shape.text)
	if err == nil || !shape.open {
		in.add(err, false)
		in.ids(ctx, file, data, shape.open)
		return
	}
	for _, piece := range shape.pieces() { // branches that exclude each other may repeat an id
		data, err := yaml.Parse(file.Name, piece)
		in.ids(ctx, file, data, true)
		if err != nil {
			_, line := source.Place(err)
			in.add(source.Errorf(file.Name, line, "this part is not YAML until it is rendered, and was not checked; try it with natron rules test"), true)
		}
	}
}

// references checks the files that a template imports and the functions that it calls.
func (in *inspection) references(ctx context.Context, file render.File, imports []jinja.Import, uses []jinja.Use) {
	for _, ref := range imports {
		if strings.HasPrefix(ref.Name, ".") {
			ref.Name = path.Join(path.Dir(file.Name), ref.Name)
		}
		name, env, _ := fileserver.ParseURL(ref.Name, file.Env)
		if _, err := in.files.Source.Read(ctx, env, path.Clean(name)); err != nil {
			in.add(&source.Error{File: file.Name, Line: ref.Line, Err: err}, false)
		}
	}
	for _, ref := range uses {
		if ref.Kind != jinja.UsesFunction || ref.Args == nil {
			continue
		}
		if _, err := in.Functions.Binder(wire.Local, ref.Name); err != nil && !in.custom(ctx, file.Env, wire.Local, ref.Name) {
			in.add(&source.Error{File: file.Name, Line: ref.Line, Err: err}, false)
		}
	}
}

// custom reports whether the tree has a module of its own that a function may be in.
func (in *inspection) custom(ctx context.Context, env string, kind wire.Kind, function string) bool {
	folder := map[wire.Kind]string{wire.Local: "_modules/", wire.Runner: "_runners/", wire.Wheel: "_wheel/"}[kind]
	module, _, _ := strings.Cut(function, ".")
	return slices.ContainsFunc([]string{env, "base"}, func(env string) bool {
		_, err := in.files.Source.Read(ctx, env, folder+module+".py")
		return err == nil
	})
}

// ids checks the calls of an outline. If that is open, the template may give it another shape.
func (in *inspection) ids(ctx context.Context, file render.File, data any, open bool) {
	for _, a := range in.actions(data, sls.Origin{File: file.Name, Env: file.Env}) {
		for _, warning := range a.Warnings {
			in.add(warning, true)
		}
		malformed := a.Err != nil
		if !malformed {
			in.eventText(a)
			bind, err := in.Functions.Binder(a.Spec.Kind, a.Spec.Call.Fun)
			if err == nil {
				err = bind(a.Spec.Call.Arguments())
			}
			if err != nil && !in.custom(ctx, file.Env, a.Spec.Kind, a.Spec.Call.Fun) {
				a.fail(err)
			}
			in.orchestration(ctx, a)
		}
		switch bad := new(fn.ArgError); {
		case a.Err == nil:
		case errors.Is(a.Err, fn.ErrUnquoted), errors.Is(a.Err, value.ErrEventNamed):
			in.warnOfEventText(a.Err)
		case errors.As(a.Err, &bad) && value.Marks(bad.Value) != 0, !malformed && callHasStandIn(a.Spec.Call), malformed && idHasStandIn(data, a.ID):
			// What is wrong is the stand-in for an expression.
		default:
			in.add(a.Err, open && malformed && a.Call == 0)
		}
	}
}

func (in *inspection) warnOfEventText(err error) {
	in.findings = append(in.findings, Finding{Err: err, Warning: true, EventText: true})
}

// eventText warns of a target that is refused whatever the event says, and of inline pillar whose keys the event names.
func (in *inspection) eventText(a Action) {
	if err := target.CheckEventText(withPlainID(a.Spec.Target.V), a.Spec.TargetType); err != nil {
		in.warnOfEventText(a.Origin.Errorf("%w", err))
	}
	named := a.Spec.Call.Kwargs.Get("pillar")
	if inline, ok := named.(*value.Dict); ok {
		named = value.Tuple(inline.Keys())
	}
	if strings.HasPrefix(a.Spec.Call.Fun, "state.") && value.Marks(named)&value.Event != 0 {
		in.warnOfEventText(a.Origin.Errorf("the event names keys of the inline pillar, which fails if the compiled pillar has one of them; " +
			"put its data under a key of its own, as in pillar: {event: {{ data | json }}}"))
	}
}
