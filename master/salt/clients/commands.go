package clients

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"time"

	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/salt/pack"
)

// submitTimeout bounds the wait for a job's commit, as when a cluster has no leader.
const submitTimeout = 30 * time.Second

// refusal is the error for a caller that has not proved who it is.
type refusal string

func (r refusal) Error() string { return string(r) }

const (
	errEauth    refusal = "Natron takes no eauth or token from Salt's clients; use the HTTP API, or run this as the master's user"
	errNoKey    refusal = "only the master's user may use Salt's clients, since Natron lacks publisher_acl; others can use the HTTP API"
	errWrongKey refusal = "the key is not the one in cachedir/.root_key, which is new at each start of the master; Natron lacks publisher_acl"
)

// Handle returns the answer to a command in clear text. The door passes on only those from the master's own machine.
func (s *Service) Handle(ctx context.Context, load *value.Dict) ([]byte, error) {
	answer, err := s.answer(ctx, load)
	if err == nil {
		return pack.Encode(withBinary(answer))
	}
	s.log.Warn("a command of Salt's client is refused", "cmd", fmt.Sprintf("%.40s", load.Str("cmd")), "cause", err)
	// The client raises the exception of this name. LocalClient knows only two, and shows any other error as it is.
	var failure any = value.NewDict("name", "SaltInvocationError", "message", err.Error())
	if errors.As(err, new(refusal)) {
		failure = value.NewDict("name", "AuthenticationError", "message", err.Error())
	} else if load.Str("cmd") == "publish" {
		failure = err.Error()
	}
	return pack.Encode(withBinary(value.NewDict("error", failure)))
}

func (s *Service) answer(ctx context.Context, load *value.Dict) (*value.Dict, error) {
	if err := s.authenticate(load); err != nil {
		return nil, err
	}
	switch command := load.Str("cmd"); command {
	case "ping":
		return load, nil
	case "publish":
		return s.publish(ctx, load)
	case "runner":
		return s.runner(ctx, load)
	case "wheel":
		return s.wheel(ctx, load)
	default:
		return nil, fmt.Errorf("there is no command %.40q, want ping, publish, runner or wheel", command)
	}
}

func (s *Service) authenticate(load *value.Dict) error {
	for _, credentials := range []*value.Dict{load, load.Dict("kwargs")} {
		if value.Truth(credentials.Get("eauth")) || value.Truth(credentials.Get("token")) {
			return errEauth
		}
	}
	switch key := load.Str("key"); {
	case s.unavailable != nil:
		return s.unavailable
	case key == "":
		return errNoKey
	case subtle.ConstantTimeCompare([]byte(key), []byte(s.key)) != 1:
		return errWrongKey
	}
	return nil
}

// publish starts a job on minions. It gets an id of the master's choosing, which the client reads from the answer.
func (s *Service) publish(ctx context.Context, load *value.Dict) (*value.Dict, error) {
	if _, several := value.Items(load.Get("fun")); several {
		return nil, errors.New("Natron lacks compound commands; start one job for each function")
	}
	extra := load.Dict("kwargs")
	for _, name := range []string{"module_executors", "executor_opts"} {
		if value.Truth(extra.Get(name)) {
			return nil, fmt.Errorf("Natron lacks the argument %s", name)
		}
	}
	spec, err := specOf(wire.Local, load, load.Get("arg"), nil)
	if err != nil {
		return nil, err
	}
	spec.Target.V, spec.TargetType = load.Get("tgt"), load.Str("tgt_type")
	if delimiter := extra.Str("delimiter"); delimiter != ":" {
		spec.Delimiter = delimiter
	}
	// The request does not say how long the client waits. By default it gives up on an absent minion after this time.
	spec.TTL = s.config.Timeout + s.config.GatherJobTimeout
	for _, name := range []string{"ret", "ret_config", "ret_kwargs", "metadata"} {
		for _, given := range []any{load.Get(name), extra.Get(name)} {
			if value.Truth(given) {
				spec.Options = spec.Options.Clone()
				spec.Options.Set(name, given)
			}
		}
	}
	started, err := s.submit(ctx, spec)
	if err != nil {
		return nil, err
	}
	job := value.NewDict("jid", nil, "minions", started.Minions, "missing", started.Unknown)
	if started.JID != "" {
		job.Set("jid", started.JID)
		if err := s.cacheJob(spec, started); err != nil {
			return nil, fmt.Errorf("the job %s has started, but Salt's client cannot wait for it: %w", started.JID, err)
		}
	}
	return value.NewDict("enc", "clear", "load", job), nil
}

// runner starts a runner, whose result the client takes from the event of its return.
func (s *Service) runner(ctx context.Context, load *value.Dict) (*value.Dict, error) {
	_, jid, err := s.startOnMaster(ctx, wire.Runner, load, load.Dict("kwarg"))
	return value.NewDict("tag", "salt/run/"+jid, "jid", jid), err
}

// wheel runs a wheel function to its end.
func (s *Service) wheel(ctx context.Context, load *value.Dict) (*value.Dict, error) {
	spec, jid, err := s.startOnMaster(ctx, wire.Wheel, load, load)
	if err != nil {
		return nil, err
	}
	tag := "salt/wheel/" + jid
	data := value.NewDict("fun", "wheel."+spec.Call.Fun, "jid", jid, "tag", tag, "user", spec.User)
	err = s.client.Await(ctx, jid, func(ret wire.Return) error {
		data.Update(value.NewDict("return", ret.Value.V, "success", ret.Code == 0))
		return nil
	})
	return value.NewDict("tag", tag, "data", data), err
}

// clientKeywords are what Salt's clients put beside a function's own keywords.
var clientKeywords = []string{
	"arg", "kwarg", "cmd", "fun", "key", "user", "client", "eauth", "token", "username", "password",
	"full_return", "print_event", "__jid__", "__tag__", "__user__",
}

// startOnMaster starts a runner or wheel function. Its arguments are under arg and kwarg, or beside those.
func (s *Service) startOnMaster(ctx context.Context, kind wire.Kind, load, arguments *value.Dict) (wire.Spec, string, error) {
	keywords := arguments.Clone()
	for _, name := range clientKeywords {
		keywords.Delete(name)
	}
	keywords.Update(arguments.Dict("kwarg"))
	spec, err := specOf(kind, load, arguments.Get("arg"), keywords)
	if err != nil {
		return spec, "", err
	}
	started, err := s.submit(ctx, spec)
	return spec, started.JID, err
}

// specOf returns the job of a command. Keywords may also be among the positional arguments, in Salt's two spellings.
func specOf(kind wire.Kind, load *value.Dict, arg any, keywords *value.Dict) (wire.Spec, error) {
	function, _ := value.String(load.Get("fun"))
	if function == "" {
		return wire.Spec{}, errors.New("the command names no function")
	}
	given, isList := value.Items(arg)
	if !isList && arg != nil {
		return wire.Spec{}, fmt.Errorf("arg is a %s, want a list", value.TypeName(arg))
	}
	positional, named := yaml.Keywords(given)
	named.Update(keywords)
	call := wire.CallOf(function, fn.Args{Positional: positional, Keywords: named})
	return wire.Spec{Kind: kind, Call: call, User: cmp.Or(load.Str("user"), client.User())}, nil
}
