// Package gitrepo keeps local copies of git repositories, and reads their trees.
//
// It uses go-git's storage and transports alone. That library's object model links OpenPGP, whose initialisation every
// command would pay for.
package gitrepo

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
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
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/panics"
)

// firstWait is how long after the start a reader waits for a repository of which there is no copy yet.
const firstWait = 30 * time.Second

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
	m := &Mirror{
		URL: withoutCredentials(address), address: address, access: access, log: s.Log, timeouts: defaultTimeouts(),
		tried: make(chan struct{}), fetching: make(chan struct{}, 1),
	}
	name := sha256.Sum256([]byte(m.URL))
	m.dir = filepath.Join(s.Dir, hex.EncodeToString(name[:16]))
	s.mirrors = append(s.mirrors, m)
	return m, m.check()
}

// withoutCredentials keeps the user of an SSH URL, which is no secret and may choose the repository.
func withoutCredentials(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.User == nil {
		return address
	}
	if u.Scheme != "ssh" {
		u.User = nil
	} else if _, ok := u.User.Password(); ok {
		u.User = url.User(u.User.Username())
	} else {
		return address
	}
	return u.String()
}

// Mirrors returns the mirrors. The caller does not change the list.
func (s *Set) Mirrors() []*Mirror { return s.mirrors }

// Keep fetches each remote now, and then at its interval until the context ends. Without it, readers fetch.
func (s *Set) Keep(ctx context.Context) {
	for _, m := range s.mirrors {
		m.waitUntil = time.Now().Add(firstWait)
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
	timeouts     timeouts
	// waitUntil is zero unless the mirror is kept up in the background.
	waitUntil time.Time
	// fetching is held during a fetch, and guards lastFetch and the stored copy.
	fetching  chan struct{}
	lastFetch time.Time
	// problem is why the last fetch failed, or nil.
	problem  atomic.Pointer[string]
	lastGood atomic.Pointer[time.Time]
	tried    chan struct{} // closed after the first fetch
	current  atomic.Pointer[Copy]
	load     sync.Once
}

func openStorage(dir string) *filesystem.Storage {
	return filesystem.NewStorageWithOptions(osfs.New(dir), cache.NewObjectLRU(16*cache.MiByte), filesystem.Options{LargeObjectThreshold: 1 << 20})
}

// Age returns the time since the last good fetch, even one of an earlier process, and whether there has been one.
func (m *Mirror) Age() (time.Duration, bool) {
	m.stored()
	last := m.lastGood.Load()
	if last == nil {
		return 0, false
	}
	return max(time.Since(*last), 0), true
}

// Copy returns the latest copy. It fails only if the remote has never been fetched.
func (m *Mirror) Copy(ctx context.Context) (*Copy, error) {
	if m.waitUntil.IsZero() {
		_, _ = m.fetchOlder(ctx, m.access.Interval) // what fails is logged, and the stored copy stands in
	} else if m.stored() == nil {
		select {
		case <-m.tried:
		case <-ctx.Done():
		case <-time.After(time.Until(m.waitUntil)):
		}
	}
	if c := m.stored(); c != nil {
		return c, nil
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	cause := "the first fetch is still under way"
	if problem := m.problem.Load(); problem != nil {
		cause = *problem
	}
	return nil, fmt.Errorf("the git remote %s has never been fetched: %s", m.URL, cause)
}

// Fetch brings the copy up to date, and reports whether that changed it. After a failure the copy is as it was.
func (m *Mirror) Fetch(ctx context.Context) (changed bool, err error) { return m.fetchOlder(ctx, 0) }

func (m *Mirror) lock(ctx context.Context) error {
	select {
	case m.fetching <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (m *Mirror) unlock() { <-m.fetching }

func (m *Mirror) fetchOlder(ctx context.Context, age time.Duration) (changed bool, err error) {
	if err := m.lock(ctx); err != nil {
		return false, err
	}
	defer m.unlock()
	if m.lastFetch.IsZero() {
		defer close(m.tried)
	} else if time.Since(m.lastFetch) < age {
		return false, nil
	}
	err = panics.Catch(func() (err error) {
		changed, err = m.update(ctx)
		return err
	})
	m.lastFetch = time.Now()
	if err == nil {
		m.problem.Store(nil)
		m.lastGood.Store(new(m.lastFetch))
		return changed, nil
	}
	if last := m.problem.Load(); ctx.Err() == nil && (last == nil || *last != err.Error()) {
		m.problem.Store(new(err.Error()))
		m.log.Error("cannot fetch a git remote", "remote", m.URL, "cause", err, "has_earlier_copy", m.stored() != nil)
	}
	return false, fmt.Errorf("cannot fetch %s: %w", m.URL, err)
}

func (m *Mirror) update(ctx context.Context) (changed bool, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, m.timeouts.total, fmt.Errorf("it took more than %v", m.timeouts.total))
	defer cancel()
	if err := os.MkdirAll(m.dir, 0o700); err != nil {
		return false, err
	}
	last := m.stored()
	known := cmp.Or(last, &Copy{})
	refs, err := m.download(ctx, openStorage(m.dir), known.refs)
	if err != nil {
		return false, err
	}
	if last != nil && maps.Equal(refs, last.refs) && m.touch() == nil {
		return false, nil
	}
	if err := m.store(refs, known.goneAfter(refs)); err != nil {
		return false, err
	}
	return true, os.RemoveAll(filepath.Join(m.dir, unpackedDir))
}
