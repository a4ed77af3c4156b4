package check

import (
	"net/url"
	"strings"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/connect"
	"github.com/natronhq/natron/master/connect/drivers"
)

// connections checks the master's sources and sinks. It reaches no server.
func (c *checker) connections(d *daemon) {
	c.connectionList(d, "sources", func(files *config.Files) error {
		_, err := connect.ReadSources(files, drivers.Sources())
		return err
	})
	c.connectionList(d, "sinks", func(files *config.Files) error {
		_, err := connect.ReadSinks(files, drivers.Sinks())
		return err
	})
}

// connectionList tries each item alone, so that one does not hide the next, and then the list as a whole.
func (c *checker) connectionList(d *daemon, option string, read func(*config.Files) error) {
	whole, sound := d.written.Opts.Get(option), true
	try := func(at Place, list any) {
		if err := read(&config.Files{Dir: at.File, Opts: value.NewDict(option, list)}); err != nil {
			_, message := placed(err, at)
			c.add(Error, at, Subject{"option", option}, "%s", message)
			sound = false
		}
	}
	for _, layer := range d.written.LayersWith(option) {
		items, _ := value.Items(layer.Opts.Get(option))
		for _, item := range items {
			if keys, _ := item.(*value.Dict); keys.Has("name") {
				try(Place{layer.Path, keys.Entries()[0].Line}, value.NewList(item))
			}
		}
	}
	if sound {
		try(optionPlace(d.written, option), whole)
	}
}

// maskSinks returns the option sinks without the secrets that no name gives away: the values of headers, and all of a URL
// but its host, since a chat's webhook has its token in the path. A URL is also found under a wrong key.
func maskSinks(sinks any) any {
	sinks = value.MapLeaves(sinks, maskWebAddress)
	items, _ := value.Items(sinks)
	for _, item := range items {
		keys, _ := item.(*value.Dict)
		for _, e := range keys.Entries() {
			options, _ := e.Value.(*value.Dict)
			if options.Has("headers") {
				options.Set("headers", masked(options.Get("headers"), true))
			}
			if address, _ := value.String(options.Get("url")); options.Has("url") && !isWebAddress(address) && !connect.IsSDB(address) {
				options.Set("url", value.Masked)
			}
		}
	}
	return sinks
}

func isWebAddress(text string) bool {
	return strings.HasPrefix(text, "https://") || strings.HasPrefix(text, "http://")
}

func maskWebAddress(leaf any) any {
	text, _ := value.String(leaf)
	if !isWebAddress(text) {
		return leaf
	}
	u, err := url.Parse(text)
	switch {
	case err != nil:
		return value.Masked
	case u.RequestURI() != "/" || u.User != nil:
		return u.Scheme + "://" + u.Host + "/" + value.Masked
	}
	return leaf
}
