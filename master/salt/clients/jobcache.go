package clients

import (
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/lang/hashes"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/salt/pack"
)

const (
	// cacheRetention is how long a job stays in the cache after its last return.
	cacheRetention = time.Hour
	// ownMark is a file in each job's folder that Natron made. Salt's own folders are left alone.
	ownMark = ".natron"
)

// jobCache is a copy, in the layout of Salt's local_cache, of the jobs that Salt's clients start. They do not wait for a
// job that is not there, and read from it the returns that came before they listened.
type jobCache struct {
	dir, hashType string
	// running has a key for the folder of each job that has not ended.
	running sync.Map
}

func newJobCache(dir, hashType string) (*jobCache, error) {
	if _, err := hashes.New(hashType); err != nil {
		return nil, fmt.Errorf("hash_type: %w", err)
	}
	return &jobCache{dir: dir, hashType: hashType}, nil
}

func (c *jobCache) folder(jid string) string {
	h, _ := hashes.New(c.hashType) // newJobCache has checked it
	h.Write([]byte(jid))
	digest := hex.EncodeToString(h.Sum(nil))
	return filepath.Join(c.dir, digest[:2], digest[2:])
}

// cacheJob saves a job now, and each of its returns as it comes. The arguments, which may hold secrets, are left out.
func (s *Service) cacheJob(spec wire.Spec, started wire.Started) error {
	dir := s.cache.folder(started.JID)
	load := value.NewDict("jid", started.JID, "fun", spec.Call.Fun, "user", spec.User)
	if err := save(dir, ownMark, nil); err != nil {
		return err
	}
	if err := save(dir, ".minions.p", value.Strings(started.Minions)); err != nil {
		return err
	}
	if err := save(dir, ".load.p", load); err != nil {
		return err
	}
	s.cache.running.Store(dir, nil)
	s.spawn("job cache", func() {
		defer s.cache.running.Delete(dir)
		ctx := s.tasks.Context()
		err := s.client.Await(ctx, started.JID, func(ret wire.Return) error {
			if ret.Verdict == wire.Expired || ret.Verdict == wire.Lost {
				return nil
			}
			result := value.Mask(ret.ForReaders(spec.Call).Value.V)
			return save(filepath.Join(dir, ret.Minion), "return.p", value.NewDict("return", result, "retcode", ret.Code, "success", ret.Code == 0))
		})
		if err != nil && ctx.Err() == nil {
			s.log.Warn("a job's returns are missing from Salt's job cache", "jid", started.JID, "cause", err)
		}
	})
	return nil
}

// save writes a file that appears whole. It is not synced, since the log has all that it holds.
func save(dir, name string, v any) error {
	data, err := pack.Encode(withBinary(v))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	temporary := filepath.Join(dir, ".new")
	if err := os.WriteFile(temporary, data, 0o600); err != nil {
		return err
	}
	return os.Rename(temporary, filepath.Join(dir, name))
}

// removeOlder removes the jobs that have ended and have not changed since a time. What it cannot, it tries again next time.
func (c *jobCache) removeOlder(limit time.Time) {
	groups, _ := os.ReadDir(c.dir)
	for _, group := range groups {
		jobs, _ := os.ReadDir(filepath.Join(c.dir, group.Name()))
		for _, job := range jobs {
			dir := filepath.Join(c.dir, group.Name(), job.Name())
			_, running := c.running.Load(dir)
			if info, err := job.Info(); err != nil || running || info.ModTime().After(limit) {
				continue
			}
			if _, err := os.Stat(filepath.Join(dir, ownMark)); err == nil {
				_ = os.RemoveAll(dir)
			}
		}
	}
}
