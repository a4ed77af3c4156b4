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
	"github.com/natronhq/natron/internal/source"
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
	addresses []string
	// given are those of master_finger. If there are any, nothing is pinned.
	given []string
	// path is the file of pins. Each line is a fingerprint and, unless it is the only master's, the address that showed it.
	path string
	mu   sync.Mutex
}

type pin struct{ fingerprint, address string }

func newTrust(cfg *config.Minion) *trust {
	return &trust{addresses: cfg.Addresses(), given: cfg.Fingerprints(), path: filepath.Join(cfg.DataDir, bus.PinFile)}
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

// check accepts a master that is trusted at any address, and pins an unknown one at an address that is new.
func (t *trust) check(address, fingerprint string) error {
	if t.given != nil {
		if slices.ContainsFunc(t.given, func(want string) bool { return bus.Pin(want)(fingerprint) == nil }) {
			return nil
		}
		return bus.Pin(strings.Join(t.given, " or "))(fingerprint)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	pins, err := t.pins()
	if err != nil || slices.Contains(pins, pin{fingerprint, address}) {
		return err
	}
	if !slices.ContainsFunc(pins, func(p pin) bool { return p.fingerprint == fingerprint }) {
		if want := t.expected(pins, address); want != "" {
			return fmt.Errorf("%w; if the master was replaced on purpose, delete the lines with the pinned one from %s", bus.Pin(want)(fingerprint), t.path)
		}
	}
	return t.add(pin{fingerprint, address})
}

// expected returns the fingerprint that an address should have shown, or "" if it is new. While a pinned master has not
// been found at any of the configured addresses, each of them may be its new one.
func (t *trust) expected(pins []pin, address string) (fingerprint string) {
	for _, p := range pins {
		if p.address == address {
			return p.fingerprint
		}
		found := func(other pin) bool {
			return other.fingerprint == p.fingerprint && slices.Contains(t.addresses, other.address)
		}
		if !slices.ContainsFunc(pins, found) {
			fingerprint = p.fingerprint
		}
	}
	return fingerprint
}

// add appends, since the daemon and salt-call may each meet a master at the same moment.
func (t *trust) add(p pin) error {
	if err := bus.WriteOnce(t.path, nil); err != nil {
		return err
	}
	line := p.fingerprint + " " + p.address + "\n"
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
	return t.given != nil || len(pins) == 0 || pins[0].address != "" || pins[0].fingerprint == fingerprint
}
