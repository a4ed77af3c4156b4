package config

import (
	_ "embed"
	"os/user"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/glob"
	"github.com/natronhq/natron/internal/source"
	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/yaml"
)

//go:embed options.txt
var optionsFile string

// Standing is what Natron does about one of Salt's options.
type Standing string

// The standings, as options.txt heads its sections.
const (
	Honoured Standing = "honoured"
	// Ignored options tune Salt's internals or its syndic.
	Ignored Standing = "ignored"
	// Lacking options change what Salt does, and are refused unless they are set to what Natron does anyway.
	Lacking Standing = "lacking"
)

// Options returns the options of a standing. A name may be a glob, and a lacking one may go on with "=" and the value
// that is accepted, which is otherwise anything empty or false.
func Options(standing Standing) []string {
	_, section, _ := strings.Cut(optionsFile, "["+string(standing)+"]")
	section, _, _ = strings.Cut(section, "\n[")
	return strings.Fields(section)
}

func find(options []string, name string) (accepted string, found bool) {
	for _, option := range options {
		if pattern, accepted, _ := strings.Cut(option, "="); glob.Match(pattern, name) {
			return accepted, true
		}
	}
	return "", false
}

// review refuses options that Natron lacks, and warns of those that have no effect or look misspelt. Any other name
// is the site's own, for config.get.
func (f *Files) review() error {
	honoured, ignored, lacking := Options(Honoured), Options(Ignored), Options(Lacking)
	for key, v := range f.Opts.All() {
		name := value.Str(key)
		if slices.Contains(honoured, name) {
			continue
		}
		if accepted, found := find(lacking, name); found {
			if accepted == "" && value.Truth(v) || accepted != "" && v != nil && !value.Equal(v, yaml.Argument(accepted)) {
				return f.Errorf(name, "Natron lacks the option %q; remove it if you can do without", name)
			}
		} else if _, found := find(ignored, name); found {
			f.warnf("%v", f.Errorf(name, "%s has no effect in Natron", name))
		} else if nearest := source.Suggest(name, slices.Concat(honoured, lacking)); nearest != "" && len(name) > 4 {
			f.warnf("%v", f.Errorf(name, "%s is not an option%s", name, nearest))
		}
	}
	return nil
}

// CheckUser refuses to run a daemon as anyone but the user that the configuration names.
func (c *Common) CheckUser() error {
	if c.User == "" {
		return nil
	}
	current, err := user.Current()
	if err == nil && current.Username != c.User {
		err = c.Errorf("user", "user is %s, and this process is %s's; Natron does not change its user, so start it as %[1]s", c.User, current.Username)
	}
	return err
}
