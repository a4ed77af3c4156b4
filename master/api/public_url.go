package api

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
)

func (c *Config) checkPublicURL() error {
	if c.PublicURL == "" {
		return nil
	}
	u, err := url.Parse(c.PublicURL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.ContainsAny(c.PublicURL, "?# ") {
		return fmt.Errorf("public_url is %q, want an address such as https://salt.example.com", c.PublicURL)
	}
	return nil
}

// RunPages returns what a run's id follows in the address of its page in the console, or "" if the API is off.
func (c *Config) RunPages() string {
	if c == nil {
		return ""
	}
	return c.publicRoot() + "/console/#/runs/"
}

// publicRoot returns the address of the API's root as a browser reaches it. A request's headers have no say in it.
func (c *Config) publicRoot() string {
	if c.PublicURL == "" {
		return c.ownURL()
	}
	return strings.TrimRight(c.PublicURL, "/")
}

func (c *Config) isPublicOverTLS() bool {
	return strings.HasPrefix(strings.ToLower(c.publicRoot()), "https:")
}

// ownURL returns the address at which the API listens, with the machine's name in place of a wildcard.
func (c *Config) ownURL() string {
	scheme, host := "https", strings.Trim(c.Host, "[]")
	if c.DisableTLS {
		scheme = "http"
	}
	if name, err := os.Hostname(); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		host = name
	}
	return scheme + "://" + net.JoinHostPort(host, strconv.Itoa(c.Port)) + c.RootPrefix
}
