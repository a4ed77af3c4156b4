package config

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
)

// settleMasters refuses a master_type that Natron lacks, and gives templates master_list where Salt has it.
func (m *Minion) settleMasters() error {
	if !slices.Contains([]string{"str", "failover", "disable"}, m.MasterType) {
		return m.Errorf("master_type", "Natron lacks the master_type %q; want str, failover or disable", m.MasterType)
	}
	if _, isList := value.Items(m.Opts.Get("master")); !m.Opts.Has("master_list") && (isList || m.MasterType == "failover") {
		m.Opts.Set("master_list", value.Strings(m.Masters))
	}
	return nil
}

// CheckMasters refuses to connect where the option master names no host.
func (m *Minion) CheckMasters() error {
	if len(m.Masters) == 0 || slices.Contains(m.Masters, "") {
		return m.Errorf("master", "master is %s, want a host, or host:port, or a list of them", value.Repr(m.Opts.Get("master")))
	}
	return nil
}

// MasterAt returns one of Addresses as the configuration has it.
func (m *Minion) MasterAt(address string) string {
	return m.Masters[slices.Index(m.Addresses(), address)]
}

// Fingerprints returns those of master_finger, or nil.
func (m *Minion) Fingerprints() (fingerprints []string) {
	for _, written := range m.MasterFinger {
		written = strings.TrimSpace(written)
		if written != "" {
			fingerprints = append(fingerprints, written)
		}
	}
	return fingerprints
}

// FailbackPause returns the time between tries to return to the first master.
func (m *Minion) FailbackPause() time.Duration {
	return cmp.Or(max(m.FailbackInterval, 0), max(m.AliveInterval, 0), 10*time.Second)
}
