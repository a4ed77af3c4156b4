package check

import (
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
)

func TestVaultsCredentialsAreMasked(t *testing.T) {
	opts := yaml.Argument("{vault: {url: 'https://v', keys: [hunter2], auth: {token: hunter2, role_id: hunter2, secret_id: hunter2}}}")
	if shown := value.Repr(masked(opts, false)); strings.Contains(shown, "hunter2") || !strings.Contains(shown, "https://v") {
		t.Errorf("shown as %s", shown)
	}
}
