package api

import (
	"errors"
	"net/http"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/views"
)

const (
	// refreshFunction has a minion gather its grains and report them.
	refreshFunction = "saltutil.refresh_grains"
	// refreshTime is how long a minion gets for that. It is less than a page waits for an answer.
	refreshTime = 12 * time.Second
)

// showFleet gives the keys that are not accepted only to a caller who may also read keys.
func (x *exchange) showFleet() error {
	fleet, err := ask(x, wire.ShowFleet, wire.Nothing{})
	minions, pending, refused := value.NewList(), value.NewList(), value.NewList()
	for _, m := range fleet.Minions {
		minions.Items = append(minions.Items, minionDocument(m))
	}
	if err == nil && x.holdsAlso(readsKeys) {
		for _, key := range fleet.Pending {
			pending.Items = append(pending.Items, value.NewDict(
				"id", key.ID, "pub", key.Public, "fingerprint", bus.Fingerprint(key.Public), "kind", wire.KeyKind(key.Public)))
		}
		var keys []views.RefusedKey
		keys, err = ask(x, views.RefusedKeysMethod, wire.Nothing{})
		for _, key := range keys {
			refused.Items = append(refused.Items, value.NewDict(
				"id", key.ID, "state", key.State, "fingerprint", bus.Fingerprint(key.Public), "kind", wire.KeyKind(key.Public)))
		}
	}
	return x.answer(value.NewDict("minions", minions, "pending", pending, "refused", refused), err)
}

func minionDocument(m wire.FleetMinion) *value.Dict {
	return value.NewDict("id", m.ID, "connected", m.Connected, "os", m.OS, "address", m.Address, "kind", m.Kind)
}

func (x *exchange) showMinion() error {
	minion, err := ask(x, views.ShowMinionMethod, x.r.PathValue("id"))
	if err != nil {
		return err
	} else if minion == nil {
		return refuse(http.StatusNotFound, "no accepted key has the id %.300q", x.r.PathValue("id"))
	}
	document := minionDocument(minion.FleetMinion)
	document.Set("version", minion.Version)
	return x.answer(document, nil)
}

func (x *exchange) showGrains() error {
	minion, err := ask(x, views.ShowMinionMethod, x.r.PathValue("id"))
	if err != nil {
		return err
	} else if minion == nil || minion.Grains.V == nil {
		return refuse(http.StatusNotFound, "the master has no grains of %.300q: it is not accepted, or has not connected since", x.r.PathValue("id"))
	}
	anywhere, within, err := x.caller.may.Minions(wire.Call{Fun: refreshFunction})
	mayRefresh := err == nil && (anywhere || within != nil) // the target is checked when the job is stored
	return x.answer(value.NewDict("grains", minion.Grains.V, "since", timeOrNull(minion.GrainsSince), "may_refresh", mayRefresh), nil)
}

func (x *exchange) grainsRefresh() ([]*command, error) {
	return []*command{{spec: wire.Spec{
		Kind: wire.Local, Call: wire.Call{Fun: refreshFunction}, TTL: refreshTime / 2,
		Target: value.Box{V: value.NewList(x.r.PathValue("id"))}, TargetType: "list",
	}}}, nil
}

// refreshGrains answers with the job's id once the minion has reported.
func (x *exchange) refreshGrains() error {
	id := x.r.PathValue("id")
	started, err := x.submit(x.commands[0], false)
	if err != nil {
		return err
	} else if started.JID == "" {
		return refuse(http.StatusNotFound, "no accepted key has the id %.300q", id)
	}
	var verdict wire.Return
	err = x.await(started.JID, refreshTime, func(ret wire.Return) { verdict = ret })
	if late := new(refusal); errors.As(err, &late) && late.status == http.StatusGatewayTimeout {
		err = refuse(http.StatusConflict, "the minion %s has not reported its grains yet; the job %s goes on", id, started.JID)
	} else if err == nil && verdict.Code != 0 {
		err = refuse(http.StatusConflict, "the minion %s has not reported its grains: %.500s", id, value.Str(value.Mask(verdict.Value.V)))
	}
	return x.answer(started.JID, err)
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
