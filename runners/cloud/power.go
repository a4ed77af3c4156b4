package cloud

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/runners/cloud/driver"
)

// PowerBatch is a call that starts, stops or reboots machines.
type PowerBatch struct {
	Config *Config
	Action driver.Power
	Orders []Order
	// FromMap passes over the machines that are absent, and for a reboot those that are off. Named ones are errors.
	FromMap bool
	// Test only says which machines are meant.
	Test bool
}

// powerTarget is the machine that an order means. It has no provider if there is none.
type powerTarget struct {
	provider *Provider
	driver   driver.Driver
	node     driver.Node
	// skipped is set for a machine that is left as it is.
	skipped bool
}

// Power starts, stops or reboots machines, side by side, and returns the results by provider. It acts on none unless it
// can tell what every order means.
func (s *Service) Power(ctx context.Context, b PowerBatch) (results *value.Dict, failed bool) {
	targets := make([]powerTarget, len(b.Orders))
	errs := sideBySide(len(targets), func(i int) (err error) {
		targets[i], err = s.powerTarget(ctx, b, b.Orders[i])
		return err
	})
	results = value.NewDict()
	var missing []string
	for i, target := range targets {
		if errs[i] == nil && target.provider == nil {
			missing = append(missing, b.Orders[i].Name)
		}
	}
	if missing != nil {
		results.Set(NotFound, value.Strings(missing))
	}
	refused := errors.Join(errs...) != nil || missing != nil && !b.FromMap
	if refused {
		results.Set("Message", "No machine was acted on")
	} else if !b.Test {
		errs = sideBySide(len(targets), func(i int) error { return targets[i].power(ctx, b.Action) })
	}
	for i, target := range targets {
		switch name := b.Orders[i].Name; {
		case errs[i] != nil:
			value.Merge(results, value.NewDict("Error", value.NewDict(name, errs[i].Error())), false)
		case !refused && target.provider != nil:
			target.provider.File(results, value.NewDict(name, target.result(b)))
		}
	}
	return results, refused || results.Has("Error")
}

// sideBySide calls f with each number below n, and returns the errors.
func sideBySide(n int, f func(i int) error) []error {
	errs := make([]error, n)
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { errs[i] = panics.Catch(func() error { return f(i) }) })
	}
	group.Wait()
	return errs
}

// nodeOf picks a record's machine from what its provider has found. One with its label and another name is a copy.
func nodeOf(nodes []driver.Node, m *record.Machine) (node driver.Node, found bool) {
	own, _ := split(nodes, m)
	i := slices.IndexFunc(own, func(n driver.Node) bool { return n.ID == m.NodeID || m.NodeID == "" && n.Name == m.Name })
	if i < 0 {
		return node, false
	}
	return own[i], true
}

func (s *Service) powerTarget(ctx context.Context, b PowerBatch, order Order) (target powerTarget, err error) {
	m, err := s.locate(ctx, Caller{}, b.Config, order)
	if err != nil || m == nil {
		return target, err
	} else if m.JID != "" && busy(m) {
		return target, errors.New("it is being created or destroyed")
	}
	p, err := b.Config.resolvedProvider(m.Provider)
	if err == nil {
		target.driver, err = s.open(p.at(m.Options))
	}
	if err != nil {
		return target, err
	}
	nodes, err := target.driver.Find(ctx, m.Name, m.Label)
	if err != nil {
		return target, p.failed(err)
	}
	node, found := nodeOf(nodes, m)
	if !found {
		return target, nil
	}
	target.provider, target.node, target.skipped = p, node, b.Action == driver.Reboot && !node.Ready
	if target.skipped && !b.FromMap {
		return target, fmt.Errorf("it is not running, but %s", node.State)
	}
	return target, nil
}

func (t powerTarget) power(ctx context.Context, action driver.Power) error {
	if t.provider == nil || t.skipped {
		return nil
	}
	err := t.driver.Power(ctx, t.node.ID, action)
	if err == nil {
		return nil
	} else if _, unsure := errors.AsType[*driver.Unsure](err); unsure {
		err = fmt.Errorf("the %s may have been done, and is not repeated: %w", action, err)
	}
	return errors.New(value.Scrub(err.Error(), t.provider.Options))
}

func (t powerTarget) result(b PowerBatch) *value.Dict {
	result := value.NewDict("id", t.node.ID)
	switch {
	case t.skipped:
		result.Set("Message", "Not running")
	case b.Test:
		result.Update(value.NewDict("action", string(b.Action), "state", t.node.State))
	default:
		result.Update(value.NewDict("action", string(b.Action), "success", true))
	}
	return result
}
