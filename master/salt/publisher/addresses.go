package publisher

import (
	"encoding/json"
	"maps"
	"os"
	"time"

	"github.com/natronhq/natron/internal/host/safefile"
)

// saveInterval is how often the addresses are written, if any has changed.
const saveInterval = 250 * time.Millisecond

// origin is all that a connection to publish_port shows of its minion.
type origin struct {
	address  string
	idLength int
}

// addressBook holds where each minion was last seen. That only saves a sign-in after a restart, so it is in a file and not in
// the log. The publisher's lock guards it.
type addressBook struct {
	byID map[string]string
	// byOrigin has the time at which each id was last seen, which is zero for one from the file.
	byOrigin map[origin]map[string]time.Time
	changed  bool
}

func (b *addressBook) note(id, address string, seen time.Time) {
	if b.byID[id] != address {
		b.forget(id)
		b.byID[id], b.changed = address, true
	}
	from := origin{address, len(id)}
	if b.byOrigin[from] == nil {
		b.byOrigin[from] = map[string]time.Time{}
	}
	b.byOrigin[from][id] = seen
}

func (b *addressBook) forget(id string) {
	address, known := b.byID[id]
	if !known {
		return
	}
	from := origin{address, len(id)}
	delete(b.byID, id)
	delete(b.byOrigin[from], id)
	if len(b.byOrigin[from]) == 0 {
		delete(b.byOrigin, from)
	}
	b.changed = true
}

// KeepAddresses reads the minions' addresses from a file, and keeps that up to date. It is called before Serve.
func (p *Publisher) KeepAddresses(path string) {
	var stored map[string]string
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	if err != nil && !safefile.Missing(err) {
		p.log.Warn("the addresses of Salt's minions cannot be read, so each will sign in again", "cause", err)
	}
	for id, address := range stored {
		p.addresses.note(id, address, time.Time{})
	}
	p.addresses.changed = false
	p.tasks.Every("addresses of Salt's minions", saveInterval, func() { p.saveAddresses(path) })
}

func (p *Publisher) saveAddresses(path string) {
	p.mu.Lock()
	if !p.addresses.changed {
		p.mu.Unlock()
		return
	}
	current := maps.Clone(p.addresses.byID)
	p.addresses.changed = false
	p.mu.Unlock()
	text, _ := json.Marshal(current) // a map of strings always encodes
	if err := safefile.Write(path, text, safefile.Attrs{}); err != nil {
		p.log.Warn("the addresses of Salt's minions cannot be saved", "cause", err)
	}
}
