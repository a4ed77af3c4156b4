package gitrepo

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/transport"
)

const gitPort = 9418

// session is one conversation with a remote's git-upload-pack.
type session interface {
	AdvertisedReferencesContext(context.Context) (*packp.AdvRefs, error)
	UploadPack(context.Context, *packp.UploadPackRequest) (*packp.UploadPackResponse, error)
	Close() error
}

// streamSession is a session over SSH or the git protocol. It stands in for go-git's, which connect without a deadline
// and give no way to close a connection during its handshake.
//
// Its methods need no context: the connection is closed when the one that it was opened with ends.
type streamSession struct {
	in  io.Writer
	out io.Reader
	// stderr, if set, returns what the server's program has complained of. It waits for that program's end.
	stderr    func() string
	requested bool
}

// closeWith closes a connection when the context ends, which ends every read and write that waits on it.
func closeWith(ctx context.Context, conn net.Conn) {
	context.AfterFunc(ctx, func() { _ = conn.Close() })
}

func hostPort(host string, port int) string {
	return net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(port))
}

// dialGit opens a session over the git protocol.
func dialGit(ctx context.Context, endpoint *transport.Endpoint) (session, error) {
	address := hostPort(endpoint.Host, cmp.Or(endpoint.Port, gitPort))
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	closeWith(ctx, conn)
	request := packp.GitProtoRequest{
		RequestCommand: transport.UploadPackServiceName, Pathname: endpoint.Path, Host: strings.TrimSuffix(address, ":"+strconv.Itoa(gitPort)),
	}
	return &streamSession{in: conn, out: bufio.NewReader(conn)}, request.Encode(conn)
}

func (s *streamSession) AdvertisedReferencesContext(context.Context) (*packp.AdvRefs, error) {
	refs := packp.NewAdvRefs()
	switch err := refs.Decode(s.out); {
	case errors.Is(err, packp.ErrEmptyAdvRefs), err == nil && refs.IsEmpty():
		return nil, transport.ErrEmptyRemoteRepository
	case errors.Is(err, packp.ErrEmptyInput):
		complaint := ""
		if s.stderr != nil {
			complaint = s.stderr()
		}
		return nil, errors.New(cmp.Or(complaint, "the server closed the connection without an answer"))
	case err != nil:
		return nil, err
	}
	transport.FilterUnsupportedCapabilities(refs.Capabilities)
	return refs, nil
}

func (s *streamSession) UploadPack(_ context.Context, request *packp.UploadPackRequest) (*packp.UploadPackResponse, error) {
	if err := request.Validate(); err != nil {
		return nil, err
	}
	s.requested = true
	w := bufio.NewWriter(s.in)
	err := cmp.Or(request.UploadRequest.Encode(w), request.UploadHaves.Encode(w, true), pktline.NewEncoder(w).EncodeString("done\n"), w.Flush())
	if err != nil {
		return nil, err
	}
	response := packp.NewUploadPackResponse(request)
	return response, response.Decode(io.NopCloser(s.out))
}

// Close tells a server that was asked for nothing that nothing is wanted, so that it logs no error.
func (s *streamSession) Close() error {
	if s.requested {
		return nil
	}
	_, err := s.in.Write(pktline.FlushPkt)
	return err
}
