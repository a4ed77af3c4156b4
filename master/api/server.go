// Package api is the HTTP API: Salt's rest_cherrypy routes, webhooks, runs, health and metrics.
//
// The server lives as long as its process, and holds none of the master's state: it asks for that over the bus, as the
// commands do. Every request passes the gate in gate.go, with the permission that its line of the route table names.
package api

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/internal/host/logfile"
	"github.com/natronhq/natron/minion/runtime"
)

const (
	// transferTime is how long a caller gets to send its request, and to take each part of the answer.
	transferTime = time.Minute
	// passwordChecks is how many passwords are checked at once.
	passwordChecks = 2
)

// Process is what the API is told about the process that it runs in.
type Process struct {
	Log *slog.Logger
	// Ready returns why this master cannot serve requests, or nil.
	Ready func() error
	// Metrics returns the metrics in Prometheus' text format. It may ask the master through the client.
	Metrics func(context.Context, *bus.Client) ([]byte, error)
	// Host returns where this master runs Python back ends, or nil while it starts or stops. It may itself be nil.
	Host func() *runtime.Host
}

// Server serves the API.
type Server struct {
	config  *Config
	process Process
	client  *client.Client
	// access gets a line for each request, at accessLevel.
	access      *slog.Logger
	accessLevel slog.Level
	crossOrigin http.CrossOriginProtection
	throttle    throttle
	// checking holds a place for each password that is being checked.
	checking chan struct{}
	// proofKey is a secret that all members of a cluster share, and that outlasts a restart.
	proofKey string
}

// Start serves the API until stop is called, and does nothing for a nil configuration. The master's bus is listening
// by then, and need not answer yet.
func Start(cfg *Config, process Process) (stop func(), err error) {
	if cfg == nil {
		return func() {}, nil
	}
	if process.Host == nil {
		process.Host = func() *runtime.Host { return nil }
	}
	for _, warning := range cfg.Warnings {
		process.Log.Warn(warning)
	}
	s := &Server{config: cfg, process: process, access: process.Log, accessLevel: slog.LevelDebug, checking: make(chan struct{}, passwordChecks)}
	web, err := s.webServer()
	if err != nil {
		return nil, cfg.master.Errorf("rest_cherrypy", "rest_cherrypy: %w", err)
	}
	options, err := bus.CommandOptions(cfg.master.LocalAddress(), cfg.master.DataDir)
	if err != nil {
		return nil, err
	}
	s.proofKey = string(sign(string(options.Key.Seed()), []byte("remote commands")))
	listener, err := net.Listen("tcp", cfg.Address())
	if err != nil {
		return nil, cfg.master.Errorf("rest_cherrypy", "the API cannot listen: %w", err)
	}
	var accessFile *logfile.File
	if cfg.AccessLog != "" {
		if accessFile, err = logfile.Open(cfg.AccessLog); err != nil {
			return nil, errors.Join(cfg.master.Errorf("rest_cherrypy", "log_access_file: %w", err), listener.Close())
		}
		s.access, s.accessLevel = slog.New(slog.NewJSONHandler(accessFile, nil)), slog.LevelInfo
	}
	s.client = &client.Client{Client: bus.Keep(options), Config: cfg.master}
	halt := s.run(web, listener)
	return func() {
		halt()
		s.client.Close()
		if accessFile != nil {
			_ = accessFile.Close() // every line has been written
		}
	}, nil
}

// run serves a listener, and returns what stops that. Requests that still wait are then told that the master is stopping.
func (s *Server) run(web *http.Server, listener net.Listener) (halt func()) {
	ctx, cancel := context.WithCancel(context.Background())
	web.BaseContext = func(net.Listener) context.Context { return ctx }
	var serving sync.WaitGroup
	serving.Go(func() {
		serve := web.Serve
		if !s.config.DisableTLS {
			serve = func(l net.Listener) error { return web.ServeTLS(l, "", "") }
		}
		if err := serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.process.Log.Error("the API has stopped", "cause", err)
		}
	})
	s.process.Log.Info("the API is listening", "address", s.config.Address(), "tls", !s.config.DisableTLS)
	return func() {
		cancel()
		grace, end := context.WithTimeout(context.Background(), time.Second)
		defer end()
		if web.Shutdown(grace) != nil {
			_ = web.Close() // it fails only for the listener, which Shutdown has closed
		}
		serving.Wait()
	}
}

func (s *Server) webServer() (*http.Server, error) {
	handler, err := s.handler()
	if err != nil {
		return nil, err
	}
	web := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: transferTime, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 64 << 10, ErrorLog: slog.NewLogLogger(s.process.Log.Handler(), slog.LevelInfo),
	}
	if !s.config.DisableTLS {
		web.TLSConfig, err = s.tlsConfig()
	}
	return web, err
}

// tlsConfig follows a certificate's renewal. While its files do not fit together, the last pair that did is served.
func (s *Server) tlsConfig() (*tls.Config, error) {
	certificate := &reloadable[*tls.Certificate]{paths: []string{s.config.Certificate, s.config.Key}, load: s.config.loadCertificate}
	if s.config.Chain != "" {
		certificate.paths = append(certificate.paths, s.config.Chain)
	}
	if _, err := certificate.get(); err != nil {
		return nil, fmt.Errorf("cannot load ssl_crt and ssl_key: %w", err)
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		current, err := certificate.get()
		if err != nil {
			s.process.Log.Warn("the API keeps its old certificate", "cause", err)
		}
		return current, nil
	}}, nil
}

func (c *Config) loadCertificate() (*tls.Certificate, error) {
	certificates, err := os.ReadFile(c.Certificate)
	if err != nil {
		return nil, err
	}
	if c.Chain != "" {
		chain, err := os.ReadFile(c.Chain)
		if err != nil {
			return nil, err
		}
		certificates = append(append(certificates, '\n'), chain...)
	}
	key, err := os.ReadFile(c.Key)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certificates, key)
	return &pair, err
}
