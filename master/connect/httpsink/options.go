// Package httpsink is the sink that sends a request for each event.
package httpsink

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/natronhq/natron/master/connect"
	"github.com/natronhq/natron/master/connect/httpclient"
)

// Options configure the sink.
type Options struct {
	httpclient.Options
	Method string `arg:"method" default:"POST" doc:"POST, PUT or PATCH."`
	JSON   any    `arg:"json" doc:"The body: a structure whose strings are templates. The default is the event."`
	Secret string `arg:"secret" doc:"Signs each request by Standard Webhooks: whsec_ and a key in base64."`
}

// Check refuses what would fail for every event.
func (o Options) Check() error {
	_, bodyErr := compile("json", o.JSON)
	errs := []error{bodyErr, o.Options.Check()}
	if !connect.IsSDB(o.Secret) {
		_, err := o.signer()
		errs = append(errs, err)
	}
	if !connect.IsSDB(o.Method) && !slices.Contains([]string{"POST", "PUT", "PATCH"}, strings.ToUpper(o.Method)) {
		errs = append(errs, fmt.Errorf("method is %q, want POST, PUT or PATCH", o.Method))
	}
	return errors.Join(errs...)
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
