package states

import (
	"cmp"
	"context"
	"crypto"
	"crypto/x509"
	"errors"

	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/system/pki"
)

// issuance is a certificate that a state may come to need.
type issuance struct {
	// draft is what it would say, and signer the key that would verify it.
	draft     *x509.Certificate
	signer    crypto.PublicKey
	daysValid int
	// issue makes it, which may leave a copy or ask another minion.
	issue func() (*x509.Certificate, error)
}

// subjectKey returns nil if none is given.
func (a certificateArgs) subjectKey() (crypto.PublicKey, error) {
	given := cmp.Or(a.PublicKey, a.PrivateKey)
	if given == "" {
		return nil, nil
	}
	return pki.Load("public_key", given, func(text string) (crypto.PublicKey, error) {
		return pki.PublicKey(text, cmp.Or(a.PublicKeyPassphrase, a.PrivateKeyPassphrase))
	})
}

// prepare returns the certificate that would replace old, which may be nil.
func (a certificateArgs) prepare(ctx context.Context, env *runtime.Env, old *x509.Certificate) (issuance, error) {
	key, err := a.subjectKey()
	if err != nil {
		return issuance{}, err
	} else if a.CAServer != "" {
		return a.prepareRemote(ctx, env, key, pki.UsualKeyIDs(old, key))
	}
	terms := a.Terms
	if a.Policy != "" {
		policy, err := modules.SigningPolicy(ctx, env, a.Policy)
		if err == nil {
			terms, err = terms.Under(policy)
		}
		if err != nil {
			return issuance{}, err
		}
	}
	signer, issuer, err := terms.Open()
	if err != nil {
		return issuance{}, err
	} else if key == nil {
		key = signer.Public()
	}
	c, err := terms.Issue(key, pki.UsualKeyIDs(old, key), issuer, signer)
	return issuance{c, signer.Public(), terms.DaysValid, func() (*x509.Certificate, error) { return c, terms.KeepCopy(c) }}, err
}

func (a certificateArgs) prepareRemote(ctx context.Context, env *runtime.Env, key crypto.PublicKey, ids pki.KeyIDs) (issuance, error) {
	if a.Policy == "" || key == nil {
		return issuance{}, errors.New("ca_server needs signing_policy, and public_key or private_key")
	}
	server := modules.CAServer{Minion: a.CAServer, Policy: a.Policy}
	draft, issuer, err := server.Draft(ctx, env, a.Profile, key)
	if err != nil {
		return issuance{}, err
	}
	days := int(draft.NotAfter.Sub(draft.NotBefore).Hours()+12) / 24
	return issuance{draft, issuer.PublicKey, days, func() (*x509.Certificate, error) { return server.Sign(ctx, env, a.Profile, key, ids) }}, nil
}
