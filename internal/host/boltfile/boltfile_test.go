package boltfile

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/bbolt"
)

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sample makes a file with inline, small and deep tables, long rows and free pages.
func sample(t *testing.T) (path string, rows map[string]string) {
	t.Helper()
	path, rows = filepath.Join(t.TempDir(), "file.db"), map[string]string{}
	db, err := Open(path, nil)
	noError(t, err)
	random := rand.New(rand.NewPCG(1, 1))
	for range 12 {
		noError(t, db.Update(func(tx *Tx) error {
			for range 60 {
				table := []string{"tiny", "small", "deep", "deep"}[random.IntN(4)]
				key := fmt.Sprintf("%0*d", len(table)*5, random.IntN(map[string]int{"tiny": 3, "small": 30, "deep": 300}[table]))
				value := strings.Repeat("v", random.IntN(40))
				if random.IntN(100) == 0 && table == "deep" {
					value = strings.Repeat("long", 1500)
				}
				if random.IntN(4) == 0 {
					delete(rows, table+" "+key)
					noError(t, tx.Table(table).Delete([]byte(key)))
				} else {
					rows[table+" "+key] = value
					noError(t, tx.Table(table).Put([]byte(key), []byte(value)))
				}
			}
			return nil
		}))
	}
	noError(t, db.Close())
	return path, rows
}

func contents(db *DB) (map[string]string, error) {
	rows := map[string]string{}
	return rows, db.View(func(tx *Tx) error {
		for _, table := range []string{"tiny", "small", "deep"} {
			for key, value := range tx.Table(table).From(nil) {
				rows[table+" "+string(key)] = string(value)
			}
		}
		return nil
	})
}

// rawFile makes a file with bbolt alone.
func rawFile(t *testing.T, format string, fill func(*bbolt.Tx)) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.db")
	db, err := bbolt.Open(path, 0o600, nil)
	noError(t, err)
	noError(t, db.Update(func(tx *bbolt.Tx) error {
		meta, _ := tx.CreateBucket([]byte(Meta))
		fill(tx)
		return meta.Put([]byte(formatKey), []byte(format))
	}))
	noError(t, db.Close())
	return path
}

func TestANewerFileIsRefusedAndLeftAlone(t *testing.T) {
	path := rawFile(t, "4", func(*bbolt.Tx) {})
	before, _ := os.ReadFile(path)
	if _, err := Open(path, nil); err == nil || !strings.Contains(err.Error(), "a newer version of Natron wrote it") {
		t.Fatalf("got %v", err)
	}
	if after, _ := os.ReadFile(path); len(before) == 0 || !bytes.Equal(before, after) {
		t.Error("the file was changed")
	}
}

func TestFormat1IsMigrated(t *testing.T) {
	path := rawFile(t, "1", func(tx *bbolt.Tx) {
		small, _ := tx.CreateBucket([]byte("small"))
		noError(t, small.Put([]byte("a"), []byte("1")))
		deep, _ := tx.CreateBucket([]byte("deep"))
		inner, _ := deep.CreateBucket([]byte("job"))
		noError(t, inner.Put([]byte("note"), []byte("2")))
	})
	before, _ := os.ReadFile(path)
	refuse := func(string, []byte, []byte) error { return errors.New("no") }
	if _, err := Open(path, refuse); !errors.Is(err, ErrDamaged) {
		t.Errorf("a row that cannot be decoded: got %v", err)
	}
	if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
		t.Error("a migration that failed changed the file")
	}
	noError(t, os.WriteFile(path+".rewrite123", []byte("what a crash left"), 0o600))
	db, err := Open(path, nil)
	noError(t, err)
	defer db.Close()
	if rows, err := contents(db); err != nil || !maps.Equal(rows, map[string]string{"small a": "1", "deep job\x00note": "2"}) {
		t.Errorf("got %q, %v", rows, err)
	}
	if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 1 {
		t.Errorf("the folder has %v", files)
	}
}

func TestADamagedFileIsAnError(t *testing.T) {
	path, _ := sample(t)
	whole, _ := os.ReadFile(path)
	page := os.Getpagesize()
	for name, content := range map[string][]byte{
		"cut short":   whole[:4*page],
		"a few bytes": whole[:100],
		"overwritten": append(whole[:2*page:2*page], bytes.Repeat([]byte{0xAB}, len(whole)-2*page)...),
		"zeroed":      make([]byte, len(whole)),
	} {
		noError(t, os.WriteFile(path, content, 0o600))
		if _, err := Open(path, nil); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// flipSomewhere prefers the beginnings of pages, where their structure is.
func flipSomewhere(random *rand.Rand, whole []byte) (offset int, flipped byte) {
	page := os.Getpagesize()
	for {
		start := page * random.IntN(len(whole)/page)
		offset = start + random.IntN([]int{16, 128, page}[random.IntN(3)])
		if slices.ContainsFunc(whole[start:start+page], func(b byte) bool { return b != 0 }) {
			return offset, whole[offset] ^ 1<<random.IntN(8)
		}
	}
}

func TestAFlippedBitIsHarmlessOrFoundAtOpen(t *testing.T) {
	path, want := sample(t)
	whole, _ := os.ReadFile(path)
	random, found := rand.New(rand.NewPCG(2, 2)), 0
	for range 300 {
		damaged := bytes.Clone(whole)
		offset, flipped := flipSomewhere(random, whole)
		damaged[offset] = flipped
		noError(t, os.WriteFile(path, damaged, 0o600))
		var lost []Loss
		db, err := Open(path, nil)
		if errors.Is(err, ErrDamaged) {
			found++
			err = Salvage(path, nil, func(_ *Tx, losses []Loss) error {
				lost = losses
				return nil
			})
			if errors.Is(err, ErrDamaged) {
				continue
			}
			noError(t, err)
			db, err = Open(path, nil)
		}
		noError(t, err)
		got, err := contents(db)
		noError(t, errors.Join(err, db.Close()))
		for row, value := range got {
			if kept, there := want[row]; !there || kept != value {
				t.Fatalf("offset %d: %q was never stored as %q", offset, row, value)
			}
		}
		for row := range want {
			table, key, _ := strings.Cut(row, " ")
			reported := slices.ContainsFunc(lost, func(l Loss) bool { return l.Table == table && (l.Key == nil || string(l.Key) == key) })
			if _, there := got[row]; !there && !reported {
				t.Fatalf("offset %d: %q is gone, and the losses are %q", offset, row, lost)
			}
		}
	}
	if found < 30 {
		t.Errorf("only %d flips hit anything", found)
	}
}

func TestAKeyOrValueThatChangesInAnOpenFileIsNotServed(t *testing.T) {
	path, want := sample(t)
	whole, _ := os.ReadFile(path)
	random, failed := rand.New(rand.NewPCG(3, 3)), 0
	rows := slices.Sorted(maps.Keys(want))
	for range 100 {
		noError(t, os.WriteFile(path, whole, 0o600))
		db, err := Open(path, nil)
		noError(t, err)
		_, key, _ := strings.Cut(rows[random.IntN(len(rows))], " ")
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		noError(t, err)
		within, bit := random.IntN(len(key)+sumBytes), byte(1)<<random.IntN(8)
		for at := range len(whole) - len(key) - sumBytes { // in branches too
			if string(whole[at:at+len(key)]) == key {
				_, err = file.WriteAt([]byte{whole[at+within] ^ bit}, int64(at+within))
				noError(t, err)
			}
		}
		err = db.View(func(tx *Tx) error {
			for _, row := range rows {
				table, key, _ := strings.Cut(row, " ")
				if got := tx.Table(table).Get([]byte(key)); got == nil || string(got) != want[row] {
					t.Errorf("%q is served as %q", row, got)
				}
			}
			return nil
		})
		if errors.Is(err, ErrDamaged) && errors.Is(db.Update(func(*Tx) error { return nil }), ErrDamaged) {
			failed++
		}
		noError(t, errors.Join(file.Close(), db.Close()))
	}
	if failed != 100 {
		t.Errorf("%d of 100 flips were found", failed)
	}
}
