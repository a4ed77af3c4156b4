package gitrepo

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// minCommitID is how many digits of its id name a commit.
const minCommitID = 7

// history is a walk from the refs to their ancestors, which goes only as far as it has had to.
type history struct {
	seen    map[plumbing.Hash]bool
	pending []plumbing.Hash
}

func (h *history) add(hashes ...plumbing.Hash) {
	for _, hash := range hashes {
		if !h.seen[hash] {
			h.seen[hash] = true
			h.pending = append(h.pending, hash)
		}
	}
}

// reaches reports whether a branch or tag leads to a commit. The storage also keeps what a forced push has removed.
func (c *Copy) reaches(commit plumbing.Hash) (bool, error) {
	h := &c.history
	if h.seen == nil {
		h.seen = map[plumbing.Hash]bool{}
		for _, hash := range c.refs {
			h.add(plumbing.NewHash(hash))
		}
	}
	for !h.seen[commit] && len(h.pending) > 0 {
		o, err := readObject(c.storage, h.pending[0])
		if err != nil && !errors.Is(err, plumbing.ErrObjectNotFound) { // the history of a shallow repository ends early
			return false, err
		}
		h.pending = h.pending[1:]
		h.add(o.parents...)
		if o.kind == plumbing.TagObject {
			h.add(o.target)
		}
	}
	return h.seen[commit], nil
}

// commit returns the commit that a ref reaches and whose id begins with some digits, or else the zero hash and whether
// there once was one.
func (c *Copy) commit(digits string) (found plumbing.Hash, gone bool, _ error) {
	start, notHex := hex.DecodeString(digits[:len(digits)&^1])
	if notHex != nil || len(digits) < minCommitID {
		return plumbing.ZeroHash, false, nil
	}
	hashes, err := c.storage.HashesWithPrefix(start)
	if err != nil {
		return found, false, err
	}
	for _, hash := range hashes {
		if hash == found || !strings.HasPrefix(hash.String(), digits) {
			continue
		}
		if _, err := c.storage.EncodedObject(plumbing.CommitObject, hash); errors.Is(err, plumbing.ErrObjectNotFound) {
			continue
		} else if err != nil {
			return found, false, err
		}
		switch reached, err := c.reaches(hash); {
		case err != nil:
			return found, false, err
		case !reached:
			gone = true
		case !found.IsZero():
			return found, false, fmt.Errorf("the ids of several commits begin with %s", digits)
		default:
			found = hash
		}
	}
	return found, gone && found.IsZero(), nil
}
