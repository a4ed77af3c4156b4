package check

import "github.com/natronhq/natron/internal/host/vault"

// vault checks the option vault, unless the site's own modules are there to read it. It asks no server.
func (c *checker) vault(at Place, d *daemon) {
	if d.Opts.Get("vault") != nil && !c.hasCustom("sdb", "vault") && !c.hasCustom("pillar", "vault") {
		c.fault(Error, at, Subject{"option", "vault"}, vault.Check(d.Opts))
	}
}
