package check

import (
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/salt/takeover"
)

// saltMinions notes the master's options that mean nothing to Natron's minions, but with which Salt's would not be served.
// It does so if asked, or if the master serves them already.
func (c *checker) saltMinions(d *daemon, asked bool) {
	opts := d.written.Opts
	if d.role != "master" || !asked && !value.Truth(opts.Get("salt_protocol")) {
		return
	}
	refuse := func(option, format string, args ...any) {
		at, about := optionPlace(d.written, option), Subject{"option", option}
		c.findings = slices.DeleteFunc(c.findings, func(f Finding) bool { return f.Level == Ignored && f.Subject == about && f.Place == at })
		c.add(Error, at, about, format, args...)
	}
	if transport := opts.Str("transport"); transport != "" && transport != "zeromq" {
		refuse("transport", "transport is %s, and Natron serves Salt's minions over zeromq alone; change it on every minion first", transport)
	}
	if value.Truth(opts.Get("order_masters")) {
		refuse("order_masters", "Natron serves no syndic; connect the minions behind it to this master")
	}
	if value.Truth(opts.Get("signing_key_pass")) && value.Truth(opts.Get("master_sign_pubkey")) && !value.Truth(opts.Get("master_use_pubkey_signature")) {
		refuse("signing_key_pass", "Natron reads no key with a passphrase; remove it from the signing key, or set master_use_pubkey_signature")
	}
	if err := takeover.CheckKeyDriver(opts); err != nil {
		refuse(takeover.KeyDriverOption, "%v", err)
	}
}
