//go:build linux

package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"time"

	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/freeport"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/api"
)

// chainLength is the number of steps in steps.sls.
const chainLength = 50

// configureAPI turns on the master's HTTP API, and returns its address.
func (s *site) configureAPI() (string, error) {
	port, err := freeport.Reserve()
	if err != nil {
		return "", err
	}
	options := fmt.Sprintf("rest_cherrypy: {host: 127.0.0.1, port: %d, disable_ssl: True}\nnetapi_enable_clients: [runner]\n", port)
	return fmt.Sprint("http://127.0.0.1:", port), s.write("master/master.d/api.conf", options)
}

// dial connects to a master as a command on its machine does.
func (s *site) dial(host string) (*client.Client, error) {
	cfg, err := config.LoadMaster(filepath.Join(s.dir, host))
	if err != nil {
		return nil, err
	}
	return client.Dial(cfg, nil)
}

func (s *site) addToken(permission string) (string, error) {
	c, err := s.dial("master")
	if err != nil {
		return "", err
	}
	defer c.Close()
	return api.AddToken(s.ctx, c, "bench", value.NewList(permission), time.Hour)
}

// steps times a chain on one minion, as a request of the HTTP API on a connection that is kept open.
func (p *pair) steps() (float64, error) {
	const request = `{"client": "runner", "fun": "state.orchestrate", "mods": "steps", "pillar": {"parallel": false, "target": "web0"}}`
	token, err := p.addToken("@runner")
	if err != nil {
		return 0, err
	}
	success := regexp.MustCompile(`"result": ?true`)
	return warmMedian(func() error {
		answer, err := post(p.ctx, p.api, token, request)
		if found := len(success.FindAllIndex(answer, -1)); err == nil && found != chainLength {
			err = fmt.Errorf("%d of %d steps have succeeded: %.2000s", found, chainLength, answer)
		}
		return err
	})
}

// warmMedian returns the milliseconds of the middle one of 21 runs, after three that do not count.
func warmMedian(f func() error) (float64, error) {
	if _, err := median(3, f); err != nil {
		return 0, err
	}
	return median(21, f)
}
