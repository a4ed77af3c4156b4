package modules

import (
	"context"
	"crypto"
	"crypto/x509"
	"encoding/pem"
	"fmt"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/system/pki"
)

// caTimeout is the seconds for which a ca_server is waited for.
const caTimeout = 20

// CAServer is another minion that signs certificates under one of its policies.
type CAServer struct{ Minion, Policy string }

func (s CAServer) ask(ctx context.Context, env *runtime.Env, request *value.Dict, onlyPolicy bool) (any, error) {
	keywords := value.NewDict("__kwarg__", true, "signing_policy", s.Policy, "kwargs", request, "get_signing_policy_only", onlyPolicy)
	results, err := publishPublish(ctx, env, publishArgs{Target: s.Minion, TargetType: "glob", Fun: signRemote, Arg: value.NewList(keywords), Timeout: caTimeout})
	if err != nil {
		return nil, err
	} else if results.Len() == 0 {
		return nil, fmt.Errorf("the ca_server %s did not answer: it must be running, and the master's peer must allow %s", s.Minion, signRemote)
	}
	result := results.Entries()[0].Value
	answer, _ := result.(*value.Dict)
	if problems, _ := value.Items(answer.Get("errors")); len(problems) > 0 {
		return nil, fmt.Errorf("the ca_server %s refused: %s", s.Minion, value.Str(problems[0]))
	} else if !answer.Has("data") {
		return nil, fmt.Errorf("the ca_server %s failed, or has the older of Salt's two x509 modules: %s", s.Minion, value.Show(result))
	}
	return answer.Get("data"), nil
}

// certificate reads PEM, or the DER that Salt's minions send.
func (s CAServer) certificate(v any) (*x509.Certificate, error) {
	c, err := x509.ParseCertificate([]byte(value.Str(v)))
	if err != nil {
		c, err = pki.Certificate(value.Str(v))
	}
	if err != nil {
		return nil, fmt.Errorf("the ca_server %s sent no certificate: %w", s.Minion, err)
	}
	return c, nil
}

// Draft returns the certificate that the server would make, without its signature, and the issuer's.
func (s CAServer) Draft(ctx context.Context, env *runtime.Env, asked pki.Profile, key crypto.PublicKey) (draft, issuer *x509.Certificate, err error) {
	data, err := s.ask(ctx, env, value.NewDict(), true)
	if err != nil {
		return nil, nil, err
	}
	policy, _ := data.(*value.Dict)
	if issuer, err = s.certificate(policy.Get("signing_cert")); err != nil {
		return nil, nil, err
	}
	terms, err := pki.Terms{Profile: asked}.Under(policy)
	if err != nil {
		return nil, nil, err
	}
	draft, err = terms.Draft(key, pki.KeyIDs{}.Under(policy), issuer)
	return draft, issuer, err
}

// Sign has the server make a certificate. Only the public key leaves this machine.
func (s CAServer) Sign(ctx context.Context, env *runtime.Env, asked pki.Profile, key crypto.PublicKey, ids pki.KeyIDs) (*x509.Certificate, error) {
	der, err := x509.MarshalPKIXPublicKey(key)
	if err != nil {
		return nil, err
	}
	request := pki.Arguments(asked)
	if algorithm, _ := request.Delete("algorithm"); !request.Has("digest") {
		request.Set("digest", algorithm) // the name that Salt's minions prefer
	}
	request.Set("subjectKeyIdentifier", ids.Subject)
	request.Set("authorityKeyIdentifier", ids.Authority)
	request.Set("public_key", string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})))
	data, err := s.ask(ctx, env, request, false)
	if err != nil {
		return nil, err
	}
	c, err := s.certificate(data)
	if err == nil && string(c.RawSubjectPublicKeyInfo) != string(der) {
		return nil, fmt.Errorf("the ca_server %s sent a certificate for another key", s.Minion)
	}
	return c, err
}
