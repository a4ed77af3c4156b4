package modules

import (
	"cmp"
	"context"
	"crypto"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/system/pki"
)

const signRemote = "x509.sign_remote_certificate"

func x509Functions() []*runtime.Func {
	return []*runtime.Func{
		fn.New(signRemote, "Sign another minion's key under a signing policy. x509.certificate_managed calls it on its ca_server.", x509SignRemote),
	}
}

// SigningPolicy returns one of x509_signing_policies, from the pillar or else from the configuration.
func SigningPolicy(ctx context.Context, env *runtime.Env, name string) (*value.Dict, error) {
	pillar, err := env.LoadPillar(ctx)
	if err != nil {
		return nil, err
	}
	for _, place := range []*value.Dict{pillar, env.Config.Opts} {
		if written := place.Dict("x509_signing_policies").Get(name); value.Truth(written) {
			policy, ok := value.Repack(written)
			if !ok {
				return nil, fmt.Errorf("the signing policy %q is not a map, or a list of maps", name)
			}
			return policy, nil
		}
	}
	return nil, fmt.Errorf("x509_signing_policies has no %q", name)
}

type signRemoteArgs struct {
	Policy     string      `arg:"signing_policy,required" doc:"Name of the policy."`
	Request    *value.Dict `arg:"kwargs,required" doc:"public_key, and what the certificate is to say. The policy overrides that."`
	OnlyPolicy bool        `arg:"get_signing_policy_only" doc:"Return the policy without its key, and sign nothing."`
}

func x509SignRemote(ctx context.Context, env *runtime.Env, a signRemoteArgs) (*value.Dict, error) {
	data, err := a.answer(ctx, env)
	if err != nil {
		env.Log.Warn("a request for a certificate was refused", "user", env.User, "cause", err)
		return value.NewDict("data", nil, "errors", []string{err.Error()}), nil
	}
	return value.NewDict("data", data, "errors", value.NewList()), nil
}

func (a signRemoteArgs) answer(ctx context.Context, env *runtime.Env) (any, error) {
	policy, err := SigningPolicy(ctx, env, a.Policy)
	if err == nil {
		err = checkRequester(ctx, env, policy)
	}
	if err != nil {
		return nil, err
	}
	asked, err := requestedProfile(a.Request)
	if err != nil {
		return nil, err
	}
	terms, err := pki.Terms{Profile: asked}.Under(policy)
	if err != nil {
		return nil, err
	}
	signer, issuer, err := terms.Open()
	if err != nil {
		return nil, err
	} else if issuer == nil {
		return nil, errors.New("the signing policy has no signing_cert")
	}
	if a.OnlyPolicy {
		public := policy.Clone()
		for _, private := range []string{"minions", "signing_private_key", "signing_private_key_passphrase"} {
			public.Delete(private)
		}
		public.Set("signing_cert", pki.Encode(issuer))
		return public, nil
	}
	key, err := requestedKey(a.Request.Str("public_key"))
	if err != nil {
		return nil, err
	}
	// A Salt minion replaces a certificate that has an extension which it did not expect.
	c, err := terms.Issue(key, pki.KeyIDs{}.Under(a.Request).Under(policy), issuer, signer)
	if err != nil {
		return nil, err
	} else if c.IsCA && !policy.Has("basicConstraints") {
		return nil, errors.New("a certificate with CA:true needs a signing policy that sets basicConstraints")
	}
	return pki.Encode(c), terms.KeepCopy(c)
}

// checkRequester refuses a job unless it was published by one of a policy's minions.
func checkRequester(ctx context.Context, env *runtime.Env, policy *value.Dict) error {
	if !policy.Has("minions") {
		return nil
	}
	pattern, isText := value.String(policy.Get("minions"))
	minion, published := strings.CutPrefix(env.User, "peer:") // the master names the user of a minion's job so
	if !isText {
		return errors.New("minions of the signing policy is not a glob or a compound target")
	} else if !published {
		return errors.New("the signing policy is for certain minions, and no minion has published this job")
	}
	permitted := glob.Match(pattern, minion)
	if strings.Contains(pattern, "@") {
		question := value.NewDict("__kwarg__", true, "expr", pattern, "minion_id", minion)
		result, err := publishRunner(ctx, env, publishRunnerArgs{Fun: "match.compound_matches", Arg: value.NewList(question)})
		answer, _ := result.(*value.Dict)
		if !answer.Has("res") {
			return cmp.Or(err, errors.New("a compound target in a signing policy needs match.compound_matches in the master's peer_run"))
		}
		permitted = value.Equal(answer.Get("res"), minion)
	}
	if !permitted {
		return fmt.Errorf("%s is not among the minions of the signing policy", minion)
	}
	return nil
}

// requestedProfile takes from a request what a certificate says. It leaves what would name a file or a key of the signer.
func requestedProfile(request *value.Dict) (pki.Profile, error) {
	notForRequesters := []string{"__", "signing_", "public_key", "private_key", "pkcs12_", "ca_server", "path", "copypath", "prepend_cn", "encoding", "append_certs"}
	keywords := value.NewDict()
	for key, v := range request.All() {
		name := value.Str(key)
		if v != nil && !slices.ContainsFunc(notForRequesters, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			keywords.Set(name, v)
		}
	}
	return fn.Bind[pki.Profile](fn.Args{Keywords: keywords})
}

// requestedKey reads PEM, or the DER that Salt's minions send. It never takes a path.
func requestedKey(text string) (crypto.PublicKey, error) {
	if key, err := x509.ParsePKIXPublicKey([]byte(text)); err == nil {
		return key, nil
	}
	key, err := pki.PublicKey(text, "")
	if err != nil {
		return nil, fmt.Errorf("public_key: %w", err)
	}
	return key, nil
}
