package fileserver

import (
	"context"
	"io"

	"github.com/natronhq/natron/internal/host/slots"
	"github.com/natronhq/natron/internal/wire"
)

// chunkSize leaves a chunk room in one message of the bus.
const chunkSize = 1<<20 - 1<<10

// Request names a file, or the prefix of a listing.
type Request struct{ Env, Path string }

// ChunkRequest names the bytes of a file from an offset.
type ChunkRequest struct {
	Env, Path string
	Offset    int64
}

// Description is an Info, with the bytes of a small file.
type Description struct {
	Info Info
	Data []byte
}

// The requests that a Service answers.
const (
	EnvsMethod     wire.Method[wire.Nothing, []string] = "files.envs"
	EntriesMethod  wire.Method[Request, []Entry]       = "files.list"
	DescribeMethod wire.Method[Request, Description]   = "files.stat"
	ChunkMethod    wire.Method[ChunkRequest, []byte]   = "files.chunk"
)

// Service offers a source to minions and commands, whatever protocol they speak.
type Service struct{ Source Source }

// requestSlots bounds the threads that a fleet's requests can block on a slow disk.
var requestSlots = slots.NewPool(64)

// inSlot calls answer once one of the requestSlots is free.
func inSlot[Reply any](ctx context.Context, answer func() (Reply, error)) (none Reply, _ error) {
	slot := requestSlots.Request(nil)
	defer slot.Release()
	if err := slot.Wait(ctx); err != nil {
		return none, err
	}
	return answer()
}

// Envs returns the environments.
func (s Service) Envs(ctx context.Context, _ wire.Nothing) ([]string, error) {
	return inSlot(ctx, func() ([]string, error) { return s.Source.Envs(ctx) })
}

// Entries returns the files and folders below a prefix.
func (s Service) Entries(ctx context.Context, r Request) ([]Entry, error) {
	return inSlot(ctx, func() ([]Entry, error) { return Entries(ctx, s.Source, r.Env, r.Path) })
}

// Describe returns a file's size, mode and hash, and its bytes if they are few.
func (s Service) Describe(ctx context.Context, r Request) (Description, error) {
	return inSlot(ctx, func() (Description, error) {
		info, err := Stat(ctx, s.Source, r.Env, r.Path)
		return Description{info, info.data}, err
	})
}

// Chunk returns a file's next bytes, or none at its end.
func (s Service) Chunk(ctx context.Context, r ChunkRequest) ([]byte, error) {
	return inSlot(ctx, func() ([]byte, error) {
		file, err := Open(ctx, s.Source, r.Env, r.Path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		if _, err := file.Seek(r.Offset, io.SeekStart); err != nil {
			return nil, err
		}
		return io.ReadAll(io.LimitReader(file, chunkSize))
	})
}
