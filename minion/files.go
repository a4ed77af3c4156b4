package minion

import (
	"context"
	"errors"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/wire"
)

// masterFiles is the master's file service, over the connection that it returns.
type masterFiles func() (*bus.Client, error)

func askForFiles[Request, Reply any](ctx context.Context, master masterFiles, method wire.Method[Request, Reply], request Request) (none Reply, _ error) {
	client, err := master()
	if err != nil {
		return none, errors.New(err.Error()) // a missing key file must not pass for a missing file of the tree
	}
	return bus.Call(ctx, client, method, request)
}

func (m masterFiles) Envs(ctx context.Context, r wire.Nothing) ([]string, error) {
	return askForFiles(ctx, m, fileserver.EnvsMethod, r)
}

func (m masterFiles) Entries(ctx context.Context, r fileserver.Request) ([]fileserver.Entry, error) {
	return askForFiles(ctx, m, fileserver.EntriesMethod, r)
}

func (m masterFiles) Describe(ctx context.Context, r fileserver.Request) (fileserver.Description, error) {
	return askForFiles(ctx, m, fileserver.DescribeMethod, r)
}

func (m masterFiles) Chunk(ctx context.Context, r fileserver.ChunkRequest) ([]byte, error) {
	return askForFiles(ctx, m, fileserver.ChunkMethod, r)
}
