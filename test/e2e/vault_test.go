//go:build integration

package e2e

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/natronhq/natron/internal/host/vault/vaulttest"
)

func TestVault(t *testing.T) {
	server := vaulttest.Start(t)
	testscript.Run(t, testscript.Params{
		Dir: "vault",
		Setup: func(env *testscript.Env) error {
			env.Setenv("URL", server.URL)
			env.Setenv("CA", server.CA)
			env.Setenv("TOKEN", vaulttest.RootToken)
			return setUpChat(env)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"start": start, "await": await, "on": on,
			"vault-write": func(_ *testscript.TestScript, _ bool, args []string) { server.Do("POST", args[0], args[1]) },
			"vault-kill":  func(*testscript.TestScript, bool, []string) { server.Kill() },
		},
	})
}
