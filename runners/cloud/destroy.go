package cloud

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// NotFound is the key under which Destroy lists the names that no machine has.
const NotFound = "Not Found"

// Destroy removes machines and their keys, side by side, and returns the results by provider. With test it only says
// which there are. An order with a profile means a machine of that profile's provider.
func (s *Service) Destroy(ctx context.Context, caller Caller, cfg *Config, orders []Order, test bool) (results *value.Dict, failed bool) {
	found := make([]*record.Machine, len(orders))
	errs := sideBySide(len(orders), func(i int) (err error) {
		if found[i], err = s.locate(ctx, caller, cfg, orders[i]); err != nil {
			return fmt.Errorf("%w, so none was destroyed", err)
		} else if found[i] != nil && !test {
			found[i], err = s.destroy(ctx, caller, found[i])
		}
		return err
	})
	results = value.NewDict()
	var missing []string
	for i, m := range found {
		switch {
		case errs[i] != nil:
			value.Merge(results, value.NewDict("Error", value.NewDict(orders[i].Name, errs[i].Error())), false)
			failed = true
		case m == nil:
			missing = append(missing, orders[i].Name)
		default:
			result := value.NewDict("id", m.NodeID, "destroyed", !test)
			if m.Notes != nil {
				result.Set("notes", value.Strings(m.Notes))
			}
			alias, driverName, _ := strings.Cut(m.Provider, ":")
			(&Provider{Alias: alias, Driver: driverName}).File(results, value.NewDict(m.Name, result))
		}
	}
	if missing != nil {
		results.Set(NotFound, value.Strings(missing))
	}
	return results, failed
}

// locate returns the record of the machine that an order means, or nil. For one that this master did not create it makes
// up a record, provided that no other machine has the name.
func (s *Service) locate(ctx context.Context, caller Caller, cfg *Config, order Order) (*record.Machine, error) {
	name, providers := order.Name, cfg.Providers
	if err := wire.CheckID(name); err != nil {
		return nil, err
	}
	var own *value.Dict
	atProvider := order.Profile != "" || order.Layers != nil
	if atProvider {
		p, options, err := cfg.ownOptions(order)
		if err != nil {
			return nil, err
		}
		providers, own = []*Provider{p}, options
	}
	last, err := s.machine(name)
	switch {
	case err != nil:
		return nil, err
	case last == nil || last.Gone() && last.JID != caller.JID:
	case atProvider && last.Provider != providers[0].String():
		asker := "map"
		if order.Profile == "" {
			asker = "call"
		}
		return nil, fmt.Errorf("the machine of this name is one of %s and the %s means one of %s", last.Provider, asker, providers[0])
	default:
		return last, nil
	}
	return s.locateForeign(ctx, providers, own, name)
}

// locateForeign makes up a record for the one machine of a name that some providers have. Own may say in which region.
func (s *Service) locateForeign(ctx context.Context, providers []*Provider, own *value.Dict, name string) (found *record.Machine, _ error) {
	for _, p := range providers {
		p, err := p.resolved()
		if err != nil {
			return nil, err
		}
		p = p.at(own)
		d, err := s.open(p)
		if err != nil {
			return nil, err
		}
		nodes, err := d.Find(ctx, name, "")
		if err != nil {
			return nil, p.failed(err)
		}
		for _, node := range nodes {
			if found == nil {
				found = &record.Machine{Name: name, Provider: p.String(), NodeID: node.ID, Options: value.NewDict("deploy", false)}
				if p.Options.Has("location") {
					found.Options.Set("location", p.Options.Get("location"))
				}
			} else if found.NodeID != node.ID { // two providers may be one account
				return nil, fmt.Errorf("several machines have this name (%s of %s, %s of %s)", found.NodeID, found.Provider, node.ID, p)
			}
		}
	}
	return found, nil
}

func (s *Service) destroy(ctx context.Context, caller Caller, found *record.Machine) (*record.Machine, error) {
	err := s.Store.Do(func(tx *store.Tx) error {
		m, last := *found, tx.Machine(found.Name)
		switch recorded := found.JID != ""; {
		case ctx.Err() != nil:
			return ctx.Err()
		case last != nil && (last.JID == caller.JID || busy(last) && last.Phase == record.MachineDestroying):
			return nil
		case recorded && (last == nil || last.Gone()):
			return nil
		case recorded && last.Label == found.Label:
			m = *last
		case last != nil && !last.Gone():
			return errors.New("another machine has been given this name meanwhile, so none was destroyed")
		default:
			m.Minion, m.Public = m.Name, unclaimedKey(tx.State, m.Name)
		}
		m.Phase, m.JID, m.Cause, m.Ended, m.Error, m.Notes = record.MachineDestroying, caller.JID, caller.Effect, 0, "", nil
		tx.Append(m.Cause, &m)
		announce(tx, &m, "destroying", "destroying instance")
		s.work(tx, &m)
		return nil
	})
	if err != nil {
		return nil, err
	}
	last, err := s.await(ctx, found.Name)
	if err == nil && last != nil && last.Phase == record.MachineDestroying {
		err = errors.New(last.Error)
	}
	return last, err
}

// unclaimedKey returns the key of an id, unless a machine with a record was given it.
func unclaimedKey(state *store.State, id string) string {
	key := state.Keys.Get(id)
	if key == nil {
		return ""
	}
	for _, m := range machines(state) {
		if m.Public == key.Public {
			return ""
		}
	}
	return key.Public
}
