package wire

import (
	"testing"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

func TestACallIsAsPrivateAsTheOneThatItPassesOn(t *testing.T) {
	for name, private := range map[string]bool{"pillar.items": true, "test.ping": false} {
		for _, call := range []Call{
			CallOf("salt.cmd", fn.Call(name)),
			CallOf("salt.cmd", fn.Call().With("fun", name)),
			CallOf("salt.cmd", fn.Call("saltutil.cmd", "web1", name)),
			CallOf("salt.execute", fn.Call("web1", name)),
			CallOf("saltutil.runner", fn.Call("salt.execute", value.NewList("web1", name))),
			CallOf("saltutil.runner", fn.Call("salt.execute").With("tgt", "web1", "fun", name)),
			CallOf("salt.cmd", fn.Call("saltutil.runner", "salt.cmd").With("kwarg", value.NewDict("fun", name))),
		} {
			if call.Private() != private {
				t.Errorf("%s %s %s: private is not %v", call.Fun, value.Show(call.Args), value.Show(call.Kwargs), private)
			}
		}
	}
}

func TestTheValueOfAnSDBWriteIsSecret(t *testing.T) {
	const address = "sdb://vault/app:word"
	for _, args := range []fn.Args{fn.Call(address, "word"), fn.Call(address).With("value", "word")} {
		given := CallOf("sdb.set", args)
		stored := given.Concealed()
		if value.Mask(stored.argument(1, "value")) != value.Masked || stored.argument(0, "uri") != address || given.argument(1, "value") != "word" {
			t.Errorf("%v became %v", given, stored)
		}
	}
}
