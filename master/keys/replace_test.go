package keys

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/ledger/store"
)

func TestAVoucherHoldsForAnHour(t *testing.T) {
	key, err := bus.EnsureKey(filepath.Join(t.TempDir(), "key"))
	if err != nil {
		t.Fatal(err)
	}
	for age, wantRefused := range map[time.Duration]bool{0: false, 30 * time.Minute: false, 2 * time.Hour: true, -2 * time.Hour: true} {
		voucher, err := key.Vouch("web", "next", time.Now().Add(-age))
		if err != nil {
			t.Fatal(err)
		}
		_, err = vouchedKey(&store.State{}, "web", voucher.String())
		if strings.Contains(fmt.Sprint(err), "more than an hour") != wantRefused {
			t.Errorf("a voucher that is %v old gave %v", age, err)
		}
		parsed, err := bus.ParseVoucher(voucher.String())
		if err != nil || parsed.Verify("web", key.Public()) != nil {
			t.Fatalf("the voucher does not verify: %v", err)
		}
		parsed.Made = parsed.Made.Add(time.Hour)
		if parsed.Verify("web", key.Public()) == nil {
			t.Error("a voucher's time can be changed")
		}
	}
}
