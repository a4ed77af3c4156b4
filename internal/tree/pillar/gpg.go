package pillar

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/slots"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/tree/render"
)

const (
	armorBegin = "-----BEGIN PGP MESSAGE-----"
	armorEnd   = "-----END PGP MESSAGE-----"
	gpgTime    = time.Minute
	// maxCached bounds the bytes of decrypted text that are kept, so that a fleet does not cost a process a value and minion.
	maxCached = 32 << 20
)

// GPGOptions configure the gpg renderer.
type GPGOptions struct {
	Keydir      string `arg:"gpg_keydir" doc:"Folder of the keys; by default gpgkeys beside the configuration."`
	MustSucceed bool   `arg:"gpg_decrypt_must_succeed" default:"True" doc:"If False, what cannot be decrypted stays as it is."`
}

// gpgSlots are apart from those of other programs, whose holders may all be waiting for one message.
var gpgSlots = slots.NewPool(8)

// GPG decrypts through the gpg program. It is safe for concurrent use.
type GPG struct {
	options GPGOptions
	running singleflight.Group
	mu      sync.Mutex
	cache   map[string]string
	cached  int
}

// NewGPG reads the configuration.
func NewGPG(cfg *config.Files) (*GPG, error) {
	options, err := config.Section[GPGOptions](cfg)
	options.Keydir = cmp.Or(options.Keydir, filepath.Join(cfg.Dir, "gpgkeys"))
	return &GPG{options: options}, err
}

// Stage is the renderer "gpg".
func (g *GPG) Stage(ctx context.Context, _ *render.Renderer, file render.File, input any) (any, error) {
	plain, err := g.Decrypt(ctx, input)
	if err != nil {
		return nil, &source.Error{File: file.Name, Err: err}
	}
	return plain, nil
}

// Decrypt returns a copy of a value with each PGP message in it replaced by its text, marked as secret. A message
// that came from an event stays as it is: its sender may not be one who can read it.
func (g *GPG) Decrypt(ctx context.Context, v any) (any, error) {
	var failure error
	plain := value.MapLeaves(v, func(leaf any) any {
		if s, ok := value.String(leaf); ok && failure == nil && strings.Contains(s, armorBegin) {
			leaf, failure = g.decryptText(ctx, leaf)
		}
		return leaf
	})
	return plain, failure
}

func (g *GPG) decryptText(ctx context.Context, text any) (any, error) {
	var b value.Builder
	s, at := value.Str(text), 0
	for {
		before, rest, _ := strings.Cut(s[at:], armorBegin)
		_, after, whole := strings.Cut(rest, armorEnd)
		if !whole {
			break
		}
		start, end := at+len(before), len(s)-len(after)
		message := value.Substring(text, start, end)
		if value.Marks(message)&value.Event == 0 {
			if plain, err := g.decryptMessage(ctx, s[start:end]); err == nil {
				message = value.Marked(plain, value.Secret)
			} else if g.options.MustSucceed {
				return nil, err
			}
		}
		b.Write(value.Substring(text, at, start))
		b.Write(message)
		at = end
	}
	b.Write(value.Substring(text, at, len(s)))
	if value.Str(b.Value()) == s {
		return text, nil
	}
	// As in Salt, line breaks at the end go, whether the file's or the message's.
	return value.Substring(b.Value(), 0, len(strings.TrimRight(value.Str(b.Value()), "\n"))), nil
}

func (g *GPG) decryptMessage(ctx context.Context, message string) (string, error) {
	result := g.running.DoChan(message, func() (_ any, err error) {
		defer panics.Recover(&err)
		g.mu.Lock()
		plain, known := g.cache[message]
		g.mu.Unlock()
		if known {
			return plain, nil
		}
		plain, err = g.run(context.WithoutCancel(ctx), message)
		if err != nil {
			return "", err
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		g.cached += len(message) + len(plain)
		if g.cache == nil || g.cached > maxCached {
			g.cache, g.cached = map[string]string{}, 0
		}
		g.cache[message] = plain
		return plain, nil
	})
	select {
	case r := <-result:
		plain, _ := r.Val.(string)
		return plain, r.Err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func (g *GPG) run(ctx context.Context, message string) (string, error) {
	ctx, release, err := gpgSlots.Acquire(ctx)
	if err != nil {
		return "", err
	}
	defer release()
	ctx, cancel := context.WithTimeout(ctx, gpgTime)
	defer cancel()
	// Gpg fails for a signature whose key it lacks. A message need not be signed at all, so none is checked.
	cmd := exec.CommandContext(ctx, "gpg", "--homedir", g.options.Keydir, "--batch", "--no-tty", "--quiet", "--skip-verify", "--decrypt")
	// A message that was pasted on one line has its line breaks spelt out.
	cmd.Stdin, cmd.WaitDelay = strings.NewReader(strings.ReplaceAll(message, `\n`, "\n")+"\n"), time.Second
	plain, err := cmd.Output()
	if exit := new(exec.ExitError); errors.As(err, &exit) && len(exit.Stderr) > 0 {
		err = errors.New(string(bytes.ReplaceAll(bytes.TrimSpace(exit.Stderr), []byte("\n"), []byte("; "))))
	}
	if err != nil {
		return "", fmt.Errorf("cannot decrypt a value with the keys in %s: %w", g.options.Keydir, err)
	}
	return string(plain), nil
}
