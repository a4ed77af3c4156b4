package httpclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/connect"
)

// maxRetryAfter bounds the wait that a server can ask for, so that a wrong one does not stop the sink for good.
const maxRetryAfter = time.Hour

// verdict returns nil for a delivery. Only a status that blames the body is a refusal: a wrong URL, method or credential
// hits every event, and those must wait for the correction.
func (c *Client) verdict(response *http.Response, answer string) error {
	code := response.StatusCode
	if code >= 200 && code < 300 {
		return nil
	}
	err := fmt.Errorf("the server answered %s", strings.TrimSpace(fmt.Sprint(code, " ", http.StatusText(code))))
	if wait := retryAfter(response.Header, time.Now()); wait > 0 {
		return &connect.BusyError{Err: err, Wait: wait}
	}
	switch code {
	case http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		if response.Header.Get("Retry-After") != "" {
			return err
		}
		// Go's server and nginx say so with a 400.
		if c.address.Scheme == "http" && strings.Contains(answer, "HTTP request") && strings.Contains(answer, "HTTPS") {
			return fmt.Errorf("%w: url should begin with https://", err)
		}
		if reason := c.excerpt(answer); reason != "" {
			err = fmt.Errorf("%w: %s", err, reason)
		}
		return &connect.RefusedError{Err: err}
	}
	if code >= 300 && code < 400 {
		return fmt.Errorf("%w, a redirect that is not followed: set url to the final address", err)
	}
	return err
}

// retryAfter returns the wait that an answer asks for, or at most 0. A date counts from the server's clock if that is known.
func retryAfter(header http.Header, now time.Time) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	until, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		now = date
	}
	return min(until.Sub(now), maxRetryAfter)
}

// failure words the error of a request that got no answer. It wraps nothing that holds the URL.
func (c *Client) failure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if withURL := new(url.Error); errors.As(err, &withURL) {
		if withURL.Timeout() {
			return fmt.Errorf("the server did not answer in time (timeout is %s)", c.client.Timeout)
		}
		err = withURL.Err
	}
	return fmt.Errorf("the request failed: %s", c.excerpt(err.Error()))
}

// excerpt returns the beginning of a text from elsewhere, on one line and without secrets.
func (c *Client) excerpt(text string) string {
	const longest = 300
	words := strings.FieldsFunc(c.secrets.Replace(text), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	line := strings.Join(words, " ")
	return strings.ToValidUTF8(line[:min(len(line), longest)], "")
}

// masker hides the parts of a request that a server or the client may quote. Any of a URL's may be its secret.
func masker(address *url.URL, header http.Header, configured *value.Dict) *strings.Replacer {
	const shortestToken = 8
	whole := []string{address.Host, address.Hostname(), address.Path, address.EscapedPath(), address.RawQuery}
	pieces := slices.Concat(strings.Split(address.Path, "/"), strings.Split(address.EscapedPath(), "/"), strings.Fields(header.Get("Authorization")))
	for _, values := range address.Query() {
		pieces = append(pieces, values...)
	}
	for _, v := range configured.All() {
		pieces = append(pieces, strings.Fields(value.Str(v))...)
	}
	secrets := slices.Concat(
		slices.DeleteFunc(whole, func(text string) bool { return len(text) < value.MinSecret }),
		slices.DeleteFunc(pieces, func(text string) bool { return len(text) < shortestToken }),
	)
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, value.Masked)
	}
	return strings.NewReplacer(pairs...)
}
