package check

import (
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

// settings checks the options among the keys of grains or of pillar. A job that reads a malformed one fails.
func (c *checker) settings(at Place, keys []*node) {
	for _, p := range runtime.SettingParams() {
		for _, setting := range named(keys, p.Name) {
			if v, _ := setting.data(); value.Truth(v) {
				c.fault(Error, at.at(setting.line), Subject{"option", p.Name}, valueError(p, setting))
			}
		}
	}
}
