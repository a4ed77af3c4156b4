package states

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
)

func TestAStateRestartsTheMasterOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, stop := context.WithCancel(t.Context())
		restarts := 0
		plan := Change("The service", "restarted", value.NewDict("salt-master", true), func(context.Context) error {
			restarts++
			time.AfterFunc(time.Second, stop)
			return nil
		})
		if _, err := restartMaster(first, plan, false); err != nil || first.Err() == nil {
			t.Errorf("the state ended before the master stopped: %v", err)
		}
		if report, err := restartMaster(t.Context(), plan, true); err != nil || restarts != 1 || !report.Changes.Has("salt-master") {
			t.Errorf("after %d restarts the next master reports %v, %v", restarts, report, err)
		}
	})
}
