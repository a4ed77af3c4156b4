package minion

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/source"
)

// mastersOptions returns how this minion finds its masters and signs in. It makes the minion's key if there is none.
func mastersOptions(cfg *config.Minion) (bus.MastersOptions, error) {
	if err := cfg.CheckMasters(); err != nil {
		return bus.MastersOptions{}, err
	}
	key, err := bus.EnsureKey(filepath.Join(cfg.DataDir, bus.MinionKeyFile))
	options := bus.MastersOptions{
		Addresses: cfg.Addresses(), Minion: cfg.ID, Key: key, RefusedWait: cfg.AcceptanceWait,
		Failover: cfg.MasterType == "failover", Trust: newTrust(cfg).check,
	}
	shuffled := options.Addresses
	if options.Failover && cfg.Failback {
		options.Failback, shuffled = cfg.FailbackPause(), shuffled[1:]
	}
	if cfg.RandomMaster || cfg.MasterShuffle {
		rand.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	}
	return options, err
}

// dialAny connects salt-call to the first master that answers.
func dialAny(cfg *config.Minion) (*bus.Client, error) {
	options, err := mastersOptions(cfg)
	if err != nil {
		return nil, err
	}
	return bus.DialAny(options)
}

// trust judges the fingerprints that the addresses of masters show.
type trust struct {
	// given are those of master_finger. If there are any, nothing is pinned.
	given []string
	// path is the file of pins. Each line is a fingerprint and, unless it is the only master's, the address that showed it.
	path string
	mu   sync.Mutex
}

type pin struct{ fingerprint, address string }

func (p pin) line() string { return p.fingerprint + " " + p.address + "\n" }

func newTrust(cfg *config.Minion) *trust {
	return &trust{given: cfg.Fingerprints(), path: filepath.Join(cfg.DataDir, bus.PinFile)}
}

func (t *trust) pins() (pins []pin, err error) {
	data, err := os.ReadFile(t.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for line := range strings.Lines(source.Decode(data)) {
		if words := append(strings.Fields(line), ""); len(words) > 1 {
			pins = append(pins, pin{strings.ToLower(words[0]), words[1]})
		}
	}
	return pins, err
}

// check accepts a master that is trusted at any address. It pins an unknown one only if there is no pin at all.
func (t *trust) check(address, fingerprint string) error {
	if t.given != nil {
		if t.isGiven(fingerprint) {
			return nil
		}
		return bus.Pin(strings.Join(t.given, " or "))(fingerprint)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	shown := pin{fingerprint, address}
	if _, err := os.Stat(t.path); errors.Is(err, fs.ErrNotExist) {
		// The daemon and salt-call may each meet a master at the same moment, and only one of them makes the file.
		if err := bus.WriteOnce(t.path, []byte(shown.line())); err != nil {
			return err
		}
	}
	pins, err := t.pins()
	if err != nil || slices.Contains(pins, shown) {
		return err
	}
	if len(pins) > 0 && !slices.ContainsFunc(pins, func(p pin) bool { return p.fingerprint == fingerprint }) {
		return fmt.Errorf("%w; to trust several masters, list all their fingerprints in master_finger; "+
			"if the master was replaced on purpose, delete the lines with the pinned one from %s", bus.Pin(expected(pins, address))(fingerprint), t.path)
	}
	return t.add(shown)
}

// expected returns the fingerprint that an address showed before, or else the first that is pinned.
func expected(pins []pin, address string) string {
	at := slices.IndexFunc(pins, func(p pin) bool { return p.address == address })
	return pins[max(at, 0)].fingerprint
}

// add appends, since the daemon and salt-call may each meet a master at the same moment.
func (t *trust) add(p pin) error {
	line := p.line()
	if data, _ := os.ReadFile(t.path); len(data) > 0 && data[len(data)-1] != '\n' { // it has just been read
		line = "\n" + line
	}
	file, err := os.OpenFile(t.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(line)
	return errors.Join(err, file.Sync(), file.Close())
}

// wasOnly reports whether a master can be the one that the minion had when it could have only one.
func (t *trust) wasOnly(fingerprint string) bool {
	pins, _ := t.pins() // the master could not have been met without them
	if len(pins) == 0 || pins[0].address != "" || pins[0].fingerprint == fingerprint {
		return true
	}
	return t.given != nil && !t.isGiven(pins[0].fingerprint)
}

func (t *trust) isGiven(fingerprint string) bool {
	return slices.ContainsFunc(t.given, func(want string) bool { return bus.Pin(want)(fingerprint) == nil })
}
