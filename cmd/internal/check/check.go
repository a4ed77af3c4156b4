// Package check reads a Salt site, and lists what Natron would refuse or ignore there. It writes nothing, and runs no
// template, function, module or git. The Python of the option salt_modules is asked where its Salt is.
package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/runners/cloud"
)

// Level says what a finding means for a move.
type Level string

// The levels.
const (
	// Error is what Natron lacks, or refuses for another reason.
	Error Level = "error"
	// Ignored is accepted, and has no effect.
	Ignored Level = "ignored"
	// Warning works as in Salt, and is unsafe.
	Warning Level = "warning"
	// Unjudged cannot be decided without running something.
	Unjudged Level = "unjudged"
)

// Place is a line of a file. The line is 0 for a whole file or folder.
type Place struct {
	File string
	Line int
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

func (p Place) at(line int) Place { return Place{p.File, cmp.Or(line, p.Line)} }

// Subject is what a finding is about, such as the state "pkg.purged". The name may be empty.
type Subject struct{ Kind, Name string }

// Finding is one thing at one place.
type Finding struct {
	Level Level
	Place
	Subject
	Message string
	// OnMinions is set if it does not matter with Salt's own minions.
	OnMinions bool
	// InSalt is set if a module of Salt's supplies it. Without an installation to read, that is a guess.
	InSalt bool
}

// Request says what to read.
type Request struct {
	// ConfigDir is the folder of the configuration, or "" to read none.
	ConfigDir string
	// FileRoots and PillarRoots are read beside those that it names.
	FileRoots, PillarRoots []string
	// SaltMinions leaves out the findings about what minions do.
	SaltMinions bool
	// SaltModules is a Python that counts as the option salt_modules of the master and of the minions.
	SaltModules string
}

// checker is one check.
type checker struct {
	findings []Finding
	known    map[Finding]bool
	// read has each file that was looked at.
	read map[string]bool
	// custom holds the site's own modules by kind.
	custom map[string][]customModule
	// templates has the paths in the tree that are known to be rendered as Jinja.
	templates map[string]bool
	// orchestrations has each file with a step in it.
	orchestrations map[string]bool
	// stepKeysAt has each place where a state has one of the stepKeys.
	stepKeysAt map[Place]bool
	// hasGit is set if a part of the state tree cannot be seen.
	hasGit bool
	salt   salt
	// clouds is the cloud configuration, or nil.
	clouds *cloud.Config
	sides
}

// Run makes a check. It fails only if there is nothing to read, or if the request names a Python that has no Salt.
func Run(ctx context.Context, request Request) (*Report, error) {
	c := &checker{known: map[Finding]bool{}, read: map[string]bool{}, custom: map[string][]customModule{}, templates: map[string]bool{}}
	c.sides, c.orchestrations, c.stepKeysAt = newSides(), map[string]bool{}, map[Place]bool{}
	var daemons []*daemon
	var trees []*tree
	if request.ConfigDir != "" {
		for _, role := range []string{"master", "minion"} {
			if d := c.loadDaemon(request.ConfigDir, role); d != nil {
				daemons = append(daemons, d)
				trees = append(trees, c.treesOf(d)...)
			}
		}
	}
	for kind, dirs := range [][]string{stateTree: request.FileRoots, pillarTree: request.PillarRoots} {
		given, err := givenTree(treeKind(kind), dirs, daemons)
		if err != nil {
			return nil, err
		}
		trees = append(trees, given)
	}
	if err := c.findSalt(ctx, request.SaltModules, daemons); err != nil {
		return nil, err
	}
	for _, t := range trees {
		c.list(t)
	}
	modules := c.findModules(trees, daemons)
	for _, m := range modules {
		c.python(m.path, m.kind, m.text)
	}
	for _, d := range daemons {
		c.options(ctx, d, trees)
		c.saltMinions(d, request.SaltMinions)
	}
	if request.ConfigDir != "" {
		c.cloud(request.ConfigDir)
		c.roster(request.ConfigDir, daemons)
		if len(c.read) == 0 {
			return nil, fmt.Errorf("%s has no configuration of a master, a minion, the cloud or SSH; name its folder with -c", request.ConfigDir)
		}
	}
	if err := c.checkFiles(ctx, trees); err != nil {
		return nil, err
	}
	c.settleSides(trees, modules)
	c.settleStepKeys()
	return c.report(request.SaltMinions), nil
}

func (c *checker) report(saltMinions bool) *Report {
	slices.SortStableFunc(c.findings, func(a, b Finding) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	r := &Report{Files: len(c.read), orchestrations: c.orchestrations}
	if c.salt.installed != nil {
		r.Salt = c.salt.installed.Version
	}
	for _, f := range c.findings {
		switch {
		case saltMinions && f.OnMinions:
		case c.salt.supplies(f):
			r.Supplied = append(r.Supplied, f)
		default:
			r.Findings = append(r.Findings, f)
		}
	}
	return r
}

// add notes a finding, unless the same was said of that place.
func (c *checker) add(level Level, at Place, about Subject, format string, args ...any) {
	shown := strings.NewReplacer(hole, "{{ ... }}", "\n", " ")
	f := Finding{Level: level, Place: at, Message: maskURLs(shown.Replace(fmt.Sprintf(format, args...)))}
	if !c.known[f] {
		c.known[f] = true
		f.Subject = Subject{about.Kind, shown.Replace(about.Name)}
		f.OnMinions = c.inMinionCall
		c.findings = append(c.findings, f)
	}
}

// lacks notes something that Natron does not have.
func (c *checker) lacks(at Place, kind, name, advice string) {
	c.add(Error, at, Subject{kind, name}, "Natron lacks the %s %s%s", kind, name, advice)
}

// fault notes an error, or each of several, at the place that it names or else at the given one.
func (c *checker) fault(level Level, at Place, about Subject, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			c.fault(level, at, about, err)
		}
	} else if err != nil {
		at, message := placed(err, at)
		c.add(level, at, about, "%s", message)
	}
}

// placed takes an error apart into its place, if it names one, and the rest.
func placed(err error, otherwise Place) (Place, string) {
	file, line := source.Place(err)
	if file == "" {
		return otherwise, err.Error()
	}
	at := Place{file, line}
	return at, strings.Replace(err.Error(), at.String()+": ", "", 1)
}

// optionPlace returns where an option was last set.
func optionPlace(files *config.Files, option string) Place {
	e, _ := files.Opts.Entry(option)
	return Place{cmp.Or(files.Origins[option], files.Dir), e.Line}
}
