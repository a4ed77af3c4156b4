package modules

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/minion/runtime"
)

func httpFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("http.query", "Send an HTTP request and return the answer.", httpQuery),
		fn.New("http.wait_for_successful_query", "Repeat an HTTP request until it succeeds, and return the last answer.", httpWait),
	}
}

// maxHTTPBody is the size of the largest answer to a query.
const maxHTTPBody = 64 << 20

// HTTPRequest are the arguments that describe a request, but for its URL.
type HTTPRequest struct {
	Method     string        `arg:"method" default:"GET" doc:"The method."`
	Params     *value.Dict   `arg:"params" doc:"What to add to the URL's query."`
	Data       any           `arg:"data" doc:"The body. A map is sent as a form. If the Content-Type is JSON's, a map or a list is sent as JSON."`
	JSON       any           `arg:"json,keyword" doc:"A value to send as JSON, in the place of data. The Content-Type is then application/json by default."`
	DataFile   string        `arg:"data_file" doc:"File on this machine that has the body."`
	HeaderDict *value.Dict   `arg:"header_dict" doc:"Headers."`
	HeaderList any           `arg:"header_list" doc:"Headers, each as Name: value."`
	Username   string        `arg:"username" doc:"User for basic authentication."`
	Password   fn.Text       `arg:"password" doc:"That user's password."`
	VerifySSL  bool          `arg:"verify_ssl,keyword" default:"True" doc:"Check the server's certificate."`
	CABundle   string        `arg:"ca_bundle,keyword" doc:"File of the authorities to trust, in the place of the system's."`
	Cert       []string      `arg:"cert,keyword" doc:"File with a client certificate and its key, or a list of the two files."`
	Agent      string        `arg:"agent,keyword" doc:"The User-Agent header."`
	Timeout    time.Duration `arg:"timeout,keyword" default:"1h" doc:"Time limit of one request."`
	_          fn.Ignores    `arg:"backend,hide_fields,decode_body,node,port,stream"`
	_          fn.Lacks      `arg:"auth,header_file,data_render,data_renderer,header_render,header_renderer,template_dict,cookies,cookie_jar,persist_session,formdata,text_out,headers_out,decode_out,handle,test_url"`
}

// HTTPAnswer is what a server said.
type HTTPAnswer struct {
	Status int
	Header http.Header
	Body   string
}

// Send sends the request. A status that tells of a failure is no error.
func (a HTTPRequest) Send(ctx context.Context, address any) (HTTPAnswer, error) {
	if a.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, a.Timeout, errors.New("there was no answer in time"))
		defer cancel()
	}
	request, err := a.build(ctx, address)
	if err != nil {
		return HTTPAnswer{}, err
	}
	config, err := a.tls()
	if err != nil {
		return HTTPAnswer{}, err
	}
	response, err := sendRequest(request, config)
	if err != nil {
		return HTTPAnswer{}, fmt.Errorf("%s: %w", ShowURL(address), err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxHTTPBody+1))
	if len(body) > maxHTTPBody {
		return HTTPAnswer{}, fmt.Errorf("the answer of %s is larger than %d MiB", ShowURL(address), maxHTTPBody>>20)
	}
	return HTTPAnswer{response.StatusCode, response.Header, string(body)}, err
}

func encodeForm(fields *value.Dict) string {
	var pairs []string
	for name, v := range fields.All() {
		items, isList := value.Items(v)
		if !isList {
			items = []any{v}
		}
		for _, item := range items {
			pairs = append(pairs, url.QueryEscape(value.Str(name))+"="+url.QueryEscape(value.Str(item)))
		}
	}
	return strings.Join(pairs, "&")
}

func (a HTTPRequest) build(ctx context.Context, address any) (*http.Request, error) {
	header, err := a.header()
	if err != nil {
		return nil, err
	}
	body, contentType, err := a.body(header.Get("Content-Type"))
	if err != nil {
		return nil, err
	}
	if _, given := header["Content-Type"]; !given && body != "" {
		header.Set("Content-Type", contentType)
	}
	request, err := http.NewRequestWithContext(ctx, strings.ToUpper(a.Method), value.Str(address), strings.NewReader(body))
	if err != nil || !IsDownload(address) {
		return nil, fmt.Errorf("%s %s is not a valid http or https request", a.Method, ShowURL(address))
	}
	request.URL.RawQuery = strings.Trim(request.URL.RawQuery+"&"+encodeForm(a.Params), "&")
	request.Header = header
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	if a.Username != "" {
		request.SetBasicAuth(a.Username, a.Password.String())
	}
	return request, nil
}

func (a HTTPRequest) header() (http.Header, error) {
	header := http.Header{"User-Agent": {a.Agent}}
	for name, v := range a.HeaderDict.All() {
		header.Set(value.Str(name), value.Str(v))
	}
	lines, err := fn.Convert[[]string](a.HeaderList)
	if err != nil && a.HeaderList != nil {
		return nil, fmt.Errorf("header_list: %w", err)
	}
	for _, line := range lines {
		name, v, _ := strings.Cut(line, ":")
		header.Set(strings.TrimSpace(name), strings.TrimSpace(v))
	}
	return header, nil
}

// body returns the body for a Content-Type that may be empty, and the type to send in that case.
func (a HTTPRequest) body(givenType string) (body, defaultType string, err error) {
	const formType, jsonType = "application/x-www-form-urlencoded", "application/json"
	mediaType, _, _ := strings.Cut(strings.ToLower(givenType), ";")
	mediaType = strings.TrimSpace(mediaType)
	form, isMap := a.Data.(*value.Dict)
	_, isList := value.Items(a.Data)
	switch {
	case a.JSON != nil && (a.Data != nil || a.DataFile != ""):
		return "", "", errors.New("give json, or data or data_file, and not both")
	case a.JSON != nil:
		return value.JSON{}.Format(a.JSON), jsonType, nil
	case (isMap || isList) && (mediaType == jsonType || strings.HasSuffix(mediaType, "+json")):
		return value.JSON{}.Format(a.Data), jsonType, nil
	case isMap:
		return encodeForm(form), formType, nil
	case a.Data != nil:
		return value.Str(a.Data), formType, nil
	case a.DataFile != "":
		data, err := os.ReadFile(a.DataFile)
		return string(data), formType, err
	}
	return "", "", nil
}

func (a HTTPRequest) tls() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: !a.VerifySSL}
	if a.CABundle != "" {
		data, err := os.ReadFile(a.CABundle)
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(data) {
			return nil, cmp.Or(err, fmt.Errorf("%s has no certificate", a.CABundle))
		}
	}
	if len(a.Cert) > 0 {
		pair, err := tls.LoadX509KeyPair(a.Cert[0], a.Cert[len(a.Cert)-1])
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// HTTPAddress is the first argument of a query.
type HTTPAddress struct {
	URL fn.Text `arg:"url,required" doc:"An http or https URL."`
}

// HTTPQuery are the others: the request, and what to return of its answer.
type HTTPQuery struct {
	HTTPRequest
	Decode     bool   `arg:"decode,keyword" doc:"Return the parsed body as dict."`
	DecodeType string `arg:"decode_type,keyword" default:"auto" doc:"json, yaml, plain, or auto to go by Content-Type."`
	Status     bool   `arg:"status,keyword" doc:"Return the status."`
	Headers    bool   `arg:"headers,keyword" doc:"Return the headers."`
	Text       bool   `arg:"text,keyword" doc:"Return the body as text too."`
	RaiseError bool   `arg:"raise_error,keyword" default:"True" doc:"Report a status from 400 up as error."`
}

func httpQuery(ctx context.Context, _ *runtime.Env, a struct {
	HTTPAddress
	HTTPQuery
}) (any, error) {
	return a.Ask(ctx, a.URL.V)
}

func httpWait(ctx context.Context, _ *runtime.Env, a struct {
	HTTPAddress
	WaitFor  time.Duration `arg:"wait_for" default:"300" doc:"How long to try again."`
	Interval time.Duration `arg:"request_interval,keyword" default:"500ms" doc:"Pause between tries."`
	HTTPQuery
}) (result any, err error) {
	err = a.Repeat(ctx, a.WaitFor, a.Interval, func() (err error) {
		result, err = a.Ask(ctx, a.URL.V)
		return err
	})
	return result, err
}

// Repeat calls try until it succeeds or the time is up, and returns its last error. It shortens the request's time
// limit, so that a server which never answers does not hold the caller far beyond that time.
func (a *HTTPRequest) Repeat(ctx context.Context, waitFor, interval time.Duration, try func() error) error {
	const leastTimeout = 5 * time.Second
	for deadline := time.Now().Add(waitFor); ; {
		if waitFor > 0 {
			a.Timeout = min(a.Timeout, max(time.Until(deadline), leastTimeout))
		}
		if err := try(); err == nil || !time.Now().Before(deadline) {
			return err
		}
		if err := clock.Sleep(ctx, min(interval, time.Until(deadline))); err != nil {
			return err
		}
	}
}

// Ask sends the request, and returns the result of http.query. Where the answer repeats a secret of the request, that is
// secret too.
func (a HTTPQuery) Ask(ctx context.Context, address any) (any, error) {
	result, err := a.ask(ctx, address)
	outcome := fn.Conclude(result, err)
	if outcome.Raised {
		return nil, err
	}
	sent := value.Tuple{address, a.Params, a.Data, a.JSON, a.HeaderDict, a.HeaderList, a.Password.V}
	return fn.WithCode(runtime.WithSecretsOf(outcome.Result, sent), outcome.Code)
}

func (a HTTPQuery) ask(ctx context.Context, address any) (any, error) {
	answer, err := a.Send(ctx, address)
	if err != nil {
		return fn.WithCode(value.NewDict("error", err.Error()), 1)
	}
	result := value.NewDict("body", answer.Body)
	failed := answer.Status >= http.StatusBadRequest && a.RaiseError
	if a.Status || failed {
		result.Set("status", int64(answer.Status))
	}
	if a.Headers {
		headers := value.NewDict()
		for _, name := range slices.Sorted(maps.Keys(answer.Header)) {
			headers.Set(name, strings.Join(answer.Header[name], ","))
		}
		result.Set("headers", headers)
	}
	if a.Text {
		result.Set("text", answer.Body)
	}
	if failed {
		result.Set("error", fmt.Sprintf("HTTP %d: %s", answer.Status, http.StatusText(answer.Status)))
		return fn.WithCode(result, 1)
	}
	if a.Decode {
		err = answer.decode(a.DecodeType, result)
	}
	return result, err
}

func (a HTTPAnswer) decode(kind string, into *value.Dict) (err error) {
	if kind == "auto" {
		kind = "plain"
		for _, known := range []string{"json", "yaml"} {
			if strings.Contains(a.Header.Get("Content-Type"), known) {
				kind = known
			}
		}
	}
	var data any
	switch text := source.Decode([]byte(a.Body)); kind {
	case "plain":
		into.Set("text", a.Body)
		return nil
	case "json":
		data, err = yaml.ParseJSON("the answer", text)
	case "yaml":
		data, err = yaml.Parse("the answer", text)
	default:
		return fmt.Errorf("Natron lacks the decode_type %q", kind)
	}
	into.Set("dict", data)
	return err
}
