// Package httpsink is the sink that sends a request for each event.
package httpsink

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/connect"
)

// Options configure the sink.
type Options struct {
	URL     string      `arg:"url,required" doc:"Where to send each event."`
	Method  string      `arg:"method" default:"POST" doc:"POST, PUT or PATCH."`
	JSON    any         `arg:"json" doc:"The body: a structure whose strings are templates. The default is the event."`
	Headers *value.Dict `arg:"headers" doc:"More headers, by name."`
	Secret  string      `arg:"secret" doc:"Signs each request by Standard Webhooks: whsec_ and a key in base64."`
	connect.Credentials
	TLS     connect.TLS   `arg:"tls" doc:"A map with ca, cert, key and server_name."`
	Timeout time.Duration `arg:"timeout" default:"30s" doc:"How long one request may take."`
}

// Check refuses what would fail for every event.
func (o Options) Check() error {
	_, bodyErr := compile("json", o.JSON)
	_, headerErr := o.header()
	errs := []error{bodyErr, headerErr}
	if !connect.IsSDB(o.URL) {
		_, err := o.address()
		errs = append(errs, err)
	}
	if !connect.IsSDB(o.Secret) {
		_, err := o.signer()
		errs = append(errs, err)
	}
	if !connect.IsSDB(o.Method) && !slices.Contains([]string{"POST", "PUT", "PATCH"}, strings.ToUpper(o.Method)) {
		errs = append(errs, fmt.Errorf("method is %q, want POST, PUT or PATCH", o.Method))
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
		return nil, errors.New("url is no address, want one such as https://chat.example.com/hook")
	}
	if o.TLS.Enabled && u.Scheme == "http" {
		return nil, errors.New("tls is set, but url begins with http://")
	}
	return u, nil
}

// signer returns nil if there is no secret.
func (o Options) signer() (*webhooks.Webhook, error) {
	if o.Secret == "" {
		return nil, nil
	}
	signer, err := webhooks.NewWebhook(strings.TrimSpace(o.Secret))
	if err != nil {
		return nil, errors.New("secret is no key, want whsec_ followed by base64, such as that of `openssl rand -base64 32`")
	}
	return signer, nil
}

// header returns the headers that every request has.
func (o Options) header() (http.Header, error) {
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"natron"}}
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
