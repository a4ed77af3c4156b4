package requests

import (
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

func TestOfAbandonedRequestsOnlyAJobsReturnIsStored(t *testing.T) {
	m := newMaster(t, "")
	c := m.client("web", sessionVersion, record.Accepted)
	abandon := func(envelope *value.Dict) {
		if _, err := m.Handle(t.Context(), Message{Envelope: envelope, Abandoned: true}); wire.CutShort(err) {
			t.Errorf("the door would try again after %v", err)
		}
	}
	jid := m.startJob("web")
	abandon(c.envelope("_return", "jid", "req", "fun", "test.ping", "return", "of salt-call"))
	abandon(c.envelope("_return", "jid", jid, "return", "late"))
	abandon(c.envelope("_return", "jid", jid, "return", "late"))
	m.want(m.returns(), "[['web', 'late', 0]]")
	abandon(c.envelope("_minion_event", "tag", "app", "data", "sent again by the minion"))
	m.want(m.events(), "{}")
}
