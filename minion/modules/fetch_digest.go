package modules

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/natronhq/natron/internal/lang/hashes"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

// Digest is a hash in lower-case hex, and the name of its algorithm.
type Digest struct{ Kind, Sum string }

// parseDigest reads a bare digest, whose length tells its kind, or one after "kind=" or "kind:".
func parseDigest(text string) (Digest, bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	at := strings.IndexAny(text, "=:")
	sum := text[at+1:]
	if kind := hashes.OfDigits(len(sum)); kind != "" && (at < 0 || text[:at] == kind) && strings.Trim(sum, "0123456789abcdef") == "" {
		return Digest{kind, sum}, true
	}
	return Digest{}, false
}

// Digest returns the hash of the content.
func (f *Fetched) Digest(kind string) (Digest, error) {
	h, err := hashes.New(kind)
	if err != nil {
		return Digest{}, err
	}
	r, err := f.open()
	if err != nil {
		return Digest{}, err
	}
	defer r.Close()
	_, err = io.Copy(h, r)
	return Digest{kind, hex.EncodeToString(h.Sum(nil))}, err
}

// Identity returns the hash that the content was verified against, or else its SHA-256.
func (f *Fetched) Identity() (Digest, error) {
	if f.verified.Sum != "" {
		return f.verified, nil
	} else if f.info.Hash != "" {
		return Digest{"sha256", f.info.Hash}, nil
	}
	return f.Digest("sha256")
}

// Check returns an error unless the content has this hash.
func (d Digest) Check(f *Fetched) error {
	got, err := f.Digest(d.Kind)
	if err != nil {
		return err
	}
	return d.compare(f.Name, got.Sum)
}

func (d Digest) compare(name, sum string) error {
	if sum != d.Sum {
		return fmt.Errorf("the %s hash of %s is %s, and source_hash asks for %s", d.Kind, name, sum, d.Sum)
	}
	return nil
}

// SourceDigest returns the hash that a single source must have, or the zero value if none is asked for.
func SourceDigest(ctx context.Context, env *runtime.Env, r FetchRequest) (Digest, error) {
	if !value.Truth(r.Hash) || r.SkipVerify {
		return Digest{}, nil
	}
	text := value.Str(r.Hash)
	if d, ok := parseDigest(text); ok {
		return d, nil
	}
	if !strings.Contains(text, "://") && !strings.HasPrefix(text, "/") {
		return Digest{}, fmt.Errorf("source_hash is %s, want a digest, sha256=digest, or the URL of a file of digests", value.Show(r.Hash))
	}
	f, err := fetchOne(ctx, env, FetchRequest{Source: r.Hash, SkipVerify: true, Insecure: r.Insecure})
	if err != nil {
		return Digest{}, fmt.Errorf("source_hash: %s", err.Error()) // not wrapped: it is not the source that is missing
	}
	var data []byte
	if err := f.Read(func(r *io.SectionReader) (err error) {
		data, err = io.ReadAll(io.LimitReader(r, 16<<20))
		return err
	}); err != nil {
		return Digest{}, err
	}
	src, _, _ := strings.Cut(value.Str(r.Source), "?")
	names := []string{path.Base(src), path.Base(r.Name)}
	if r.HashName != "" {
		names = []string{r.HashName}
	}
	if d, ok := findDigest(source.Decode(data), names); ok {
		return d, nil
	}
	return Digest{}, fmt.Errorf("%s has no digest for %s; source_hash_name chooses a line", f.Name, ShowURL(r.Source))
}

// findDigest reads what sha256sum and BSD's tools print. It takes the line with the earliest of the names, or else the
// file's only digest.
func findDigest(text string, names []string) (Digest, bool) {
	var last Digest
	distinct := 0
	named := map[string]Digest{}
	for line := range strings.Lines(text) {
		words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n()*=:", r) })
		for i, word := range words {
			d, ok := parseDigest(word)
			if !ok {
				continue
			}
			if d != last {
				last, distinct = d, distinct+1
			}
			for _, name := range append(words, strings.Join(words[i+1:], " ")) {
				for _, name := range [...]string{strings.TrimPrefix(name, "./"), path.Base(name)} {
					if len(d.Sum) > len(named[name].Sum) && name != "." {
						named[name] = d
					}
				}
			}
			break
		}
	}
	for _, name := range names {
		if d, ok := named[strings.TrimPrefix(name, "./")]; ok {
			return d, true
		}
	}
	return last, distinct == 1
}
