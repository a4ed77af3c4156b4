package cloud

import (
	"context"
	"fmt"
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/runners/cloud/driver"
	"github.com/natronhq/natron/runners/cloud/ec2"
)

// completeForEC2 marks the half of an access key whose option has no secret-looking name. It also gives the provider the
// region of the file cloud, so that machines are listed and destroyed where they are created.
func (p *Provider) completeForEC2() {
	if p.Driver != ec2.Name {
		return
	}
	if p.Options.Has("id") {
		p.Options.Set("id", value.MarkAll(p.Options.Get("id"), value.Secret))
	}
	if region := p.config.Defaults.Get("location"); region != nil && p.Options.Get("location") == nil {
		p.Options.Set("location", region)
	}
}

// storeForEC2 takes the access key out of a machine's options, and fixes its region, whatever the provider's becomes.
func storeForEC2(options *value.Dict) {
	if options.Str("driver") == ec2.Name {
		options.Delete("id")
		options.Delete("key")
		options.Set("location", ec2.Location(options))
	}
}

// at returns the provider through which a machine with some options is reached. Each region of EC2 has its own API.
func (p *Provider) at(options *value.Dict) *Provider {
	if p.Driver != ec2.Name || options.Get("location") == nil {
		return p
	}
	regional := *p
	regional.Options = merge(p.Options, value.NewDict("location", options.Get("location")))
	return &regional
}

// checkRegion refuses to look for a machine in another region than its own, where a second one would be created.
func checkRegion(known *record.Machine, spec *Spec) error {
	if known == nil || spec.provider.Driver != ec2.Name || known.Options.Str("driver") != ec2.Name {
		return nil
	} else if region := ec2.Location(known.Options); region != ec2.Location(spec.Merged) {
		return fmt.Errorf("the machine of this name is in %s; destroy that first", region)
	}
	return nil
}

// list returns a provider's machines. For EC2 that takes in each region where this master has created one.
func (s *Service) list(ctx context.Context, p *Provider) (nodes []driver.Node, _ error) {
	regions := []string{ec2.Location(p.Options)}
	if p.Driver == ec2.Name {
		err := s.Store.View(func(state *store.State) {
			for _, m := range machines(state) {
				if m.Provider == p.String() && m.Options.Has("location") {
					regions = append(regions, ec2.Location(m.Options))
				}
			}
		})
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(regions)
	for _, region := range slices.Compact(regions) {
		d, err := s.open(p.at(value.NewDict("location", region)))
		if err != nil {
			return nil, err
		}
		found, err := d.List(ctx)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, found...)
	}
	return nodes, nil
}

// imageUsers returns the users to try for an EC2 machine that names none, or else nil. Root is last, since most images let it in only
// to say whom to use.
func imageUsers(options *value.Dict) []string {
	if options.Str("driver") != ec2.Name || options.Get("ssh_username") != nil {
		return nil
	}
	return []string{"ec2-user", "ubuntu", "admin", "centos", "bitnami", "root"}
}
