package api

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/internal/config"
)

// LocalEndpoint returns how a user of the master's machine reaches its API. It reads none of the master's secrets.
func LocalEndpoint(master *config.Master) (client.Endpoint, error) {
	options, err := config.Section[Options](master.Files)
	if err != nil {
		return client.Endpoint{}, err
	}
	if options.Server == nil || options.Server == false {
		return client.Endpoint{}, fmt.Errorf("signing in needs the HTTP API, and the configuration in %s has no rest_cherrypy", master.Dir)
	}
	c := &Config{Options: options, master: master}
	if err := c.readServer(); err != nil {
		return client.Endpoint{}, master.Errorf("rest_cherrypy", "rest_cherrypy: %w", err)
	}
	public := client.Endpoint{URL: cmp.Or(c.PublicURL, c.ownURL())}
	address := net.ParseIP(strings.Trim(c.Host, "[]"))
	if c.Host == "" || address.IsUnspecified() {
		c.Host = "127.0.0.1" // Go listens on both families for either wildcard
	}
	if c.DisableTLS {
		if c.Host == "127.0.0.1" || c.Host == "localhost" || address.IsLoopback() {
			return client.Endpoint{URL: c.ownURL()}, nil
		}
		return public, nil
	}
	if _, err := os.ReadFile(c.Certificate); err != nil {
		return public, nil
	}
	return client.Endpoint{URL: c.ownURL(), CertificateFile: c.Certificate}, nil
}
