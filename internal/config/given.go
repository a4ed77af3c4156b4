package config

import "github.com/natronhq/natron/internal/lang/value"

// GivenMinion returns the configuration of a minion that has no files of its own, because its options were sent to it.
// Messages name origin as their place.
func GivenMinion(dir, origin string, opts *value.Dict) (*Minion, error) {
	files := &Files{Dir: dir, Opts: opts.Clone(), Origins: map[string]string{}}
	for key := range opts.All() {
		files.Origins[value.Str(key)] = origin
	}
	return bind(files, "minion", func(m *Minion) *Common { return &m.Common })
}
