package pillar

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/vault"
	"github.com/natronhq/natron/internal/lang/value"
)

type vaultOptions struct {
	Conf       string `arg:"conf,required"`
	NestingKey string `arg:"nesting_key"`
	Strategy   string `arg:"merge_strategy"`
	Lists      *bool  `arg:"merge_lists"`
}

// vaultSecrets is the ext_pillar vault.
type vaultSecrets struct {
	pattern    vault.Pattern
	nestingKey string
	merging    Merging
}

func newVault(args any, opts *value.Dict, merging Merging) (Ext, error) {
	call := fn.Call(args)
	if keywords, ok := value.Repack(args); ok {
		call = fn.Args{Keywords: keywords}
	} else if items, ok := value.Items(args); ok {
		call = fn.Call(items...)
	}
	options, err := fn.Bind[vaultOptions](call)
	if err != nil {
		return nil, err
	}
	// Other words, such as a profile's name, mean nothing to Salt either.
	paths := slices.DeleteFunc(strings.Fields(options.Conf), func(word string) bool { return !strings.HasPrefix(word, "path=") })
	if len(paths) != 1 {
		return nil, errors.New("want one path, as in path=secret/salt/{minion}")
	}
	pattern, err := vault.ParsePattern(strings.TrimPrefix(paths[0], "path="))
	merging.Strategy = cmp.Or(options.Strategy, merging.Strategy)
	if options.Lists != nil {
		merging.Lists = *options.Lists
	}
	return vaultSecrets{pattern, options.NestingKey, merging}, cmp.Or(err, merging.check("merge_strategy"), vault.Check(opts))
}

// shieldFromVault is shield where templates hold the master's credentials. It also marks a grain that would be more than
// one segment of an address in Vault.
func shieldFromVault(grain any) any {
	if s, _ := value.String(grain); strings.ContainsAny(s, "/?:") {
		return value.MarkAll(grain, value.Event)
	}
	return shield(grain)
}

func (v vaultSecrets) Pillar(ctx context.Context, run *Run, sofar *value.Dict) (*value.Dict, error) {
	secrets, err := run.Vault.ReadAll(ctx, v.pattern, run.ID, sofar)
	if err != nil {
		return nil, err
	}
	pillar := value.NewDict()
	for _, secret := range secrets {
		v.merging.Merge(pillar, secret)
	}
	if v.nestingKey != "" {
		pillar = value.NewDict(v.nestingKey, pillar)
	}
	return pillar, nil
}
