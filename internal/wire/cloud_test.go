package wire

import (
	"testing"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

func TestConcealedCloudCall(t *testing.T) {
	args := fn.Call("small", "web", value.NewDict("sudo_password", 1234)).With(
		"key_filename", "/root/id", "password", value.NewList("one", "two"), "minion", value.NewDict("api_key", "k", "id", "web"))
	call := CallOf("cloud.profile", args).Concealed()
	const want = `(['small', 'web', {'sudo_password': '**********'}], {'key_filename': '/root/id', ` +
		`'password': ['**********', '**********'], 'minion': {'api_key': '**********', 'id': 'web'}})`
	if shown := value.Show(value.Tuple{call.Args, call.Kwargs}); shown != want {
		t.Errorf("the call is shown as %s", shown)
	}
	if !value.Equal(call.Kwargs, args.Keywords) || value.Marks(args.Keywords) != 0 {
		t.Error("the values, or the caller's own arguments, were changed")
	}
	if other := CallOf("test.arg", args).Concealed(); value.Marks(other.Kwargs) != 0 {
		t.Error("the call of another function was marked")
	}
}
