package store

import "github.com/natronhq/natron/internal/host/boltfile"

// LaneTable holds lanes by record.RuleKey, and the sums of the reactions that wait in them.
type LaneTable struct {
	Live[Lane]
	waiting       int
	waitingByRule map[string]int
}

func (t *LaneTable) open(name string, db *boltfile.DB, tx *boltfile.Tx) error {
	t.waiting, t.waitingByRule = 0, map[string]int{}
	err := t.Live.open(name, db, tx)
	for _, lane := range t.All() {
		t.count(lane)
	}
	return err
}

// count brings the sums up to date with a lane.
func (t *LaneTable) count(lane *Lane) {
	change := lane.Waiting - lane.counted
	lane.counted = lane.Waiting
	t.waiting += change
	t.waitingByRule[lane.Rule] += change
}

// Waiting returns the number of reactions that wait for a rule, or for any rule if that is "".
func (t *LaneTable) Waiting(rule string) int {
	if rule == "" {
		return t.waiting
	}
	return t.waitingByRule[rule]
}
