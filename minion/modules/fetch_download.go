package modules

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/hashes"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/version"
	"github.com/natronhq/natron/minion/runtime"
)

// downloadStall is how long a server may send nothing.
const downloadStall = 2 * time.Minute

// FileCache returns a path in the cache of files, which only the minion's user can enter.
func FileCache(env *runtime.Env, names ...string) string {
	return filepath.Join(env.Config.DataDir, "cache", filepath.Join(names...))
}

func downloadPath(env *runtime.Env, src string) string {
	key := sha256.Sum256([]byte(src))
	name := path.Base(ShowURL(src))
	if !filepath.IsLocal(name) || name == "." || len(name) > 200 {
		name = "file"
	}
	return FileCache(env, "downloads", hex.EncodeToString(key[:16]), name)
}

// sendRequest sends one request on a connection of its own. Its errors do not quote the URL.
func sendRequest(request *http.Request, config *tls.Config) (*http.Response, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	// With compression, Go would unpack a .gz file that a server labels as encoded, and its hash would differ.
	transport.TLSClientConfig, transport.DisableKeepAlives, transport.DisableCompression = config, true, true
	if request.Header.Get("User-Agent") == "" {
		request.Header.Set("User-Agent", "Natron/"+version.Natron())
	}
	client := http.Client{Transport: transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		next.Header.Del("Referer")
		if len(via) >= 10 {
			return errors.New("there are more than 10 redirects")
		}
		return nil
	}}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return response, err
}

// download streams a URL into the cache, unless the copy there has the right hash. Content with a wrong one is not kept.
func download(ctx context.Context, env *runtime.Env, f *Fetched, r FetchRequest, want Digest) error {
	if want.Sum != "" && want.Check(f) == nil {
		return nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(downloadStall, func() { cancel(errors.New("the server sent nothing for " + downloadStall.String())) })
	defer stall.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSpace(value.Str(r.Source)), nil)
	if err != nil {
		return fmt.Errorf("%s is not a valid URL", f.Name)
	}
	var etag string
	if r.UseETag && want.Sum == "" { // with a hash, the cached copy is known to be wrong
		etag = cachedETag(f.Path)
	}
	if etag != "" {
		request.Header.Set("If-None-Match", etag)
	}
	response, err := sendRequest(request, &tls.Config{InsecureSkipVerify: r.Insecure})
	if err != nil {
		return fmt.Errorf("cannot download %s: %w", f.Name, err)
	}
	defer response.Body.Close()
	if code := response.StatusCode; code == http.StatusNotFound || code == http.StatusGone {
		return noSourceError("cannot download " + f.Name + ": " + response.Status)
	} else if code == http.StatusNotModified && etag != "" {
		return nil
	} else if code != http.StatusOK {
		return fmt.Errorf("cannot download %s: %s", f.Name, response.Status)
	}
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o700); err != nil {
		return err
	}
	// The old tag goes first, so that it is never found beside new content.
	if err := os.Remove(f.Path + etagSuffix); err != nil && !safefile.Missing(err) {
		return err
	}
	body := &downloadBody{from: response.Body, stall: stall, name: f.Name, want: want}
	body.hash, _ = hashes.New(want.Kind) // nil without a hash
	if err := safefile.Copy(safefile.Host, f.Path, body, safefile.Attrs{}); err != nil {
		return err
	}
	etag = response.Header.Get("ETag")
	if !r.UseETag || etag == "" {
		return nil
	}
	// No later run would repair a copy that a power cut left empty beside its tag.
	if err := safefile.Flush(safefile.Host, f.Path); err != nil {
		return err
	}
	return safefile.Write(f.Path+etagSuffix, []byte(etag), safefile.Attrs{})
}

// etagSuffix names the file beside a download that holds its ETag.
const etagSuffix = ".etag"

// cachedETag returns the ETag of a download that is in the cache, or "".
func cachedETag(cached string) string {
	if _, err := os.Stat(cached); err != nil {
		return ""
	}
	etag, _ := os.ReadFile(cached + etagSuffix) // without one, the file is downloaded again
	return string(etag)
}

// downloadBody ends in an error if the hash is wrong.
type downloadBody struct {
	from  io.Reader
	stall *time.Timer
	name  string
	want  Digest
	hash  hash.Hash
}

func (b *downloadBody) Read(p []byte) (int, error) {
	n, err := b.from.Read(p)
	b.stall.Reset(downloadStall)
	if err != nil && !errors.Is(err, io.EOF) {
		return n, fmt.Errorf("cannot download %s: %w", b.name, err)
	}
	if b.hash != nil {
		b.hash.Write(p[:n])
		if err != nil {
			if wrong := b.want.compare(b.name, hex.EncodeToString(b.hash.Sum(nil))); wrong != nil {
				err = wrong
			}
		}
	}
	return n, err
}
