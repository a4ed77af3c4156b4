package wire

import "testing"

func TestWhoMaySendWhichTag(t *testing.T) {
	callers := []Caller{Operator(), MinionCaller("web1", "key"), TokenCaller("hash"), WebhookCaller("", true), SourceCaller("web1")}
	for tag, want := range map[string][5]bool{
		"app/deployed":            {true, true, true, true},
		"salt/netapi/hook/deploy": {true, false, true, true},
		"salt/minion/web1/start":  {true, true, false, false},
		"salt/beacon/web2/load":   {true, false, false, false},
		"salt/minion":             {true, false, false, false},
		"salt/job/1/ret/web1":     {true, false, false, false},
		"natron/restored":         {true, false, false, false},
		"natron/source/web1/a":    {true, false, false, false, true},
		"natron/source/web1":      {true},
		"natron/source/web12/a":   {true},
		"web1/a":                  {true, true, true, true},
		"":                        {},
	} {
		for i, caller := range callers {
			if err := caller.CheckEvent(tag, nil); (err == nil) != want[i] {
				t.Errorf("%+v sends %q: got %v", caller, tag, err)
			}
		}
	}
}

func TestACallerWithoutANameMayDoNothing(t *testing.T) {
	for _, caller := range []Caller{{}, MinionCaller("", "key"), TokenCaller(""), SourceCaller(""), SourceCaller("a/b")} {
		if caller.IsOperator() || caller.IsMinion() || caller.CheckEvent("app/deployed", nil) == nil {
			t.Errorf("%+v is trusted", caller)
		}
	}
}
