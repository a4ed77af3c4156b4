package dev

import (
	"context"
	"net/netip"
	"path/filepath"
	"strings"

	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/freeport"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/api"
)

// enableAPI has a site's master serve the API on a free port of loopback. A tree's own rest_cherrypy replaces this.
func (s *Site) enableAPI() error {
	port, err := freeport.Reserve()
	if err != nil {
		return err
	}
	server := value.NewDict("host", "127.0.0.1", "port", port, "disable_ssl", true)
	return writeConfig(filepath.Join(s.Dir, "master.d", "api.conf"), value.NewDict("rest_cherrypy", server))
}

// consoleAddress returns where a master serves the console, or "" if its API is off. It refuses any address but loopback.
func consoleAddress(cfg *config.Master) (string, error) {
	web, err := api.LoadConfig(cfg)
	if web == nil {
		return "", err
	}
	if host, err := netip.ParseAddr(strings.Trim(web.Host, "[]")); err != nil || !host.IsLoopback() {
		return "", cfg.Errorf("rest_cherrypy", "natron dev serves the API on loopback only; give rest_cherrypy host: 127.0.0.1, or leave it out")
	}
	scheme := "https://"
	if web.DisableTLS {
		scheme = "http://"
	}
	return scheme + web.Address() + web.RootPrefix + "/console/", nil
}

// consoleLink returns a link that opens the console with every permission, for as long as the site's folder lasts. The
// token is in the fragment, which a browser sends to no server.
func consoleLink(ctx context.Context, c *client.Client, address string) (string, error) {
	everything := value.Strings([]string{".*", "@runner", "@wheel", "@jobs", "@events", "@hooks"})
	token, err := api.AddLogin(ctx, c, "dev", everything, 0)
	return address + "#token=" + token, err
}
