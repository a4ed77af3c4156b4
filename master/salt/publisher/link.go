package publisher

import (
	"cmp"
	"errors"
	"maps"

	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/wire"
)

// Link is how the services reach minions.
type Link interface {
	jobs.Link
	Disconnect(minion wire.Caller) error
	Addresses() (map[wire.Caller]string, error)
}

// Beside returns a link that reaches Salt's minions through the publisher, and all others through another link.
func (p *Publisher) Beside(other Link) Link { return bothKinds{p, other} }

type bothKinds struct {
	salt  *Publisher
	other Link
}

func (l bothKinds) Connected(minion wire.Minion) bool {
	if wire.IsSaltKey(minion.Key) {
		return l.salt.Connected(minion)
	}
	return l.other.Connected(minion)
}

func (l bothKinds) Push(minions []wire.Minion, backlog *wire.Backlog) (err error) {
	var others []wire.Minion
	for _, minion := range minions {
		if wire.IsSaltKey(minion.Key) {
			err = cmp.Or(err, l.salt.Push(minion, backlog))
		} else {
			others = append(others, minion)
		}
	}
	if others == nil {
		return err
	}
	return errors.Join(err, l.other.Push(others, backlog))
}

func (l bothKinds) Disconnect(minion wire.Caller) error {
	if wire.IsSaltKey(minion.Key()) {
		return l.salt.Disconnect(minion)
	}
	return l.other.Disconnect(minion)
}

func (l bothKinds) Addresses() (map[wire.Caller]string, error) {
	addresses := l.salt.Addresses()
	others, err := l.other.Addresses()
	maps.Copy(addresses, others)
	return addresses, err
}
