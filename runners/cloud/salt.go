package cloud

import (
	"errors"
	"fmt"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/runners/cloud/driver"
	"github.com/natronhq/natron/runners/cloud/saltdriver"
)

// This file has what is different for a provider whose driver is Salt's.

// NeedsSalt reports whether Natron has no driver of its own for the provider.
func (p *Provider) NeedsSalt() bool { return !HasDriver(p.Driver) }

func (p *Provider) openSalt() (driver.Driver, error) {
	salt := p.config.Salt
	lacks := fmt.Sprintf("the provider %s: Natron lacks the driver %q", p.Alias, p.Driver)
	switch {
	case !salt.HasSalt():
		return nil, fmt.Errorf("%s; to use Salt's, set salt_modules in the master's configuration", lacks)
	case !salt.SaltClaims(python.Clouds, p.Driver):
		return nil, fmt.Errorf("%s, and so do Salt %s and its extensions, in the Python of salt_modules", lacks, salt.Installation().Version)
	}
	return &saltdriver.Driver{Python: salt, Alias: p.Alias, Name: p.Driver, Defaults: p.config.Defaults, Options: p.Options}, nil
}

// saltCredentials returns the provider's options that hold a secret and are for a driver of Salt's. They are not
// stored with a machine.
func (p *Provider) saltCredentials() *value.Dict {
	credentials := value.NewDict()
	if p == nil || !p.NeedsSalt() {
		return credentials
	}
	for name, option := range p.Options.All() {
		if value.Marks(option)&value.Secret != 0 {
			credentials.Set(name, option)
		}
	}
	for _, param := range fn.Params[Options]() {
		// Beside a user, the password is that of the provider's API, and is not to be offered to a machine.
		if param.Name != "password" || !p.Options.Has("user") && !p.Options.Has("username") {
			credentials.Delete(param.Name)
		}
	}
	return credentials
}

// checkLogin checks how the machine is to be reached. A driver of Salt's chooses the address by itself, and may come up
// with a password or a key.
func (s *Spec) checkLogin(configDir string) error {
	login := s.Login
	if s.provider.NeedsSalt() {
		login.Interface, login.Password = "public", fn.Text{V: "from the driver"}
	}
	return login.check(configDir)
}

// loginOptions returns the machine's options with what its driver has handed over. An option that the user has
// changed since then stays.
func (w *worker) loginOptions() *value.Dict {
	if w.Login == nil || w.Phase == record.MachineDestroying {
		return w.Options
	}
	options := w.Options.Clone()
	for name, handed := range w.Login.All() {
		if value.Equal(w.Options.Get(name), w.LoginReplaces.Get(name)) {
			options.Set(name, handed)
		}
	}
	return options
}

// requestedByName reports whether a machine without labels is the one that a record has asked for. No machine had its
// name before the request.
func requestedByName(node driver.Node, m *record.Machine) bool {
	return node.KnownByName && node.Name == m.Name && m.NodeID == "" && m.Sent != 0
}

// acquireThroughSalt is acquireNode for a driver that is asked for a machine at most once.
func (w *worker) acquireThroughSalt(d *saltdriver.Driver) error {
	var cause error
	switch {
	case w.InDriver:
		w.InDriver, w.Sent = false, w.Store.Now()
		cause = &driver.Unsure{Err: errors.New("the master stopped while Salt's driver was at work")}
	case w.Made:
	case w.Sent != 0 || w.NodeID != "": // a machine that was only seen in the list may be half made
		cause = &driver.Unsure{Err: errors.New("an earlier call of Salt's driver did not finish")}
	default:
		cause = w.createThroughSalt(d)
	}
	if _, unsure := errors.AsType[*driver.Unsure](cause); unsure && w.Made {
		return fmt.Errorf("interrupted after the machine was made, so what the driver does last may be missing; a rerun deploys it as it is: %w", cause)
	} else if unsure {
		return fmt.Errorf("interrupted: the machine may exist, and is not created again until salt-cloud -d %s has removed what there is: %w", w.Name, cause)
	} else if cause != nil {
		return cause
	}
	own, _, err := w.findNode()
	if err != nil {
		return err
	} else if own == nil {
		return fmt.Errorf("%s does not list the machine that it created; rerun when it does, or start afresh after salt-cloud -d %s", w.Provider, w.Name)
	}
	w.NodeID = own[0].ID
	if w.spec, err = specOf(w.Name, w.Profile, w.loginOptions(), w.Fingerprint); err != nil {
		return fmt.Errorf("what Salt's driver gave the deployer: %w", err)
	}
	if login := w.spec.Login; w.spec.signsIn() {
		login.Interface = "public"
		if err := login.check(w.Config.Dir); err != nil {
			return err
		}
	}
	return w.address(own[0])
}

// createThroughSalt commits a record before the driver starts, when it hands over the login, and when it has finished.
func (w *worker) createThroughSalt(d *saltdriver.Driver) error {
	if _, others, err := w.findNode(); err != nil {
		return err
	} else if others != nil {
		return fmt.Errorf("%s now has a machine of this name (%s), so no second one was created", w.Provider, others[0].ID)
	}
	provider := &Provider{Driver: d.Name, Options: d.Options}
	options := merge(provider.saltCredentials(), w.Options, value.NewDict("deploy", w.spec.signsIn()))
	for _, name := range []string{"key_filename", "ssh_key_file", "ssh_keyfile"} {
		if path := options.Str(name); path != "" {
			options.Set(name, onMaster(w.Config.Dir, path))
		}
	}
	request := driver.Request{Name: w.Name, Options: options, HandOver: func(login *value.Dict) error {
		w.Made, w.Login, w.LoginReplaces = true, login, value.NewDict()
		for name := range login.All() {
			w.LoginReplaces.Set(name, w.Options.Get(name))
		}
		return w.save("", "")
	}}
	sends := w.Sends
	_, err := d.Create(w.ctx, request, func() error {
		w.Sends, w.Sent, w.InDriver = sends+1, w.Store.Now(), true
		return w.save("requesting", "requesting instance")
	})
	w.Sent, w.InDriver = w.Store.Now(), false
	if _, unsure := errors.AsType[*driver.Unsure](err); err != nil {
		if !unsure {
			w.Sends, w.Sent = sends, 0
		}
		return err
	}
	w.Made = true // a driver need not call the deployer; the address is then the one that it lists
	return w.save("", "")
}
