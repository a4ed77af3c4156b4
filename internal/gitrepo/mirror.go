// Package gitrepo keeps local copies of git repositories, and reads their trees.
//
// It uses go-git's storage and transports alone. That library's object model links OpenPGP, whose initialisation every
// command would pay for.
package gitrepo

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/google/renameio/v2/maybe"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/value"
)

const (
	fetchTime = 10 * time.Minute
	// firstWait is how long after the start a reader waits for a repository of which there is no copy yet.
	firstWait = 30 * time.Second
)

// Access says how a remote is reached. Each option is set for all remotes with a prefix, or for one without.
type Access struct {
	User         string        `arg:"user" doc:"User for HTTPS."`
	Password     string        `arg:"password" doc:"Password or token for HTTPS."`
	InsecureAuth bool          `arg:"insecure_auth" doc:"Send the password over plain HTTP too."`
	Privkey      string        `arg:"privkey" doc:"File of the private key for SSH."`
	Passphrase   string        `arg:"passphrase" doc:"Passphrase of that key."`
	SSLVerify    bool          `arg:"ssl_verify" default:"True" doc:"Check the server's certificate."`
	Interval     time.Duration `arg:"update_interval" default:"60" doc:"Time between fetches."`
	_            fn.Ignores    `arg:"pubkey,name"`
}

// ParseRemote reads an item of a list of remotes: a text, or a map from that to its options. Options that it does not
// set are taken from opts, where they have a prefix.
func ParseRemote[T any](item any, opts *value.Dict, prefix string) (text string, options T, err error) {
	chosen := value.NewDict()
	for _, p := range fn.Params[T]() {
		if e, ok := opts.Entry(prefix + p.Name); ok {
			e.Key = p.Name
			chosen.Put(e)
		}
	}
	text, ok := value.String(item)
	if d, _ := item.(*value.Dict); d.Len() == 1 {
		var own *value.Dict
		text = value.Str(d.Entries()[0].Key)
		own, ok = value.Repack(d.Entries()[0].Value)
		chosen.Update(own)
	}
	if !ok {
		return "", options, errBadRemote
	}
	if opts.Has(prefix+"refspecs") || chosen.Has("refspecs") {
		return "", options, fmt.Errorf("Natron lacks the option %srefspecs; it fetches all branches and tags", prefix)
	}
	options, err = fn.Bind[T](fn.Args{Keywords: chosen})
	return text, options, err
}

// Set holds mirrors, one for each remote.
type Set struct {
	Dir     string
	Log     *slog.Logger
	mirrors []*Mirror
}

// Mirror returns the mirror of a remote. It touches neither the disk nor the network.
func (s *Set) Mirror(address string, access Access) (*Mirror, error) {
	for _, m := range s.mirrors {
		if m.address == address && m.access == access {
			return m, nil
		}
	}
	m := &Mirror{URL: address, address: address, access: access, log: s.Log, tried: make(chan struct{}), fetching: make(chan struct{}, 1)}
	if u, err := url.Parse(address); err == nil && u.User != nil && u.Scheme != "ssh" {
		u.User = nil
		m.URL = u.String()
	}
	name := sha256.Sum256([]byte(m.URL))
	m.dir = filepath.Join(s.Dir, hex.EncodeToString(name[:16]))
	s.mirrors = append(s.mirrors, m)
	return m, m.check()
}

// Keep fetches each remote now, and then at its interval until the context ends. Without it, readers fetch.
func (s *Set) Keep(ctx context.Context) {
	for _, m := range s.mirrors {
		m.patience = time.Now().Add(firstWait)
		go func() {
			for ctx.Err() == nil {
				_, _ = m.Fetch(ctx) // Fetch logs what fails
				select {
				case <-ctx.Done():
				case <-time.After(max(m.access.Interval, time.Second)):
				}
			}
		}()
	}
}

// Mirror is a local copy of a remote's branches and tags. It is safe for concurrent use.
type Mirror struct {
	// URL is the remote's, without credentials.
	URL          string
	address, dir string
	access       Access
	log          *slog.Logger
	// patience is zero unless the mirror is kept up in the background.
	patience time.Time
	// fetching is held during a fetch, and guards the two fields after it.
	fetching  chan struct{}
	lastFetch time.Time
	problem   string
	tried     chan struct{} // closed after the first fetch
	current   atomic.Pointer[Copy]
	load      sync.Once
}

func openStorage(dir string) *filesystem.Storage {
	return filesystem.NewStorageWithOptions(osfs.New(dir), cache.NewObjectLRU(16*cache.MiByte), filesystem.Options{LargeObjectThreshold: 1 << 20})
}

func (m *Mirror) refsFile() string { return filepath.Join(m.dir, "refs.json") }

// stored returns the copy that the last good fetch left, even one of an earlier process, or nil.
func (m *Mirror) stored() *Copy {
	m.load.Do(func() {
		var refs map[string]string
		if data, err := os.ReadFile(m.refsFile()); err == nil && json.Unmarshal(data, &refs) == nil {
			m.publish(refs)
		}
	})
	return m.current.Load()
}

func (m *Mirror) publish(refs map[string]string) {
	m.current.Store(&Copy{refs: refs, dir: m.dir, storage: openStorage(m.dir), trees: map[plumbing.Hash]*Node{}})
}

// Copy returns the latest copy. It fails only if the remote has never been fetched.
func (m *Mirror) Copy(ctx context.Context) (*Copy, error) {
	if m.patience.IsZero() {
		_, _ = m.fetchOlder(ctx, m.access.Interval) // what fails is logged, and the stored copy stands in
	} else if m.stored() == nil {
		select {
		case <-m.tried:
		case <-ctx.Done():
		case <-time.After(time.Until(m.patience)):
		}
	}
	if c := m.stored(); c != nil {
		return c, nil
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return nil, fmt.Errorf("%s %w", m.URL, ErrNeverFetched)
}

// Fetch brings the copy up to date, and reports whether that changed it. After a failure the copy is as it was.
func (m *Mirror) Fetch(ctx context.Context) (changed bool, err error) { return m.fetchOlder(ctx, 0) }

func (m *Mirror) fetchOlder(ctx context.Context, age time.Duration) (changed bool, err error) {
	select {
	case m.fetching <- struct{}{}:
		defer func() { <-m.fetching }()
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
	if m.lastFetch.IsZero() {
		defer close(m.tried)
	} else if time.Since(m.lastFetch) < age {
		return false, nil
	}
	changed, err = m.update(ctx)
	if m.lastFetch = time.Now(); err == nil {
		m.problem = ""
		return changed, nil
	}
	if err.Error() != m.problem && ctx.Err() == nil {
		m.problem = err.Error()
		m.log.Error("cannot fetch a git remote", "remote", m.URL, "cause", err, "has_earlier_copy", m.stored() != nil)
	}
	return false, fmt.Errorf("cannot fetch %s: %w", m.URL, err)
}

func (m *Mirror) update(ctx context.Context) (changed bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTime)
	defer cancel()
	if err := os.MkdirAll(m.dir, 0o700); err != nil {
		return false, err
	}
	var known map[string]string
	if c := m.stored(); c != nil {
		known = c.refs
	}
	refs, err := m.download(ctx, openStorage(m.dir), known)
	if err != nil || known != nil && maps.Equal(refs, known) {
		return false, err
	}
	data, err := json.Marshal(refs)
	if err != nil {
		return false, err
	}
	if err := maybe.WriteFile(m.refsFile(), data, 0o600); err != nil {
		return false, err
	}
	m.publish(refs)
	return true, os.RemoveAll(filepath.Join(m.dir, unpackedDir))
}
