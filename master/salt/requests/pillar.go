package requests

import (
	"context"
	"errors"
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/pillar"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/intake"
	"github.com/natronhq/natron/master/salt/crypt"
	"github.com/natronhq/natron/master/salt/pack"
	"github.com/natronhq/natron/minion/runtime"
)

// environments are those that a request for pillar names.
type environments struct{ saltenv, pillarenv string }

// isUsual reports whether environments are the minion's configured ones, and not those of one job. A request does not say. But
// a minion that starts signs in and then asks with its configured ones, and a job can only add an environment.
func (m *minion) isUsual(asked environments) bool {
	if usual := m.usual.Load(); usual != nil && asked != (environments{}) {
		return asked == *usual
	}
	m.usual.Store(&asked)
	return true
}

func (s *Service) pillar(ctx context.Context, r *request) (any, error) {
	algorithms, err := crypt.ParseAlgorithms(r.envelope.Str("enc_algo"), r.envelope.Str("sig_algo"))
	if err != nil {
		return nil, err
	}
	compiled, err := s.compilePillar(ctx, r)
	if transient(err) {
		return nil, err
	}
	if err != nil {
		s.refuse(r, err)
		compiled = value.NewDict(pillar.ErrorsKey, value.NewList(err.Error()))
	}
	s.services.Secrets.Learn(r.caller.Minion(), compiled)
	return s.sealPillar(r, compiled, algorithms)
}

func (s *Service) compilePillar(ctx context.Context, r *request) (*value.Dict, error) {
	grains := r.load.Dict("grains")
	switch {
	case grains == nil:
		return nil, errors.New("the request for pillar has no grains")
	case value.Truth(r.load.Get("ext")):
		return nil, errors.New("the master does not run an ext_pillar that a minion names, as pillar.ext does")
	case value.Truth(r.load.Get("extra_minion_data")) && s.hasCustomExtPillar():
		return nil, errors.New("the master does not pass a minion's options to a custom ext_pillar; remove pass_to_ext_pillars from the minion")
	}
	grains.Set("id", r.caller.Minion())
	// A master whose store is full still serves pillar.
	err := s.commit(ctx, r, intake.Request{Items: []wire.Item{{Grains: grains.DeepCopy()}}})
	if _, err := s.answerOr(r, nil, nil, err); err != nil {
		return nil, err
	}
	asked := environments{r.load.Str("saltenv"), r.load.Str("pillarenv")}
	order := runtime.PillarOrder{Grains: grains, Saltenv: asked.saltenv, Pillarenv: asked.pillarenv, Usual: r.minion.isUsual(asked)}
	compiled, err := s.services.Pillars.Compile(ctx, r.caller, order)
	override := r.load.Dict("pillar_override")
	if err != nil || override.Len() == 0 {
		return compiled, err
	}
	// Targets never see the override.
	compiled = compiled.DeepCopy()
	s.merging.Merge(compiled, override)
	return compiled, nil
}

// hasCustomExtPillar reports whether a source of pillar could make use of extra_minion_data. The built-in ones cannot.
func (s *Service) hasCustomExtPillar() bool {
	sources, _ := value.Items(s.config.Opts.Get("ext_pillar"))
	return slices.ContainsFunc(sources, func(source any) bool {
		named, _ := source.(*value.Dict)
		return !named.Has("git") && !named.Has("file_tree") && !named.Has("vault")
	})
}

// sealPillar signs pillar and encrypts it with a new key, which it adds under the minion's public key.
func (s *Service) sealPillar(r *request, compiled *value.Dict, algorithms crypt.Algorithms) (any, error) {
	public, _, err := crypt.ParsePublic(r.caller.Key())
	if err != nil {
		return nil, err
	}
	key := crypt.NewKey()
	wrapped, err := algorithms.Encrypt(public, []byte(key.String()))
	if err != nil {
		return nil, err
	}
	data, signature, err := s.sign(value.NewDict("key", pack.Binary(wrapped), "pillar", compiled, "nonce", r.nonce), algorithms)
	if err != nil {
		return nil, err
	}
	signed, err := pack.Encode(value.NewDict("data", data, "sig", signature))
	return inClear{value.NewDict("key", pack.Binary(wrapped), "pillar", pack.Binary(key.Seal("", signed)))}, err
}
