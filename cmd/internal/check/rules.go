package check

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/reactions"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/reactor"
	"github.com/natronhq/natron/rules"
)

// rules checks the reactor's list, and the files that it names outside the trees.
func (c *checker) rules(ctx context.Context, d *daemon, trees []*tree) {
	list, err := reactor.ReadRules(d.written)
	c.fault(Error, optionPlace(d.written, "reactor"), Subject{"option", "reactor"}, err)
	outside := &tree{opts: d.written.Opts}
	for _, rule := range list {
		for _, pattern := range rule.Files {
			if name, _, inTree := fileserver.ParseURL(pattern, "base"); inTree && d.role == "master" {
				c.reads[rule.File] = append(c.reads[rule.File], name)
			}
			paths, _ := filepath.Glob(pattern) // the reactor says what is wrong with a pattern
			for _, path := range paths {
				if d.role == "master" {
					c.masterFiles[path] = true
				} else {
					c.minionFiles[path] = true
				}
				if text, ok := c.text(path); ok {
					c.sls(treeFile{outside, path, path}, text)
				}
			}
		}
		if d.role == "master" {
			c.inspect(ctx, d, rule, trees)
		}
	}
}

// inspect has the reactor look at a rule's files, for what is peculiar to reactions: their keys, and event text.
func (c *checker) inspect(ctx context.Context, d *daemon, rule *rules.Rule, trees []*tree) {
	site := &reactor.Site{
		Functions: eventTextOnly{}, Files: fileserver.Roots(d.FileRoots),
		Renderer: func(context.Context, *reactions.Files) *render.Renderer {
			return &render.Renderer{Default: d.Renderer}
		},
	}
	for _, finding := range site.Open().Inspect(ctx, []*rules.Rule{rule}) {
		ruleAt := Place{rule.File, rule.Line}
		at, message := placed(finding.Err, ruleAt)
		level, about := Error, Subject{Kind: "reaction"}
		switch {
		case at.Line == 0: // the file is not there
			_, _, inTree := fileserver.ParseURL(at.File, "base")
			at = ruleAt
			message = finding.Err.Error()
			if c.hasGit && inTree {
				level, message = Unjudged, message+"; it may be in git"
			}
		case c.hasGit && errors.Is(finding.Err, fs.ErrNotExist):
			level, message = Unjudged, message+"; it may be in git"
		case finding.EventText:
			level, about.Kind, message = Unjudged, "event text", "this fails for some events: "+message
		case errors.Is(finding.Err, reactions.ErrNoEffect):
			level = Ignored
		case finding.Warning:
			continue
		}
		for _, t := range trees {
			if i := slices.IndexFunc(t.files, func(f treeFile) bool { return f.name == at.File }); i >= 0 && t.kind == stateTree {
				at.File = t.files[i].path
				break
			}
		}
		c.add(level, at, about, "%s", message)
	}
}

// eventTextOnly are functions that refuse nothing but event text in a command line. The rest is judged elsewhere.
type eventTextOnly struct{}

func (eventTextOnly) find(kind wire.Kind, name string) signature {
	if f, ok := onMaster[string(kind)]; ok {
		return builtin()[f][name]
	}
	return builtin()[execution][name]
}

func (e eventTextOnly) Check(spec wire.Spec) error {
	if s := e.find(spec.Kind, spec.Call.Fun); s != nil {
		if err := s.Check(spec.Call.Arguments()); errors.Is(err, fn.ErrUnquoted) {
			return err
		}
	}
	return nil
}

func (e eventTextOnly) Binder(kind wire.Kind, name string) (func(fn.Args) error, error) {
	return func(args fn.Args) error { return e.Check(wire.Spec{Kind: kind, Call: wire.CallOf(name, args)}) }, nil
}

func (e eventTextOnly) Params(kind wire.Kind, name string) []fn.Param {
	if s := e.find(kind, name); s != nil {
		return s.Params()
	}
	return nil
}
