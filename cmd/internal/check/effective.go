package check

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/natronhq/natron/cmd/internal/catalog"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
)

// Setting is an option as a daemon sees it.
type Setting struct {
	Name string
	// Value has its secrets masked, and Raw is the spelling of a number where that matters.
	Value any
	Raw   string
	// From is where it is set. It is empty for a default, and has several places where drop-ins merge.
	From []Place
	// Remark says why the option is refused or has no effect, or is empty.
	Remark string
}

// declaredOptions returns the options of a role that have a declaration.
func declaredOptions(role string) (params []fn.Param) {
	minions := []string{"Master and minion", "Minion", "States", "Also from grains and pillar", "File server", "Pillar", "Python", "Beacons, schedules and Thorium", "Mine"}
	for _, group := range catalog.Options() {
		if role == "master" && group.Title != "Minion" || role == "minion" && slices.Contains(minions, group.Title) {
			params = append(params, group.Params...)
		}
	}
	return params
}

// Effective returns the configuration of a master or a minion, defaults included, in the order of the names.
func Effective(dir, role string) ([]Setting, error) {
	files, err := config.Load(dir, role)
	if err != nil {
		return nil, err
	}
	settled, faults := files.Settle(role)
	if settled == nil {
		return nil, cmp.Or(faults[""], fmt.Errorf("the configuration in %s cannot be used", files.Dir))
	}
	opts := value.NewDict()
	for _, p := range declaredOptions(role) {
		opts.Set(p.Name, nil)
		if p.Default != "" {
			opts.Set(p.Name, yaml.Argument(p.Default))
		} else if p.Type.Kind() == reflect.Bool {
			opts.Set(p.Name, false)
		}
	}
	opts.Update(settled.Opts)
	opts.Update(files.Opts)
	opts.Delete("__role")
	if e, ok := opts.Entry("sinks"); ok && role == "master" {
		e.Value = maskSinks(e.Value)
		opts.Put(e)
	}
	byName := map[string]Setting{}
	for _, e := range masked(opts, false).(*value.Dict).Entries() {
		s := Setting{Name: value.Str(e.Key), Value: e.Value, Raw: e.Raw}
		for _, layer := range files.LayersWith(s.Name) {
			written, _ := layer.Opts.Entry(s.Name)
			s.From = append(s.From, Place{layer.Path, written.Line})
		}
		if err := faults[s.Name]; err != nil {
			_, s.Remark = refusal(files, s.Name, err)
		} else if s.From != nil {
			s.Remark, _ = config.Remark(files.Opts, s.Name)
		}
		if s.Name == "id" && s.From == nil && role == "minion" {
			if saved := files.Dir + "/minion_id"; config.Version(saved) != "" {
				s.From = []Place{{saved, 1}}
			}
		}
		byName[s.Name] = s
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b Setting) int { return cmp.Compare(a.Name, b.Name) }), nil
}
