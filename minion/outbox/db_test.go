package outbox

import (
	"errors"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natronhq/natron/internal/host/boltfile"
)

func TestAWriteWaitsItsOwnTimeForCompany(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, err := Open(filepath.Join(t.TempDir(), "db"))
		if err != nil {
			t.Fatal(err)
		}
		made := make(chan struct{}, 2)
		write := func(*boltfile.Tx) error {
			made <- struct{}{}
			return nil
		}
		expect := func(after time.Duration, want int) {
			t.Helper()
			time.Sleep(after)
			synctest.Wait()
			if len(made) != want {
				t.Errorf("%d writes are made, want %d", len(made), want)
			}
		}
		l.Later(write)
		expect(laterDelay/2, 0)
		err = l.Flush()
		l.Later(write)
		expect(laterDelay/2, 1)
		expect(laterDelay/2, 2)
		if err := errors.Join(err, l.Close()); err != nil {
			t.Fatal(err)
		}
	})
}
