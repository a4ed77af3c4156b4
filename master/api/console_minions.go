package api

import (
	"net/http"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// showFleet gives the pending keys only to a caller who may also read keys.
func (x *exchange) showFleet() error {
	fleet, err := ask(x, wire.ShowFleet, wire.Nothing{})
	minions, pending := value.NewList(), value.NewList()
	for _, m := range fleet.Minions {
		minions.Items = append(minions.Items, value.NewDict("id", m.ID, "connected", m.Connected, "os", m.OS, "address", m.Address, "kind", m.Kind))
	}
	if x.holdsAlso(readsKeys) {
		for _, key := range fleet.Pending {
			pending.Items = append(pending.Items, value.NewDict(
				"id", key.ID, "pub", key.Public, "fingerprint", bus.Fingerprint(key.Public), "kind", wire.KeyKind(key.Public)))
		}
	}
	return x.answer(value.NewDict("minions", minions, "pending", pending), err)
}

func (x *exchange) showGrains() error {
	grains, err := ask(x, wire.RuleGrains, x.r.PathValue("id"))
	if err == nil && grains.V == nil {
		err = refuse(http.StatusNotFound, "the master has no grains of %.300q: it is not accepted, or has not connected since", x.r.PathValue("id"))
	}
	return x.answer(grains.V, err)
}

func keyFunction(verb string) string { return "key." + verb + "_dict" }

// keyDecision returns what reads a decision on a pending key as the call of a wheel function. The call names the key
// that was shown, so it cannot take another that has come under the same id since.
func keyDecision(verb string) func(*exchange) ([]*command, error) {
	return func(x *exchange) ([]*command, error) {
		public, err := x.shownKey()
		match := value.NewDict("minions_pre", value.NewDict(x.r.PathValue("id"), public))
		return []*command{{spec: wire.Spec{Kind: wire.Wheel, Call: wire.CallOf(keyFunction(verb), fn.Call(match))}}}, err
	}
}

func (x *exchange) shownKey() (string, error) {
	body, err := x.body()
	given, _ := body.(*value.Dict)
	return given.Str("pub"), err
}

func (x *exchange) decideKey() error {
	if public, _ := x.shownKey(); public == "" { // the gate has read the body
		return refuse(http.StatusBadRequest, "pub is missing, want the public key that was listed")
	}
	started, err := x.submit(x.commands[0], false)
	if err != nil {
		return err
	}
	var verdict wire.Return
	if err = x.await(started.JID, requestTimeout, func(ret wire.Return) { verdict = ret }); err == nil && verdict.Raised {
		err = refuse(http.StatusConflict, "%s", value.Str(verdict.Value.V))
	}
	return x.answer(verdict.Value.V, err)
}
