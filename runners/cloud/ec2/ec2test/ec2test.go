// Package ec2test starts moto's server for a test, behind a proxy that adds what EC2 does and moto does not: client
// tokens, short pages, throttling, and ids that are unknown for a while.
package ec2test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/host/freeport"
)

// The credentials that tests use.
const ID, Key = "AKIANATRONTESTKEYID0", "natron-test-secret-access-key"

// Image is one of moto's own.
const Image = "ami-12c6146b"

// Isolate keeps the SDK, in this process and its children, from the machine's AWS settings and from the metadata service.
// Call it before any test starts.
func Isolate() {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			_ = os.Unsetenv(name)
		}
	}
	_ = os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	_ = os.Setenv("AWS_CONFIG_FILE", os.DevNull)
	_ = os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
}

// Fault is what happens to the next request with an action.
type Fault struct {
	Action string
	// Status and Code are the error to answer with. Without a status the connection is dropped.
	Status int
	Code   string
	// Acts has the request take effect all the same.
	Acts bool
}

// Request is one that the proxy was sent.
type Request struct {
	url.Values
	// KeyID signed it.
	KeyID string
}

// Server is the proxy.
type Server struct {
	URL  string
	t    *testing.T
	moto string

	mu       sync.Mutex
	faults   []Fault
	requests []Request
	launches map[string]launch
	// A new instance is unknown to the next lag requests that describe instances.
	lag, hiddenFor int
	pageSize       int
}

// addresses matches those of an instance. Moto makes up some that may be in use, so every instance is put on loopback.
var addresses = regexp.MustCompile("<(ipAddress|privateIpAddress)>[^<]+<")

// launch is the first request with a client token.
type launch struct{ request, answer string }

// Start needs moto_server on the PATH.
func Start(t *testing.T) *Server {
	t.Helper()
	port, err := freeport.Reserve()
	if err != nil {
		t.Fatal(err)
	}
	moto := exec.CommandContext(t.Context(), "moto_server", "-H", "127.0.0.1", "-p", strconv.Itoa(port))
	if err := moto.Start(); err != nil {
		t.Fatalf("this test needs conda-forge's moto, flask and flask-cors: %v", err)
	}
	t.Cleanup(func() { _ = moto.Wait() })
	s := &Server{t: t, moto: "http://127.0.0.1:" + strconv.Itoa(port), launches: map[string]launch{}}
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if _, _, err := s.forward(url.Values{"Action": {"DescribeRegions"}}, signature("us-east-1")); err == nil {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("moto_server did not start: %v", err)
		}
	}
	proxy := httptest.NewServer(s)
	t.Cleanup(proxy.Close)
	s.URL = proxy.URL
	return s
}

// signature is as much of one as moto reads.
func signature(region string) string {
	return "AWS4-HMAC-SHA256 Credential=" + ID + "/20260101/" + region + "/ec2/aws4_request, SignedHeaders=host, Signature=0"
}

func (s *Server) forward(form url.Values, authorization string) (int, string, error) {
	form.Set("Version", cmp.Or(form.Get("Version"), "2016-11-15"))
	request, err := http.NewRequest(http.MethodPost, s.moto, strings.NewReader(form.Encode()))
	if err != nil {
		return 0, "", err
	}
	request.Header.Set("Authorization", authorization)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	return answer.StatusCode, string(body), err
}

// Ask sends a query such as "Action=DescribeVolumes" past the proxy, and returns the texts of an element in the answer.
func (s *Server) Ask(region, query, element string) []string {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	form, _ := url.ParseQuery(query)
	status, body, err := s.forward(form, signature(region))
	if status != http.StatusOK {
		s.t.Fatalf("%s: %d %s %v", query, status, body, err)
	}
	return texts(body, element)
}

func texts(body, element string) (found []string) {
	for _, match := range regexp.MustCompile("<"+element+">([^<]*)<").FindAllStringSubmatch(body, -1) {
		found = append(found, match[1])
	}
	return found
}

// WantInstances checks how many instances a region has ever had, and how many are running.
func (s *Server) WantInstances(region string, ever, running int) {
	s.t.Helper()
	all := s.Ask(region, "Action=DescribeInstances", "reservationId")
	live := s.Ask(region, "Action=DescribeInstances&Filter.1.Name=instance-state-name&Filter.1.Value.1=running", "reservationId")
	if len(all) != ever || len(live) != running {
		s.t.Fatalf("%d of %d instances are running, want %d of %d", len(live), len(all), running, ever)
	}
}

// Fail adds faults, each of which happens once.
func (s *Server) Fail(faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, faults...)
}

// Behave sets for how many requests a new instance is unknown, and how many instances a page has. Zero leaves it to moto.
func (s *Server) Behave(lag, pageSize int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lag, s.pageSize = lag, pageSize
}

// Requests returns those with an action since the last call.
func (s *Server) Requests(action string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	return slices.DeleteFunc(requests, func(r Request) bool { return r.Get("Action") != action })
}

func failure(code string) string {
	return fmt.Sprintf("<Response><Errors><Error><Code>%s</Code><Message>as the test asked</Message></Error></Errors></Response>", code)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.ParseForm() != nil {
		return // the client was killed
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	authorization := r.Header.Get("Authorization")
	_, credential, _ := strings.Cut(authorization, "Credential=")
	keyID, _, _ := strings.Cut(credential, "/")
	s.requests = append(s.requests, Request{r.PostForm, keyID})
	var status int
	var body string
	i := slices.IndexFunc(s.faults, func(f Fault) bool { return f.Action == r.PostForm.Get("Action") })
	if i < 0 || s.faults[i].Acts {
		status, body = s.answer(r.PostForm, authorization)
	}
	if i >= 0 {
		status, body = s.faults[i].Status, failure(s.faults[i].Code)
		s.faults = slices.Delete(s.faults, i, i+1)
	}
	if status == 0 {
		panic(http.ErrAbortHandler)
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, addresses.ReplaceAllString(body, "<$1>127.0.0.1<"))
}

// answer returns the status 0 if moto cannot be reached.
func (s *Server) answer(form url.Values, authorization string) (int, string) {
	switch action := form.Get("Action"); {
	case action == "RunInstances":
		return s.run(form, authorization)
	case action == "DescribeInstances" && s.hiddenFor > 0:
		s.hiddenFor--
		if form.Has("InstanceId.1") {
			return http.StatusBadRequest, failure("InvalidInstanceID.NotFound")
		}
		return http.StatusOK, "<DescribeInstancesResponse><reservationSet/></DescribeInstancesResponse>"
	case action == "DescribeInstances" && s.pageSize > 0 && form.Has("MaxResults"):
		form.Set("MaxResults", strconv.Itoa(s.pageSize))
	}
	status, body, _ := s.forward(form, authorization)
	return status, body
}

func (s *Server) run(form url.Values, authorization string) (int, string) {
	token, request := form.Get("ClientToken"), form.Encode()
	first, used := s.launches[token]
	switch {
	case token == "" || len(token) > 64:
		return http.StatusBadRequest, failure("InvalidParameterValue")
	case used && first.request != request:
		return http.StatusBadRequest, failure("IdempotentParameterMismatch")
	case used:
		_, now, _ := s.forward(url.Values{"Action": {"DescribeInstances"}, "InstanceId.1": texts(first.answer, "instanceId")[:1]}, authorization)
		if slices.Contains(texts(now, "name"), "terminated") {
			return http.StatusOK, strings.ReplaceAll(first.answer, "<name>pending<", "<name>terminated<")
		}
		return http.StatusOK, first.answer
	}
	status, body, _ := s.forward(form, authorization)
	if status == http.StatusOK {
		s.launches[token], s.hiddenFor = launch{request, body}, s.lag
	}
	return status, body
}
