package requests

import (
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
)

func TestMasterTopsThatFailAreNoEmptyTop(t *testing.T) {
	plain := newMaster(t, "")
	plain.want(plain.client("web", sessionVersion, record.Accepted).ask("_master_tops"), "{}")

	m := newMaster(t, "master_tops: {unsynced: True}", "salt/_tops/unsynced.py", "")
	answer := m.client("web", sessionVersion, record.Accepted).ask("_master_tops", "opts", value.NewDict())
	m.want(answer, `"master_tops fails; the master's log has the cause"`)
}
