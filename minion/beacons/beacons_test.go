package beacons

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"log/slog"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
)

// machine has one service, which runs for the first 25 seconds, and the custom beacon "own".
type machine struct{ began time.Time }

func (m machine) Call(context.Context, string, fn.Args) (any, error) {
	return time.Since(m.began) < 25*time.Second, nil
}

func (machine) HasCustom(_ context.Context, _, name string) bool { return name == "own.beacon" }

func (m machine) HasOverride(ctx context.Context, kind, name string) bool {
	return m.HasCustom(ctx, kind, name)
}

func (machine) CheckCustom(_ context.Context, _, name string) error { return fn.Unknown(name, nil) }

func (machine) CallCustom(_ context.Context, _, _ string, args fn.Args) (any, error) {
	return value.NewList(value.NewDict("tag", "a\nb", "given", args.Positional[0])), nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func written(t *testing.T, text string) any {
	t.Helper()
	v, err := yaml.Parse("beacons", text)
	must(t, err)
	return v
}

// opened returns what looks at a beacon once, and gives some fields of each event as a line.
func opened(t *testing.T, host *Host, kind, options string, fields ...string) func() string {
	t.Helper()
	b, err := parse(kind, written(t, options))
	must(t, err)
	b.host = host
	p, err := b.builtIn(nil)
	must(t, err)
	if f, ok := p.(follower); ok {
		must(t, f.open(b))
		t.Cleanup(f.close)
	}
	return func() string {
		events, _ := p.poll(t.Context(), nil)
		var words []string
		for _, event := range events {
			for _, field := range fields {
				v, _ := value.Traverse(event, field, ":")
				words = append(words, filepath.Base(value.Str(v)))
			}
		}
		return strings.Join(words, " ")
	}
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestABadBeaconStopsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var sent []string
		var log strings.Builder
		began := time.Now()
		set := &Set{Host: Host{
			ID: "web1", Log: slog.New(slog.NewTextHandler(&log, nil)), Interval: time.Second,
			Functions: func() Functions { return machine{began} },
			Send: func(tag string, data *value.Dict) error {
				mu.Lock()
				defer mu.Unlock()
				sent = append(sent, time.Since(began).String()+" "+tag+" "+value.Repr(data))
				return wire.MinionCaller("web1", "").CheckEvent(tag, data)
			},
		}}
		config, _ := written(t, `
inotfy: [files: {/x: {}}]
memusage: [percent: lots]
own: [{run_once: True}, {a: 1}]
web: [{beacon_module: service}, {interval: 10}, {services: {nginx: {onchangeonly: True, emitatstartup: False}}}]
`).(*value.Dict)
		ctx, stop := context.WithCancel(t.Context())
		set.Apply(ctx, config)
		time.Sleep(26 * time.Second)
		set.Apply(ctx, config.DeepCopy())
		time.Sleep(time.Minute)
		stop()
		set.Wait()
		want := []string{
			"0s salt/beacon/web1/own/a\uFFFDb {'given': [{'a': 1}], 'id': 'web1'}",
			"30s salt/beacon/web1/web/nginx {'nginx': {'running': False}, 'service_name': 'nginx', 'id': 'web1'}",
		}
		if !slices.Equal(sent, want) {
			t.Errorf("sent %q, want %q", sent, want)
		}
		if text := log.String(); strings.Count(text, "\n") != 2 || !strings.Contains(text, "Did you mean") || !strings.Contains(text, "percentage") {
			t.Errorf("logged %s", text)
		}
	})
}

func TestLogFollowsRotation(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app.log")
	add := func(path, text string) {
		file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		must(t, err)
		_, err = file.WriteString(text)
		must(t, err)
		must(t, file.Close())
	}
	add(path, "E0\n")
	poll := opened(t, nil, "log", "[file: "+path+", tags: {bad: {regex: E}}]", "raw")
	add(path, "fine\nE1\r\nE")
	expect(t, poll(), "E1")
	add(path, "2\n"+strings.Repeat("x", maxLine)+"E\n")
	expect(t, poll(), "E2")
	must(t, os.Rename(path, path+".1"))
	add(path+".1", "E3\n")
	add(path, "E4\n")
	expect(t, poll(), "E3 E4")
	must(t, os.WriteFile(path, []byte("E5\nE6\n"), 0o600))
	expect(t, poll(), "E5 E6")
}

func TestLoadReportsCrossings(t *testing.T) {
	p, err := bound[load](fn.Call().With("averages", written(t, "{1m: [1, 2]}"), "onchangeonly", true))
	must(t, err)
	var got []bool
	for _, average := range []float64{1.5, 3, 4, 1.5, 0.5, 3} {
		got = append(got, p.(*load).shouldReport([3]float64{average}))
	}
	if want := []bool{false, true, false, false, true, true}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCertificatesNearTheirEnd(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(7), Subject: pkix.Name{CommonName: "shop"}, NotAfter: time.Now().AddDate(0, 0, 20)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	path := filepath.Join(t.TempDir(), "shop.pem")
	must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	expect(t, opened(t, nil, "cert_info", "[files: [/none, "+path+"]]", "certificates:0:subject", "certificates:0:serial_number")(), `CN="shop" 7`)
	expect(t, opened(t, nil, "cert_info", "[files: [{"+path+": {notify_days: 5}}]]", "certificates")(), "")
}

// syncing is a machine whose own "service" beacon comes at 5 seconds, is valid from 15, and goes at 25.
type syncing struct{ machine }

func (m syncing) HasCustom(_ context.Context, _, name string) bool {
	age := time.Since(m.began)
	return name != "service.close" && age > 5*time.Second && age < 25*time.Second
}

func (m syncing) HasOverride(ctx context.Context, kind, name string) bool {
	return m.HasCustom(ctx, kind, name)
}

// withSalt is a machine whose Salt has every beacon, and refuses every configuration.
type withSalt struct{ machine }

func (withSalt) HasCustom(context.Context, string, string) bool    { return true }
func (withSalt) CheckCustom(context.Context, string, string) error { return nil }

func (withSalt) CallCustom(context.Context, string, string, fn.Args) (any, error) { return false, nil }

func TestSaltsBeaconRunsOnlyWhereTheBuiltInOneCannot(t *testing.T) {
	for _, c := range []struct {
		name, options string
		bySalt        bool
	}{
		{"status", "[time: [all]]", false}, {"status", "[nonsense: 1]", false}, {"status", "[nproc: [all]]", true}, {"swapusage", "[percent: 1]", true},
	} {
		err := Check(t.Context(), withSalt{}, c.name, written(t, c.options))
		if bySalt := err != nil && strings.Contains(err.Error(), "validate refuses"); bySalt != c.bySalt {
			t.Errorf("%s %s: the error is %v", c.name, c.options, err)
		}
	}
}

func (m syncing) CallCustom(_ context.Context, _, name string, _ fn.Args) (any, error) {
	if name == "service.validate" {
		return time.Since(m.began) > 15*time.Second, nil
	}
	return value.NewList(value.NewDict("tag", "own")), nil
}

func TestABeaconFollowsTheSyncsOfItsModule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sent []string
		began := time.Now()
		set := &Set{Host: Host{
			ID: "web1", Log: slog.New(slog.DiscardHandler), Interval: 10 * time.Second,
			Functions: func() Functions { return syncing{machine{began}} },
			Send: func(tag string, _ *value.Dict) error {
				sent = append(sent, time.Since(began).String()+" "+filepath.Base(tag))
				return nil
			},
		}}
		ctx, stop := context.WithTimeout(t.Context(), 30*time.Second)
		defer stop()
		set.Apply(ctx, value.NewDict("service", written(t, "[services: {nginx: {}}]")))
		set.Wait()
		expect(t, strings.Join(sent, ", "), "0s nginx, 16s own, 26s nginx")
	})
}
