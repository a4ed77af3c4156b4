package config

import (
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/source"
	"github.com/natronhq/natron/internal/value"
)

// lacking lists options that Salt honours and Natron does not. Switching one on is an error.
var lacking = strings.Fields(`
	publisher_acl publisher_acl_blacklist client_acl client_acl_blacklist sudo_acl peer peer_run open_mode
	disable_modules whitelist_modules sudo_user syndic_master master_tops
`)

// tuning lists options that only tune Salt's internals or its syndic.
var tuning = strings.Fields(`
	worker_threads publish_port order_masters master_id zmq_backlog pub_hwm sock_dir ipc_mode transport
	reactor_worker_threads reactor_worker_hwm reactor_refresh_interval multiprocessing
`)

// review refuses options that Natron lacks, and warns of those that have no effect or look misspelt. Any other name
// is the site's own, for config.get.
func (f *Files) review(string) error {
	known := slices.Concat(lacking, tuning)
	for _, p := range slices.Concat(fn.Params[Master](), fn.Params[Minion]()) {
		known = append(known, p.Name)
	}
	for key, v := range f.Opts.All() {
		name := value.Str(key)
		switch {
		case slices.Contains(lacking, name) && value.Truth(v):
			return f.Errorf(name, "Natron lacks the option %q", name)
		case slices.Contains(tuning, name):
			f.warnf("%v", f.Errorf(name, "%s has no effect in Natron", name))
		case !slices.Contains(known, name) && source.Suggest(name, known) != "":
			f.warnf("%v", f.Errorf(name, "%s is not an option%s", name, source.Suggest(name, known)))
		}
	}
	return nil
}
