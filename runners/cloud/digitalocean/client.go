// Package digitalocean is the driver for DigitalOcean's droplets.
package digitalocean

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/digitalocean/godo"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/value"
)

// Name is what providers call this driver.
const Name = "digitalocean"

const (
	pageSize = 200
	// tries is how often a request is sent before its failure stands.
	tries = 8
	// The pause between two tries doubles up to maxPause. One that the service asks for may last until maxAskedPause.
	maxPause, maxAskedPause = 30 * time.Second, 5 * time.Minute
)

// Account holds the options that only a provider can set.
type Account struct {
	Token     fn.Text       `arg:"personal_access_token,required" doc:"The API token."`
	URL       string        `arg:"api_url" default:"https://api.digitalocean.com/" doc:"Where the API is."`
	Timeout   time.Duration `arg:"api_timeout" default:"60" doc:"How long one request may take."`
	RetryWait time.Duration `arg:"api_retry_wait" default:"1" doc:"The first pause after a failed request."`
	Rest      *value.Dict   `arg:"**" doc:"Defaults for the machines of the provider."`
}

// Driver is one account.
type Driver struct {
	api       *godo.Client
	retryWait time.Duration
}

// Open returns the driver of a provider. It sends nothing.
func Open(provider *value.Dict) (*Driver, error) {
	a, err := fn.Bind[Account](fn.Args{Keywords: provider})
	if err != nil {
		return nil, err
	}
	base, err := url.Parse(strings.TrimSuffix(strings.TrimSuffix(a.URL, "/"), "/v2") + "/")
	if err != nil || base.Host == "" || base.Scheme != "https" && (base.Scheme != "http" || !isLoopback(base.Hostname())) {
		return nil, errors.New("api_url must be an https URL, or an http one on this machine")
	}
	api, err := godo.New(&http.Client{Timeout: a.Timeout}, godo.SetBaseURL(base.String()), godo.SetUserAgent("natron"),
		godo.SetRequestHeaders(map[string]string{"Authorization": "Bearer " + strings.TrimSpace(a.Token.String())}))
	return &Driver{api, max(a.RetryWait, time.Millisecond)}, err
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

// status returns the HTTP status of a failure, or 0 if there was no answer.
func status(err error) int {
	if answer, ok := errors.AsType[*godo.ErrorResponse](err); ok {
		return answer.Response.StatusCode
	}
	return 0
}

func throttled(err error) bool { return status(err) == http.StatusTooManyRequests }

// undecided reports whether a failed request may have had its effect.
func undecided(err error) bool {
	return status(err) == 0 || status(err) == http.StatusRequestTimeout || status(err) >= 500
}

func transient(err error) bool { return throttled(err) || undecided(err) }

// retry repeats a request, with growing pauses, while it fails in a way that again accepts. Godo's own retries are off,
// since they repeat a POST too.
func (d *Driver) retry(ctx context.Context, again func(error) bool, request func() error) error {
	for try, pause := 1, d.retryWait; ; try, pause = try+1, min(2*pause, maxPause) {
		err := request()
		if err == nil || !again(err) || ctx.Err() != nil {
			return err
		}
		if try == tries {
			return fmt.Errorf("%w (tried %d times)", err, tries)
		}
		if clock.Sleep(ctx, max(pause, askedPause(err))+rand.N(pause/2)) != nil {
			return err
		}
	}
}

// askedPause returns how long a 429 says to wait.
func askedPause(err error) time.Duration {
	answer, ok := errors.AsType[*godo.ErrorResponse](err)
	if !ok || !throttled(err) {
		return 0
	}
	header := answer.Response.Header
	if seconds, err := strconv.Atoi(header.Get("Retry-After")); err == nil {
		return min(time.Duration(seconds)*time.Second, maxAskedPause)
	}
	if reset, err := strconv.ParseInt(header.Get("Ratelimit-Reset"), 10, 64); err == nil {
		return min(time.Until(time.Unix(reset, 0)), maxAskedPause)
	}
	return 0
}

// all reads every page of a list.
func all[T any](ctx context.Context, d *Driver, list func(context.Context, *godo.ListOptions) ([]T, *godo.Response, error)) ([]T, error) {
	var items []T
	for page, last := 1, false; !last; page++ {
		err := d.retry(ctx, transient, func() error {
			more, answer, err := list(ctx, &godo.ListOptions{Page: page, PerPage: pageSize})
			if err == nil {
				items = append(items, more...)
				last = len(more) == 0 || answer.Links == nil || answer.Links.IsLastPage()
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return items, nil
}
