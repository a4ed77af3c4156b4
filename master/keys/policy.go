package keys

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/pyre"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

// keyPolicy returns the state that the configuration gives a new key. While a file is unusable, keys stay pending.
func (s *Service) keyPolicy(id string) record.KeyState {
	rejected, err := s.listedIn(s.options.AutorejectFile, id)
	if rejected {
		return record.Rejected
	}
	signed := s.options.AutoAccept
	if err == nil && !signed {
		signed, err = s.listedIn(s.options.AutosignFile, id)
	}
	if err != nil {
		s.store.Go(func(tx *store.Tx) {
			if s.refusals.due("", "policy", tx.Now) {
				tx.After(func() { s.log.Error("new keys stay pending", "cause", err) })
			}
		})
	} else if signed {
		return record.Accepted
	}
	return record.Pending
}

// listedIn reports whether a line of a file matches an id, as a glob or as a regular expression.
func (s *Service) listedIn(path, id string) (bool, error) {
	if path == "" {
		return false, nil
	}
	if root := filepath.Clean(s.options.RootDir); !filepath.IsAbs(path) || !strings.HasPrefix(path, root) {
		path = filepath.Join(root, path)
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err == nil && info.Mode()&0o022 != 0 {
		return false, fmt.Errorf("%s can be written by others than its owner", path)
	}
	text, err := os.ReadFile(path)
	for line := range strings.Lines(source.Decode(text)) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		if glob.Match(line, id) {
			return true, nil
		}
		// Not every glob is a valid regular expression.
		if re, notRegexp := pyre.Compile(`(?:`+line+`)\Z`, 0); notRegexp == nil {
			if match, err := re.Match(id); err != nil || match != nil {
				return err == nil, err
			}
		}
	}
	return false, err
}
