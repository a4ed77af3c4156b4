package check

import (
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/target"
)

// pillarTop warns of the targets of a pillar top file that a minion can make itself match.
func (c *checker) pillarTop(at Place, root *node, opts *value.Dict) {
	for _, rule := range inside(except(root.all(entry), "include")) {
		if parsed, err := target.Parse(rule.key, matchOf(rule), opts.Dict("nodegroups")); err == nil && parsed.ReadsGrains {
			c.add(Warning, at.at(rule.line), Subject{Kind: "target"},
				"this matches on grains, which a minion sets itself, so any minion can have this pillar; match secrets on ids")
		}
	}
}

// matchOf returns the type of a top file's target.
func matchOf(rule *node) string {
	kind := "compound"
	for _, match := range named(rule.entries(), "match") {
		kind = match.text()
	}
	return kind
}
