package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/tree/schedule"
	"github.com/natronhq/natron/minion/beacons"
)

// backgroundJobs checks the mine functions, schedules and beacons among the keys of a configuration or of pillar.
func (c *checker) backgroundJobs(at Place, keys []*node, scheduled family) {
	for _, function := range inside(named(keys, "mine_functions")) {
		name := function.key
		for _, aliased := range named(function.entries(), "mine_function") {
			name = cmp.Or(aliased.text(), hole)
		}
		if function.all(output) == nil || strings.Contains(name, ".") {
			c.call(at.at(function.line), execution, name, except(function.entries(), "mine_function", "allow_tgt", "allow_tgt_type"))
		}
	}
	for _, job := range inside(named(keys, "schedule")) {
		functions := named(job.entries(), "function")
		if schedule.IsSetting(job.key) || strings.HasPrefix(job.key, "__") && !computed(job.key) || functions == nil {
			continue
		}
		c.arguments(at, "a schedule", fields[schedule.Entry]{}, job.entries(), Ignored)
		for _, function := range functions {
			c.call(at.at(function.line), scheduled, cmp.Or(function.text(), hole), inside(named(job.entries(), "kwargs")))
		}
		for _, returners := range named(job.entries(), "returner") {
			c.returners(at, returners)
		}
	}
	for _, beacon := range except(inside(named(keys, "beacons")), "enabled") {
		kind := beacon.key
		for _, module := range named(beacon.entries(), "beacon_module") {
			kind = module.text()
		}
		c.beaconKind(at.at(beacon.line), kind)
		if written, certain := beacon.data(); certain && slices.Contains(beacons.Kinds(), kind) && !c.hasCustom("beacons", kind) {
			if err := beacons.CheckBuiltIn(beacon.key, written); err != nil {
				c.add(Error, at.at(beacon.line), Subject{"beacon", kind}, "the beacon %s: %v", beacon.key, err)
			}
		}
	}
}

func (c *checker) beaconKind(at Place, kind string) {
	if computed(kind) {
		c.add(Unjudged, at, Subject{Kind: "beacon"}, "the name of the beacon is computed")
	} else if !slices.Contains(beacons.Kinds(), kind) && !c.hasCustom("beacons", kind) {
		c.lacksModule(at, "beacon", "beacons", kind)
	}
}

// returners checks a list of them, or text with commas.
func (c *checker) returners(at Place, n *node) {
	for _, word := range n.words() {
		for name := range strings.SplitSeq(word.text(), ",") {
			name = strings.TrimSpace(name)
			c.noteModule(at.File, "returners", name)
			if name != "" && !computed(name) && !c.hasCustom("returners", name) {
				c.lacksModule(at.at(word.line), "returner", "returners", name)
			}
		}
	}
}
