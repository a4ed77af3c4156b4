package uploads

import (
	"crypto/sha256"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/modules"
)

// A new leader may hold an older copy, which is long enough to pass for the beginning.
func TestAMixOfTwoPushesIsRefused(t *testing.T) {
	s, sum := &Service{options: Options{Enabled: true, MaxMiB: 1}, dir: t.TempDir()}, sha256.Sum256([]byte("new end"))
	for beginning, want := range map[string]string{"new": "", "old": "parts of another push"} {
		if _, err := s.Store(t.Context(), wire.Caller{}, modules.PushedPart{Path: "file", Data: []byte(beginning)}); err != nil {
			t.Fatal(err)
		}
		_, err := s.Store(t.Context(), wire.Caller{}, modules.PushedPart{Path: "file", Offset: 3, Data: []byte(" end"), SHA256: sum[:]})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("after %q: got %v, want %q", beginning, err, want)
		}
	}
}
