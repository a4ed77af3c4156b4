package modules

import (
	"path"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/pyre"
	"github.com/natronhq/natron/internal/lang/value"
)

// PathPatterns is an argument of one or several globs, or regular expressions after "E@".
type PathPatterns struct {
	globs   []string
	regexps []*pyre.Regexp
}

// SetArg takes text or a list.
func (p *PathPatterns) SetArg(e value.Entry) error {
	patterns, err := fn.Convert[[]string](e.Value)
	for _, pattern := range patterns {
		if expression, ok := strings.CutPrefix(pattern, "E@"); ok {
			re, err := pyre.Compile(expression, 0)
			if err != nil {
				return err
			}
			p.regexps = append(p.regexps, re)
		} else if pattern != "" {
			p.globs = append(p.globs, pattern)
		}
	}
	return err
}

// Match reports whether any of the patterns matches a relative path.
func (p PathPatterns) Match(name string) (bool, error) {
	for _, pattern := range p.globs {
		if glob.Match(pattern, name) {
			return true, nil
		}
	}
	for _, re := range p.regexps {
		if m, err := re.Search(name); m != nil || err != nil {
			return m != nil, err
		}
	}
	return false, nil
}

// ChoosePath reports whether a path is included, as all are without patterns, and is not excluded.
func ChoosePath(name string, include, exclude PathPatterns) (bool, error) {
	if excluded, err := exclude.Match(name); excluded || err != nil {
		return false, err
	}
	if len(include.globs)+len(include.regexps) == 0 {
		return true, nil
	}
	return include.Match(name)
}

// TreePrefix returns what the paths in a folder of the state tree begin with.
func TreePrefix(dir string) string { return strings.TrimLeft(path.Clean("/"+dir)+"/", "/") }
