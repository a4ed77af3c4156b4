package fileserver

import (
	"context"
	"errors"
	"io/fs"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/wire"
)

type request struct{ Env, Path string }

const (
	envsMethod wire.Method[wire.Nothing, []string] = "files.envs"
	listMethod wire.Method[request, []string]      = "files.list"
	readMethod wire.Method[request, []byte]        = "files.read"
)

// Serve offers a source to minions and commands.
func Serve(server *bus.Server, source Source) {
	const everyone = bus.Minions | bus.Commands
	bus.Handle(server, envsMethod, everyone, func(ctx context.Context, _ bus.Peer, _ wire.Nothing) ([]string, error) {
		return source.Envs(ctx)
	})
	bus.Handle(server, listMethod, everyone, func(ctx context.Context, _ bus.Peer, r request) ([]string, error) {
		return source.List(ctx, r.Env, r.Path)
	})
	bus.Handle(server, readMethod, everyone, func(ctx context.Context, _ bus.Peer, r request) ([]byte, error) {
		return source.Read(ctx, r.Env, r.Path)
	})
}

// Remote is a master's source, reached through the connection that the function returns. While no master answers, its
// methods wait.
type Remote func() (*bus.Client, error)

func call[Request, Reply any](ctx context.Context, r Remote, method wire.Method[Request, Reply], request Request) (reply Reply, err error) {
	client, err := r()
	if err != nil {
		return reply, err
	}
	return bus.Call(ctx, client, method, request)
}

// Envs asks the master.
func (r Remote) Envs(ctx context.Context) ([]string, error) {
	return call(ctx, r, envsMethod, wire.Nothing{})
}

// List asks the master.
func (r Remote) List(ctx context.Context, env, prefix string) ([]string, error) {
	return call(ctx, r, listMethod, request{env, prefix})
}

// Read asks the master.
func (r Remote) Read(ctx context.Context, env, path string) ([]byte, error) {
	data, err := call(ctx, r, readMethod, request{env, path})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &NotFound{env, path}
	}
	return data, err
}
