package mqtt

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/eclipse/paho.golang/paho"
)

func TestFullBacklogStopsReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for release, wantsError := range map[string]bool{"take": false, "close": true} {
			b := newBacklog()
			_, _ = b.add(paho.PublishReceived{Packet: &paho.Publish{Payload: make([]byte, maxBacklogBytes), Properties: &paho.PublishProperties{}}})
			read := make(chan error, 1)
			go func() {
				_, err := b.throttle(strings.NewReader("more")).Read(make([]byte, 1))
				read <- err
			}()
			synctest.Wait()
			if len(read) > 0 {
				t.Fatal("a full backlog reads on")
			}
			if release == "take" {
				b.take()
			} else {
				b.close()
			}
			if err := <-read; (err != nil) != wantsError {
				t.Errorf("after %s the read returns %v", release, err)
			}
		}
	})
}
