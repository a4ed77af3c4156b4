package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/natronhq/natron/internal/panics"
)

var errBadRemote = errors.New("want a remote, or a map from one remote to a list of its options")

// check refuses what can never work.
func (m *Mirror) check() error {
	endpoint, err := transport.NewEndpoint(m.address)
	switch {
	case err != nil:
		return errors.New("a remote is not a URL") // the cause would quote its password
	case !slices.Contains([]string{"file", "git", "ssh", "http", "https"}, endpoint.Protocol):
		return fmt.Errorf("%s: want a file, git, ssh, http or https URL", m.URL)
	case endpoint.Protocol == "http" && m.access.Password != "" && !m.access.InsecureAuth:
		return fmt.Errorf("%s: the password would travel in the clear; use https, or set insecure_auth", m.URL)
	}
	return nil
}

func wanted(ref string) bool {
	return strings.HasPrefix(ref, branchPrefix) || strings.HasPrefix(ref, tagPrefix)
}

// download stores what the remote's branches and tags need, and returns them.
func (m *Mirror) download(ctx context.Context, into *filesystem.Storage, known map[string]string) (map[string]string, error) {
	endpoint, err := transport.NewEndpoint(m.address)
	if err != nil {
		return nil, err
	}
	if endpoint.Protocol == "file" {
		return copyLocal(ctx, endpoint.Path, into)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil) // closes the connections
	refs, err := m.downloadFrom(ctx, watchdog{cancel}, endpoint, into, known)
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx) // err tells only of a closed connection
	}
	return refs, err
}

func (m *Mirror) downloadFrom(ctx context.Context, timer watchdog, endpoint *transport.Endpoint, into *filesystem.Storage, known map[string]string) (map[string]string, error) {
	stop := timer.start(m.timeouts.handshake)
	defer stop()
	remote, err := m.connect(ctx, endpoint)
	if err != nil {
		return nil, err
	}
	defer remote.Close()
	offered, err := remote.AdvertisedReferencesContext(ctx)
	if errors.Is(err, transport.ErrEmptyRemoteRepository) && len(known) == 0 {
		return map[string]string{}, nil // a new repository; one that has lost every ref keeps its last copy
	} else if err != nil {
		return nil, err
	}
	stop()
	refs, request := map[string]string{}, packp.NewUploadPackRequestFromCapabilities(offered.Capabilities)
	for name, hash := range offered.References {
		if !wanted(name) {
			continue
		}
		refs[name] = hash.String()
		if into.HasEncodedObject(hash) != nil {
			request.Wants = append(request.Wants, hash)
		}
	}
	if len(request.Wants) == 0 {
		return refs, nil
	}
	for name, hash := range known {
		if strings.HasPrefix(name, branchPrefix) && into.HasEncodedObject(plumbing.NewHash(hash)) == nil {
			request.Haves = append(request.Haves, plumbing.NewHash(hash))
		}
	}
	stop = timer.start(m.timeouts.idle)
	response, err := remote.UploadPack(ctx, request)
	stop()
	if err != nil {
		return nil, err
	}
	defer response.Close()
	var pack io.Reader = timeoutReader{response, timer, m.timeouts.idle}
	if request.Capabilities.Supports(capability.Sideband64k) {
		pack = sideband.NewDemuxer(sideband.Sideband64k, pack)
	} else if request.Capabilities.Supports(capability.Sideband) {
		pack = sideband.NewDemuxer(sideband.Sideband, pack)
	}
	return refs, packfile.UpdateObjectStorage(into, pack)
}

// connect opens a session, whose connections last until the context ends.
func (m *Mirror) connect(ctx context.Context, endpoint *transport.Endpoint) (session, error) {
	switch endpoint.Protocol {
	case "git":
		return dialGit(ctx, endpoint)
	case "ssh":
		return dialSSH(ctx, endpoint, m.access)
	}
	// Credentials leave the URL, which the library's errors quote.
	var auth transport.AuthMethod
	if m.access.Password != "" {
		auth = &githttp.BasicAuth{Username: m.access.User, Password: m.access.Password}
	} else if endpoint.User != "" {
		auth = &githttp.BasicAuth{Username: endpoint.User, Password: endpoint.Password}
	}
	endpoint.User, endpoint.Password, endpoint.InsecureSkipTLS = "", "", !m.access.SSLVerify
	// A connection that has gone silent must not be kept for the next fetch, as HTTP/2 would.
	connections := http.DefaultTransport.(*http.Transport).Clone()
	connections.DisableKeepAlives = true
	return githttp.NewClient(&http.Client{Transport: connections}).NewUploadPackSession(endpoint, auth)
}

// copyLocal fetches from a repository on this machine, and needs no git program.
func copyLocal(ctx context.Context, dir string, into *filesystem.Storage) (map[string]string, error) {
	candidates := []string{filepath.Join(dir, ".git"), dir, dir + ".git"}
	i := slices.IndexFunc(candidates, func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, "HEAD"))
		return err == nil
	})
	if i < 0 {
		return nil, transport.ErrRepositoryNotFound
	}
	from := openStorage(candidates[i])
	all, err := from.IterReferences()
	if err != nil {
		return nil, err
	}
	refs, tips := map[string]string{}, []plumbing.Hash{}
	err = all.ForEach(func(ref *plumbing.Reference) error {
		if ref.Type() == plumbing.HashReference && wanted(ref.Name().String()) {
			refs[ref.Name().String()], tips = ref.Hash().String(), append(tips, ref.Hash())
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	missing, err := missingObjects(ctx, from, into, tips)
	if err != nil || len(missing) == 0 {
		return refs, err
	}
	// One pack is stored whole or not at all, so an object that is there has everything that it names.
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() {
		writer.CloseWithError(panics.Catch(func() error {
			_, err := packfile.NewEncoder(writer, from, false).Encode(missing, 0)
			return err
		}))
	}()
	return refs, packfile.UpdateObjectStorage(into, reader)
}

func missingObjects(ctx context.Context, from, into *filesystem.Storage, pending []plumbing.Hash) ([]plumbing.Hash, error) {
	shallow, err := from.Shallow()
	if err != nil {
		return nil, err
	}
	var missing []plumbing.Hash
	for seen := map[plumbing.Hash]bool{}; len(pending) > 0 && ctx.Err() == nil; pending = pending[1:] {
		hash := pending[0]
		if seen[hash] {
			continue
		}
		seen[hash] = true
		if into.HasEncodedObject(hash) == nil {
			continue
		}
		o, err := readObject(from, hash)
		if err != nil {
			return nil, err
		}
		missing = append(missing, hash)
		if !slices.Contains(shallow, hash) {
			pending = append(pending, o.parents...)
		}
		if !o.target.IsZero() {
			pending = append(pending, o.target)
		}
		for _, e := range o.entries {
			pending = append(pending, e.hash)
		}
	}
	return missing, ctx.Err()
}
