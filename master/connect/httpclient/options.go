package httpclient

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/connect"
)

// Options are those that every sink over HTTP has.
type Options struct {
	URL     string      `arg:"url,required" doc:"Where to send the requests."`
	Headers *value.Dict `arg:"headers" doc:"More headers, by name."`
	connect.Credentials
	TLS     connect.TLS   `arg:"tls" doc:"A map with ca, cert, key and server_name."`
	Timeout time.Duration `arg:"timeout" default:"30s" doc:"How long one request may take."`
}

// Check refuses what would fail for every request.
func (o Options) Check() error {
	_, headerErr := o.header("")
	errs := []error{headerErr}
	if !connect.IsSDB(o.URL) {
		_, err := o.address()
		errs = append(errs, err)
	}
	if o.Timeout <= 0 {
		errs = append(errs, fmt.Errorf("timeout is %s, want more than 0", o.Timeout))
	}
	return errors.Join(errs...)
}

// address parses the URL, which its errors do not quote.
func (o Options) address() (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(o.URL))
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("url is no address, want one that begins with https:// or http://")
	}
	if o.TLS.Enabled && u.Scheme == "http" {
		return nil, errors.New("tls is set, but url begins with http://")
	}
	return u, nil
}

// header returns the headers that every request has.
func (o Options) header(contentType string) (http.Header, error) {
	header := http.Header{"Content-Type": {contentType}, "User-Agent": {"natron"}}
	for key, v := range o.Headers.All() {
		name, text := value.Str(key), strings.TrimSpace(value.Str(v))
		_, isList := v.(*value.List)
		_, isMap := v.(*value.Dict)
		switch {
		case name == "" || strings.ContainsFunc(name, outsideToken):
			return nil, fmt.Errorf("headers has the name %q, want one such as X-Token", name)
		case v == nil || isList || isMap || strings.ContainsFunc(text, unicode.IsControl):
			return nil, fmt.Errorf("headers: want one line of text for %s", name)
		}
		header.Set(name, text)
	}
	if o.Username+o.Password != "" {
		(&http.Request{Header: header}).SetBasicAuth(o.Username, o.Password)
	}
	return header, nil
}

func outsideToken(r rune) bool {
	return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
}
