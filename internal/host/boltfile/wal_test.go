package boltfile

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// loggedDB is a database with a write-ahead log, and the rows that its table "t" should have.
type loggedDB struct {
	*WAL
	t    rapid.TB
	path string
	want map[string]string
}

func openLogged(t rapid.TB, path string) *loggedDB {
	d := &loggedDB{t: t, path: path, want: map[string]string{}}
	d.open()
	return d
}

func (d *loggedDB) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *loggedDB) open() {
	db, err := Open(d.path, nil)
	d.must(err)
	d.WAL, err = OpenWAL(db)
	d.must(err)
}

// crash closes the files with no commit.
func (d *loggedDB) crash() {
	d.end()
	d.must(errors.Join(d.file.Close(), d.db.bolt.Close()))
}

func (d *loggedDB) put(key, value string) {
	d.must(d.Write(func(tx *Tx) error { return tx.Table("t").Put([]byte(key), []byte(value)) }))
	d.want[key] = value
}

func (d *loggedDB) compare(tx *Tx) error {
	got := map[string]string{}
	for key, value := range tx.Table("t").From(nil) {
		got[string(key)] = string(value)
	}
	if !maps.Equal(got, d.want) {
		return fmt.Errorf("the table has %.20q, want %.20q", got, d.want)
	}
	return nil
}

func (d *loggedDB) expectAtOpening() {
	d.t.Helper()
	d.open()
	d.must(d.db.View(d.compare))
}

func TestEveryWriteOutlastsACrash(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		d := openLogged(r, filepath.Join(t.TempDir(), "db"))
		defer d.crash()
		keys, refused := rapid.StringMatching(`[a-e]`), errors.New("refused")
		r.Repeat(map[string]func(*rapid.T){
			"put": func(r *rapid.T) {
				size := rapid.SampledFrom([]int{0, 1, 1, 100, blockSize - blockHeader - 12, blockSize - blockHeader - 8, 2 * blockSize}).Draw(r, "size")
				d.put(keys.Draw(r, "key"), strings.Repeat(keys.Draw(r, "letter"), size))
			},
			"delete": func(r *rapid.T) {
				key := keys.Draw(r, "key")
				d.must(d.Write(func(tx *Tx) error { return tx.Table("t").DeletePrefix([]byte(key)) }))
				delete(d.want, key)
			},
			"fail": func(r *rapid.T) {
				if err := d.Write(func(tx *Tx) error { return errors.Join(tx.Table("t").Put([]byte("a"), []byte("no")), refused) }); !errors.Is(err, refused) {
					r.Fatal(err)
				}
			},
			"commit": func(*rapid.T) { d.must(errors.Join(d.Commit(d.compare), d.db.View(d.compare))) },
			"crash": func(*rapid.T) {
				d.crash()
				d.expectAtOpening()
			},
			"stop": func(*rapid.T) {
				d.must(errors.Join(d.Close(), d.db.Close(), os.Remove(d.path+walSuffix)))
				d.expectAtOpening()
			},
			"": func(*rapid.T) { d.must(d.Write(d.compare)) },
		})
	})
}

// withLoggedRows leaves "committed" in the database, and "first" and "second" in a block each.
func withLoggedRows(t *testing.T) *loggedDB {
	d := openLogged(t, filepath.Join(t.TempDir(), "db"))
	for _, key := range []string{"committed", "first", "second"} {
		d.put(key, key+" value")
	}
	if len(d.logged) != 2 {
		t.Fatalf("%d writes are logged", len(d.logged))
	}
	t.Cleanup(d.crash)
	return d
}

func (d *loggedDB) flip(path, text string) {
	content, err := os.ReadFile(path)
	d.must(err)
	d.must(os.WriteFile(path, []byte(strings.ReplaceAll(string(content), text, "!"+text[1:])), 0o600))
}

func TestAFullLogIsCommitted(t *testing.T) {
	d := withLoggedRows(t)
	for i := range 3 * maxBlocks {
		d.put(fmt.Sprint(i%70), fmt.Sprint(i))
	}
	d.crash()
	if info, err := os.Stat(d.path + walSuffix); err != nil || info.Size() != maxBlocks*blockSize {
		t.Errorf("the log is %v, %v", info, err)
	}
	d.expectAtOpening()
}

func TestABlockThatWasCutOffIsLeftOut(t *testing.T) {
	for _, cut := range []func(*loggedDB){
		func(d *loggedDB) { d.flip(d.path+walSuffix, "second value") },
		func(d *loggedDB) { d.must(os.Truncate(d.path+walSuffix, blockSize+3)) },
	} {
		d := withLoggedRows(t)
		d.crash()
		cut(d)
		delete(d.want, "second")
		d.expectAtOpening()
	}
}

func TestDamageBeforeTheLastBlockIsRefused(t *testing.T) {
	d := withLoggedRows(t)
	d.crash()
	d.flip(d.path+walSuffix, "first value")
	db, err := Open(d.path, nil)
	d.must(err)
	if _, err := OpenWAL(db); err == nil || !strings.Contains(err.Error(), "move it away") {
		t.Errorf("got %v", err)
	}
	d.must(errors.Join(db.Close(), os.Remove(d.path+walSuffix)))
	d.want = map[string]string{"committed": "committed value"}
	d.expectAtOpening()
}

func TestAnOlderCopyTakesNoBlockWithoutThoseBeforeIt(t *testing.T) {
	d := withLoggedRows(t)
	older, err := os.ReadFile(d.path)
	d.must(errors.Join(err, d.Commit(d.compare)))
	d.put("third", "over the first")
	d.crash()
	d.must(os.WriteFile(d.path, older, 0o600))
	d.want = map[string]string{"committed": "committed value"}
	d.expectAtOpening()
}

func TestEarlierReleasesRefuseADatabaseOnlyAfterACrash(t *testing.T) {
	d := withLoggedRows(t)
	d.crash()
	d.expectAtOpening()
	crashed := d.db.format
	d.must(errors.Join(d.Close(), d.db.Close()))
	d.expectAtOpening()
	if crashed != 3 || d.db.format != 2 {
		t.Errorf("the format is %d after a crash and %d after a stop", crashed, d.db.format)
	}
}

func TestTheLogOutlastsARepair(t *testing.T) {
	d := withLoggedRows(t)
	d.crash()
	d.flip(d.path, "committed value")
	d.must(Salvage(d.path, nil, func(*Tx, []Loss) error { return nil }))
	delete(d.want, "committed")
	d.expectAtOpening()
}

func TestANewDatabaseIgnoresTheLogOfAnother(t *testing.T) {
	d := withLoggedRows(t)
	d.crash()
	d.must(os.Remove(d.path))
	clear(d.want)
	d.expectAtOpening()
}

func TestWritesGoOnIfTheLogFails(t *testing.T) {
	d := withLoggedRows(t)
	readOnly, err := os.Open(d.file.Name())
	d.must(errors.Join(err, d.file.Close()))
	d.file = readOnly
	d.put("third", "value")
	d.must(d.db.View(d.compare))
}

func TestALogOfFormat1Opens(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/wal1")); err != nil {
		t.Fatal(err)
	}
	d := openLogged(t, filepath.Join(dir, "db"))
	defer d.crash()
	d.want = map[string]string{"committed": "1", "logged": "3", "empty": ""}
	d.must(d.db.View(d.compare))
}
