package cloud

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/host/slots"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

// ErrNeedsMaster means that a provider has an sdb:// address, and that its configuration was loaded outside the master.
var ErrNeedsMaster = errors.New("only the master reads sdb:// addresses")

// LoadOnMaster is Load for one call or piece of work of the master, whose sdb profiles serve the providers.
func LoadOnMaster(ctx context.Context, dir string, host *runtime.Host) (*Config, error) {
	c, err := Load(dir, host.Python)
	if err == nil {
		c.readSDB = func(address string) (any, error) { return host.ReadSDB(slots.Reserved(ctx), address) }
	}
	return c, err
}

func isSDB(v any) bool {
	text, _ := value.String(v)
	return strings.HasPrefix(text, "sdb://")
}

// resolve returns a copy of the provider in which each sdb:// address is replaced by its value, marked as secret. The
// addresses in the machine's own configuration are the machine's to read.
func (p *Provider) resolve() (*Provider, error) {
	resolved := *p
	resolved.Options = p.Options.Clone()
	for name, option := range p.Options.All() {
		if slices.Contains(machineBlocks, value.Str(name)) {
			continue
		}
		var err error
		var replaced bool
		option = value.MapLeaves(option, func(leaf any) any {
			if isSDB(leaf) && err == nil {
				replaced = true
				leaf, err = p.config.secretAt(leaf)
			}
			return leaf
		})
		if err != nil {
			return nil, fmt.Errorf("the provider %s: %s: %w", p.Alias, name, err)
		} else if replaced {
			resolved.Options.Set(name, option)
		}
	}
	return &resolved, nil
}

// secretAt takes no value for an error, since a driver would go on with other credentials, such as those of the SDK's chain.
func (c *Config) secretAt(address any) (any, error) {
	if c.readSDB == nil {
		return nil, ErrNeedsMaster
	}
	found, err := c.readSDB(value.Str(address))
	if err == nil && (found == nil || value.Str(found) == "") {
		err = errors.New("its sdb:// address has no value")
	}
	return value.MarkValues(found), err
}

// refuseSDB keeps an address outside a provider from being taken for a password or the like.
func refuseSDB(merged *value.Dict) error {
	for name, option := range merged.All() {
		if isSDB(option) {
			return fmt.Errorf("%s is an sdb:// address, which is read only among a provider's options", name)
		}
	}
	return nil
}
