// Package drivertest holds the parts of the drivers' contract that need no master.
package drivertest

import (
	"testing"

	"github.com/natronhq/natron/runners/cloud/driver"
)

// Power stops, starts and reboots the one running machine that has a name. Running and stopped are the provider's words
// for its states.
func Power(t *testing.T, d driver.Driver, name, running, stopped string) {
	t.Helper()
	find := func() driver.Node {
		nodes, err := d.Find(t.Context(), name, "")
		if err != nil || len(nodes) != 1 {
			t.Fatalf("found %v (%v), want one machine", nodes, err)
		}
		return nodes[0]
	}
	id := find().ID
	for _, action := range []driver.Power{driver.Start, driver.Stop, driver.Stop, driver.Start, driver.Reboot} {
		want := running
		if action == driver.Stop {
			want = stopped
		}
		if err := d.Power(t.Context(), id, action); err != nil {
			t.Fatalf("%s: %v", action, err)
		}
		if node := find(); node.ID != id || node.State != want || node.Ready != (want == running) {
			t.Fatalf("after %s the machine is %+v, want %s", action, node, want)
		}
	}
}
