package clients

import (
	"os"
	"testing"
	"time"
)

func TestOnlyNatronsOwnEndedJobsLeaveTheCache(t *testing.T) {
	cache, err := newJobCache(t.TempDir(), "md5")
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{"ended": ownMark, "running": ownMark, "salt's": ".load.p"}
	for jid, name := range files {
		if err := save(cache.folder(jid), name, nil); err != nil {
			t.Fatal(err)
		}
	}
	cache.running.Store(cache.folder("running"), nil)
	for _, age := range []time.Duration{time.Hour, -time.Hour} {
		cache.removeOlder(time.Now().Add(-age))
		for jid := range files {
			if _, err := os.Stat(cache.folder(jid)); (err != nil) != (jid == "ended" && age < 0) {
				t.Errorf("with the age %v, the job %s gives %v", age, jid, err)
			}
		}
	}
}
