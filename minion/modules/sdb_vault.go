package modules

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/natronhq/natron/internal/host/vault"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

// NewVault returns a host's client of Vault, or nil if none is configured.
func NewVault(host *runtime.Host) *vault.Client {
	return vault.New(host.Config.Opts, func(ctx context.Context, address string) (any, error) {
		return host.WithoutPillar(func(env *runtime.Env) (any, error) {
			name, _, _ := splitSDB(address)
			if profile := env.Config.Opts.Dict(name); profile == nil || sdbDriver(env, name, profile) == "vault" {
				return nil, fmt.Errorf("want an sdb profile of the configuration with another driver than vault, which %q is not", name)
			}
			return sdb(ctx, env, "get", address)
		})
	})
}

// sdbDriver returns a profile's driver. The configuration's vault block is a profile too.
func sdbDriver(env *runtime.Env, name string, profile *value.Dict) string {
	if name == "vault" && !profile.Has("driver") && env.Config.Opts.Dict(name) != nil {
		return "vault"
	}
	return profile.Str("driver")
}

// usesBuiltInVault reports whether a driver is the built-in one. A site's own module replaces it, and Salt's does on a
// machine that has no vault block.
func usesBuiltInVault(env *runtime.Env, driver string) bool {
	return driver == "vault" && !env.Python.Claims("sdb", driver) && (env.Vault != nil || !env.Python.SaltClaims("sdb", driver))
}

// checkVaultAddress refuses an address in which an event or a minion chooses the secret.
func checkVaultAddress(env *runtime.Env, uri any) error {
	address, id := value.Str(uri), env.Config.ID
	switch chosen := value.Marks(uri)&value.Event != 0; {
	case chosen && env.CompilesPillar():
		return errors.New("a grain with /, ? or : cannot be part of an address in Vault, nor can other event text")
	case chosen:
		return errors.New("event text cannot be part of an address in Vault")
	case env.CompilesPillar() && strings.Contains(id, ":") && strings.Contains(path.Base(address), id) && !strings.Contains(address, "?"):
		return fmt.Errorf("the id %q would be read as PATH:KEY; write the address as PATH?KEY", id)
	}
	return nil
}

func sdbVault(ctx context.Context, env *runtime.Env, operation, key string, profile *value.Dict, more []any) (any, error) {
	switch operation {
	case "get":
		return env.Vault.Get(ctx, key)
	case "set":
		if err := env.Vault.Set(ctx, key, more[0], profile.Get("patch") != false); err != nil {
			return nil, err
		}
		return true, nil
	}
	return nil, errors.New("the sdb driver vault does not delete")
}
