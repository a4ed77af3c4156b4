package wire

import "testing"

func TestAMinionCannotPassForAWebhook(t *testing.T) {
	const tag = "salt/netapi/hook/deploy"
	if ofMinion, ofMaster := MinionCaller("web1", "").CheckEvent(tag, nil), Operator().CheckEvent(tag, nil); ofMinion == nil || ofMaster != nil {
		t.Errorf("a minion gets %v, and the master %v", ofMinion, ofMaster)
	}
}
