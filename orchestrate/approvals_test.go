package orchestrate_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/orchestrate"
)

func TestWhatRequiresASkippedApprovalIsSkipped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, map[string]string{"run": work("fix", "") + "ask: {natron.approval: [{onfail: [fix]}]}\n" +
			work("direct", "", "require: [ask]") + work("indirect", "", "watch: [direct]") +
			work("either", "", "require_any: [ask, fix]") + work("neither", "", "require_any: [ask, direct]") +
			work("unasked", "", "when: steps.ask.result"),
		})
		s.expect(s.await(s.begin("run")), "succeeded: succeeded skipped skipped skipped succeeded skipped succeeded")
		s.expectWork("fix, either, unasked")
	})
}

func TestApprovalsThatShareAnIDAreAnsweredSingly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, map[string]string{"run": "gate: {natron.approval: [{names: [staging, production]}, {parallel: True}]}\n"})
		jid := s.begin("run")
		answer := func(verb record.Verb, step string) error {
			return s.do(func(tx *store.Tx) error {
				return orchestrate.Steer(tx, record.Cause{}, &record.Steer{JID: jid, Verb: verb, User: "ada"}, step)
			})
		}
		if err := answer(record.Approve, "gate"); err == nil || !strings.Contains(err.Error(), "gate/staging, "+jid+" gate/production") {
			t.Errorf("the shared id gave %v", err)
		}
		if err := answer(record.Deny, "gate/production"); err != nil {
			t.Error(err)
		}
		if answer(record.Approve, "gate/production") == nil {
			t.Error("an approval was answered twice")
		}
		s.expect(s.show(jid), "waiting: waiting failed")
		if err := answer(record.Approve, "staging"); err != nil {
			t.Error(err)
		}
		s.expect(s.await(jid), "failed: succeeded failed")
	})
}

func TestAMisspeltNameOfNatronsOwnRefusesThePlan(t *testing.T) {
	for text, want := range map[string]string{
		"ask: {natron.approval: [{timeot: 1}]}":                           `has no argument 'timeot'`,
		"ask: {natron.aproval: []}":                                       "natron.aproval",
		work("a", "") + work("b", "", "when: steps.a.reslut"):             `a step has no field "reslut"`,
		work("a", "") + work("b", "x: '__slot__:expr:steps.a.ret ?? 1'"):  `a step has no field "ret"`,
		work("a", "") + work("b", "", "undoes: [a]"):                      "give the step an onfail",
		work("a", "") + work("b", "", "onfail: [a]", "undoes: [missing]"): `there is no step "missing"`,
	} {
		if _, err := planOf(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %s", text, err, want)
		}
	}
}
