//go:build integration && linux

package chaos

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/ledger/store"
)

// pastLease is longer than any master believes in a leader that it does not hear.
const pastLease = 11 * time.Second

// kind is one way in which things go wrong. Its function does the harm, lets it last, and undoes it.
type kind struct {
	name string
	// weight is its share of a long run.
	weight int
	// clustered kinds make no sense for a lone master.
	clustered bool
	strike    func(*fault) error
}

const (
	killedMinion = "kill a minion"
	frozenLeader = "freeze the leader"
	// These two add little to the other kinds, and are left to long runs.
	restartedLeader = "kill the leader and start it at once"
	killedFollower  = "kill a follower"
)

var masterKinds = []kind{
	{"kill the leader", 5, true, func(f *fault) error { return f.down(f.succession, f.leader) }},
	{restartedLeader, 2, false, (*fault).restartLeader},
	{killedFollower, 2, true, func(f *fault) error { return f.down(f.briefly, f.follower()) }},
	{"kill all masters", 1, false, func(f *fault) error { return f.down(f.briefly, f.masters...) }},
	{frozenLeader, 2, false, (*fault).freezeLeader},
	{"cut off the leader with some minions", 3, true, func(f *fault) error {
		side := append([]*host{f.leader}, f.someMinions()...)
		rest := without(f.hosts(), side...)
		return f.cut(f.succession, deafness{side, rest}, deafness{rest, side})
	}},
	{"cut the leader's links one way", 2, true, func(f *fault) error {
		sides := [][]*host{{f.leader}, without(f.masters, f.leader)}
		deaf := f.IntN(2)
		return f.cut(f.succession, deafness{sides[deaf], sides[1-deaf]})
	}},
	{"cut the link from the leader to a follower", 2, true, func(f *fault) error {
		a, b := []*host{f.follower()}, []*host{f.leader}
		return f.cut(f.awhile, deafness{a, b}, deafness{b, a})
	}},
	{"fill a master's disk", 2, false, func(f *fault) error {
		victim := f.leader
		if len(f.masters) > 1 && f.IntN(3) == 0 {
			victim = f.follower()
		}
		defer f.revived(victim)
		return errors.Join(f.hit(victim), victim.fill(f.between(3*time.Second, 8*time.Second)))
	}},
	{"wipe a follower", 1, true, func(f *fault) error { return f.wipe(f.follower()) }},
	{"wipe a follower during another fault", 1, true, (*fault).wipeDuringFault},
	{"flip bits in a follower's checkpoint", 1, true, func(f *fault) error { return f.flipBits(store.CheckpointFile) }},
	{"flip bits in a follower's log", 1, true, func(f *fault) error { return f.flipBits("*.blk") }},
	{"step a master's clock", 2, false, (*fault).stepMaster},
	{"step the leader's clock and kill it", 1, true, (*fault).stepAndKillLeader},
	{"send hostile values", 3, false, (*fault).sendHostile},
}

var minionKinds = []kind{
	{killedMinion, 3, false, func(f *fault) error { return f.down(f.briefly, f.minion) }},
	{"freeze a minion", 1, false, func(f *fault) error { return f.freeze(f.awhile, f.minion) }},
	{"cut a minion from the masters", 2, false, func(f *fault) error {
		minion := []*host{f.minion}
		return f.cut(f.awhile, deafness{minion, f.masters}, deafness{f.masters, minion})
	}},
	{"step a minion's clock", 1, false, (*fault).stepMinion},
}

// deal returns a source of kinds, which gives each main one once and then draws by weight.
func deal(random *rand.Rand, kinds []kind) (next func() kind, count int) {
	kinds = slices.Clone(kinds)
	random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
	var deck []kind
	for _, k := range kinds {
		deck = append(deck, slices.Repeat([]kind{k}, k.weight)...)
	}
	kinds = slices.DeleteFunc(kinds, func(k kind) bool { return k.name == restartedLeader || k.name == killedFollower })
	return func() (k kind) {
		if len(kinds) == 0 {
			return deck[random.IntN(len(deck))]
		}
		k, kinds = kinds[0], kinds[1:]
		return k
	}, len(kinds)
}

// fault is one use of a kind.
type fault struct {
	kind
	*load
	*rand.Rand
	number int
	// leader led when the fault began, and minion is the one that a minion's fault hits.
	leader, minion *host
	began          time.Time
	// seq is the last one before the fault, and outages holds the place in the history of each that the fault has caused.
	seq     uint64
	outages map[*host]int
	logf    func(format string, args ...any)
}

// span is a fault as it happened.
type span struct {
	name string
	from time.Time
}

func (f *fault) run() error {
	f.leader, _ = f.site.leader()
	f.began = time.Now()
	_, f.seq = f.commits()
	f.mu.Lock()
	f.faults = append(f.faults, span{f.name, f.began})
	f.mu.Unlock()
	if err := f.strike(f); err != nil {
		return fmt.Errorf("fault %d (%s): %w", f.number, f.name, err)
	}
	return nil
}

func (f *fault) announce(victims ...*host) {
	var names []string
	for _, h := range victims {
		names = append(names, h.name)
		h.note(fmt.Sprintf("fault %d: %s", f.number, f.name))
	}
	f.logf("fault %d: %s %v", f.number, f.name, names)
}

func (f *fault) follower() *host { return without(f.masters, f.leader)[f.IntN(len(f.masters)-1)] }

func (f *fault) someMinions() (some []*host) {
	for _, i := range f.Perm(len(f.minions))[:len(f.minions)/2] {
		some = append(some, f.minions[i])
	}
	return some
}

func (f *fault) between(least, most time.Duration) time.Duration {
	return least + time.Duration(f.Int64N(int64(most-least)))
}

// briefly, awhile and succession are how long a fault lasts.
func (f *fault) briefly() error {
	time.Sleep(f.between(0, 2*time.Second))
	return nil
}

func (f *fault) awhile() error {
	time.Sleep(f.between(2*time.Second, 9*time.Second))
	return nil
}

func (f *fault) succession() error {
	return eventually(maxWait, func() error {
		if leader, since := f.site.leader(); leader == f.leader || since.Before(f.began) {
			return errors.New("no other master has taken over")
		}
		return nil
	})
}

// revived notes that a majority is back, if the victims were one.
func (f *fault) revived(victims ...*host) {
	if 2*len(without(f.masters, victims...)) < len(f.masters) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.revivals = append(f.revivals, time.Now())
	}
}

func (f *fault) down(meanwhile func() error, victims ...*host) (err error) {
	err = f.hit(victims...)
	killed := make(chan error)
	for _, h := range victims {
		go func() { killed <- h.kill() }()
	}
	for range victims {
		err = errors.Join(err, <-killed)
	}
	err = errors.Join(err, meanwhile())
	f.revived(victims...)
	for _, h := range victims {
		err = errors.Join(err, h.start())
	}
	return err
}

// restartLeader sometimes goes on to kill the next leader too, while that is taking over.
func (f *fault) restartLeader() error {
	if err := f.down(f.briefly, f.leader); err != nil || f.IntN(3) > 0 {
		return err
	}
	var next *host
	err := eventually(maxWait, func() error {
		var since time.Time
		if next, since = f.site.leader(); since.Before(f.began) {
			return errors.New("no master has taken over")
		}
		return nil
	})
	if err != nil {
		return err
	}
	return f.down(f.briefly, next)
}

func (f *fault) wipe(victim *host) error {
	return f.down(func() error { return errors.Join(os.RemoveAll(filepath.Join(victim.disk(), "var")), join(victim)) }, victim)
}

// wipeDuringFault has a member come back empty while another, which keeps its disk, is away. Of three, the one that is
// left may then be the only one in reach that has a log, and may lack its end.
func (f *fault) wipeDuringFault() error {
	victim := f.follower()
	other, side, rest := without(f.masters, f.leader, victim)[0], []*host{f.leader}, without(f.masters, f.leader)
	meanwhile := func() error {
		defer f.revived(victim, other)
		return errors.Join(f.wipe(victim), f.awhile())
	}
	switch f.IntN(4) {
	case 0:
		return f.down(meanwhile, f.leader)
	case 1:
		return f.freeze(meanwhile, f.leader)
	case 2:
		return f.cut(meanwhile, deafness{side, rest}, deafness{rest, side})
	}
	if len(f.masters) == 3 {
		f.touch(f.minions...) // the leader loses its majority
	}
	return f.down(meanwhile, other)
}

func (f *fault) freeze(meanwhile func() error, victim *host) error {
	defer victim.note("thawed")
	return errors.Join(f.hit(victim), victim.frozen(meanwhile))
}

func (f *fault) freezeLeader() error {
	return f.freeze(func() error {
		if time.Sleep(pastLease); len(f.masters) == 1 {
			return nil
		}
		return f.succession()
	}, f.leader)
}

// deafness is hosts that get no packet from some others.
type deafness struct{ of, to []*host }

func (f *fault) cut(meanwhile func() error, cuts ...deafness) (err error) {
	err = f.hit(cuts[0].of...)
	table := fmt.Sprint("fault", f.number)
	for _, c := range cuts {
		for _, h := range c.of {
			err = errors.Join(err, h.ignore(table, c.to))
		}
	}
	err = errors.Join(err, meanwhile())
	for _, c := range cuts {
		for _, h := range c.of {
			err = errors.Join(err, execute(h.command("nft", "delete", "table", "ip", table), ""))
			h.note("links mended")
		}
	}
	return err
}
