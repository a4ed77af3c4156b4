package store

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/host/boltfile"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// withJobs makes a closed store that has an accepted key and ended jobs.
func withJobs(t *testing.T, jobs int) (dir string, log *sliceLog) {
	t.Helper()
	dir, log = t.TempDir(), &sliceLog{}
	s := replayed(t, dir, log)
	commitNow(t, s, &record.Key{ID: "a", Public: "the-public-key", State: record.Accepted})
	for i := range jobs {
		commitNow(t, s, finishedJob(fmt.Sprintf("job-%04d", i), record.Owner{})...)
		if i%50 == 0 {
			noError(t, s.checkpointNow())
		}
	}
	noError(t, errors.Join(s.checkpointNow(), s.Close()))
	return dir, log
}

// flipBehind flips a bit in place, at a distance from the end of each occurrence of a text in the checkpoint.
func flipBehind(t *testing.T, dir, text string, distance int) {
	t.Helper()
	file, err := os.OpenFile(filepath.Join(dir, CheckpointFile), os.O_RDWR, 0)
	noError(t, err)
	defer file.Close()
	content, err := os.ReadFile(file.Name())
	noError(t, err)
	for at := range content {
		if bytes.HasPrefix(content[at:], []byte(text)) {
			offset := at + len(text) + distance
			_, err := file.WriteAt([]byte{content[offset] ^ 4}, int64(offset))
			noError(t, err)
		}
	}
}

func listed(t *testing.T, s *Store) map[string]*Job {
	t.Helper()
	jobs := map[string]*Job{}
	noError(t, s.View(func(state *State) {
		for jid, job := range state.EndedJobs.Scan("", true) {
			jobs[jid] = job
		}
	}))
	return jobs
}

func TestAFlippedBitNeverChangesTheListOfJobs(t *testing.T) {
	dir, log := withJobs(t, 200)
	path := filepath.Join(dir, CheckpointFile)
	s := replayed(t, dir, log)
	want := listed(t, s)
	noError(t, s.Close())
	whole, err := os.ReadFile(path)
	noError(t, err)
	random, outcomes := rand.New(rand.NewPCG(14, 0)), map[string]int{}
	for flips := 0; flips < 300; {
		offset := random.IntN(len(whole))
		if !slices.ContainsFunc(whole[offset&^15:][:16], func(b byte) bool { return b != 0 }) {
			continue // most of the file is unused
		}
		flips++
		damaged := bytes.Clone(whole)
		damaged[offset] ^= 1 << random.IntN(8)
		noError(t, os.WriteFile(path, damaged, 0o600))
		outcome := "harmless"
		s, err := Open(dir)
		if errors.Is(err, boltfile.ErrDamaged) {
			outcome = "salvaged"
			if err = Salvage(dir); errors.Is(err, boltfile.ErrDamaged) {
				outcome = "rebuilt"
				err = Rebuild(t.Context(), dir, func() (Log, error) { return log, nil })
			}
			noError(t, err)
			s, err = Open(dir)
		}
		noError(t, err)
		outcomes[outcome]++
		got := listed(t, s)
		for jid, job := range got {
			if !reflect.DeepEqual(job, want[jid]) || s.state.Return(jid, "a") == nil {
				t.Fatalf("offset %d, %s: %s is served as %+v", offset, outcome, jid, job)
			}
		}
		for jid := range want {
			if got[jid] == nil && s.state.JobDamage(jid) == nil {
				t.Fatalf("offset %d, %s: %s is gone with no report", offset, outcome, jid)
			}
		}
		if s.state.Accepted("a") != "the-public-key" || s.state.Log != uint64(len(log.frames)) {
			t.Fatalf("offset %d, %s: live state has changed", offset, outcome)
		}
		noError(t, s.Close())
	}
	if t.Log(outcomes); outcomes["salvaged"] < 50 {
		t.Errorf("too few flips hit a row: %v", outcomes)
	}
}

func TestALostRowIsReportedUntilRetentionPassesIt(t *testing.T) {
	dir, log := withJobs(t, 3)
	flipBehind(t, dir, "job-0001/a", 12)
	noError(t, Salvage(dir))
	s := replayed(t, dir, log)
	if ret := s.state.Return("job-0001", "a"); ret.Code == 0 || !strings.Contains(ret.Value.V.(string), "damaged") {
		t.Errorf("the return is %+v", ret)
	}
	if losses := s.Losses(); len(losses) != 1 || losses[0].Key != "job-0001/a" {
		t.Errorf("the losses are %+v", losses)
	}
	commitNow(t, s, &record.Expire{Before: math.MaxInt64})
	if losses, jobs := s.Losses(), listed(t, s); len(losses)+len(jobs) > 0 {
		t.Errorf("retention has left %+v and %+v", losses, jobs)
	}
}

func TestDamagedLiveStateIsRebuiltOrRefused(t *testing.T) {
	dir, log := withJobs(t, 3)
	flipBehind(t, dir, "the-public-key", -1)
	before, _ := os.ReadFile(filepath.Join(dir, CheckpointFile))
	open := func() (Log, error) { return log, nil }
	log.trimmed = 1
	if Rebuild(t.Context(), dir, open) == nil || !errors.Is(Salvage(dir), boltfile.ErrDamaged) {
		t.Fatal("a key was given up")
	}
	if after, _ := os.ReadFile(filepath.Join(dir, CheckpointFile)); !bytes.Equal(before, after) {
		t.Error("a repair that failed changed the file")
	}
	log.trimmed = 0
	noError(t, Rebuild(t.Context(), dir, open))
	if s := replayed(t, dir, log); s.state.Accepted("a") != "the-public-key" || len(listed(t, s)) != 3 {
		t.Error("the rebuilt state differs")
	}
}

func TestDamageToAnOpenCheckpointFailsReadersAndCommits(t *testing.T) {
	dir, log := withJobs(t, 100)
	s := replayed(t, dir, log)
	flipBehind(t, dir, "job-0042", -1)
	if err := s.View(func(state *State) { t.Errorf("served as %+v", state.Job("job-0042")) }); !errors.Is(err, boltfile.ErrDamaged) {
		t.Errorf("a reader got %v", err)
	}
	<-s.Failed()
	_, _, err := s.commit(t.Context(), Leader{}, []func(*Tx){func(tx *Tx) { tx.Append(record.Cause{}, &record.Tick{}) }})
	if !errors.Is(err, boltfile.ErrDamaged) {
		t.Errorf("a commit got %v", err)
	}
}

func TestDamageThatWorkMeetsIsNeitherABugNorThatWorksFailure(t *testing.T) {
	dir, log := withJobs(t, 100)
	s := replayed(t, dir, log)
	flipBehind(t, dir, "job-0042", -1)
	end := len(log.frames)
	_, _, err := s.commit(t.Context(), Leader{}, []func(*Tx){func(tx *Tx) {
		err := tx.Try(func() error { return fmt.Errorf("served as %+v", tx.Job("job-0042")) })
		if !errors.Is(err, boltfile.ErrDamaged) {
			t.Errorf("Try returned %v", err)
		}
		tx.Append(record.Cause{}, &record.Event{Name: "failed"})
		tx.After(func() { t.Error("the failure had an effect") })
	}})
	if !errors.Is(err, boltfile.ErrDamaged) || len(log.frames) != end {
		t.Errorf("the commit got %v, and wrote %d frames", err, len(log.frames)-end)
	}
}

// holedLog is a log with damaged positions.
type holedLog struct {
	*sliceLog
	damaged []uint64
}

func (l holedLog) Read(ctx context.Context, from, end uint64) (frame []byte, first, last uint64, err error) {
	if from <= end && slices.Contains(l.damaged, from) {
		return nil, 0, 0, &wire.LogHole{From: from, Next: from + 1}
	}
	return l.sliceLog.Read(ctx, from, end)
}

func TestReadersGetPastHoles(t *testing.T) {
	const frames = 6
	for mask := range 1 << frames {
		dir, log := t.TempDir(), holedLog{sliceLog: &sliceLog{}}
		s := replayed(t, dir, log)
		var intact []uint64
		for position := range uint64(frames) {
			commitNow(t, s, &record.Tick{}, &record.Tick{})
			if mask>>position&1 == 1 {
				log.damaged = append(log.damaged, position+1)
			} else {
				intact = append(intact, 2*position+1, 2*position+2)
			}
		}
		noError(t, errors.Join(s.checkpointNow(), s.Close()))
		s = replayed(t, dir, log)
		var read []uint64
		for after := uint64(0); after < s.Latest(); {
			records, err := s.Read(t.Context(), after)
			if gap := new(Gap); errors.As(err, &gap) && gap.Damaged && gap.First > after+1 {
				after = gap.First - 1
				continue
			}
			noError(t, err)
			for _, r := range records {
				read, after = append(read, r.Seq), r.Seq
			}
		}
		if !slices.Equal(read, intact) {
			t.Fatalf("with holes at %v, read %v", log.damaged, read)
		}
		if after, err := s.Seek(t.Context(), 1); err != nil || len(intact) > 0 && after >= intact[0] {
			t.Fatalf("with holes at %v, seeking gave %d, %v", log.damaged, after, err)
		}
		_, err := s.Trim(t.Context(), math.MaxInt64, 0, math.MaxUint64)
		if err != nil || len(intact) > 0 && log.trimmed != intact[len(intact)-1]/2-1 {
			t.Fatalf("with holes at %v, trimmed to %d, %v", log.damaged, log.trimmed, err)
		}
	}
}

func TestAMembersCheckpointOfFormat1IsAdopted(t *testing.T) {
	archive, err := os.Open("../../../test/e2e/stores/backup1.tar.gz")
	noError(t, err)
	defer archive.Close()
	unzipped, err := gzip.NewReader(archive)
	noError(t, err)
	files := tar.NewReader(unzipped)
	for name := ""; name != CheckpointFile; {
		header, err := files.Next()
		noError(t, err)
		name = header.Name
	}
	dir := t.TempDir()
	s, err := replayed(t, dir, &sliceLog{}).Adopt(files)
	noError(t, err)
	noError(t, s.Close())
	s, err = Open(dir)
	noError(t, err)
	defer s.Close()
	if s.state.Runs.Len() != 1 || s.state.Tokens.Len() != 1 {
		t.Errorf("it has %d runs and %d tokens at %+v", s.state.Runs.Len(), s.state.Tokens.Len(), s.state.Position)
	}
}
