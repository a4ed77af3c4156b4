// Package cluster reads a master's place in a cluster from its configuration, and sets up the members of a new one.
package cluster

import (
	"errors"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
)

// Options make a master a member.
type Options struct {
	Member  string    `arg:"cluster_member" doc:"This master's name in its cluster. natron cluster init and join write it."`
	Members Addresses `arg:"cluster_members" doc:"Map from the name of each member to the HOST:PORT at which the others reach it."`
}

// Addresses maps members to where they take routes.
type Addresses map[string]string

// SetArg reads a map.
func (a *Addresses) SetArg(e value.Entry) error {
	members, ok := e.Value.(*value.Dict)
	if !ok {
		return errors.New("want a map from each member's name to its HOST:PORT")
	}
	*a = Addresses{}
	for name, address := range members.All() {
		(*a)[value.Str(name)] = value.Str(address)
	}
	return nil
}

// Of returns a master's cluster, or nil if it is alone.
func Of(cfg *config.Master) (*bus.Cluster, error) {
	options, err := config.Section[Options](cfg.Files)
	switch {
	case err != nil || options.Member == "" && options.Members == nil:
		return nil, err
	case options.Members == nil:
		return nil, cfg.Errorf("cluster_member", "cluster_member is set, and cluster_members is not")
	case options.Member == "":
		return nil, cfg.Errorf("cluster_members", "cluster_members is set, and cluster_member is not")
	}
	cluster := &bus.Cluster{Self: options.Member, Members: options.Members}
	if err := check(cluster, cfg); err != nil {
		return nil, cfg.Errorf("cluster_members", "cluster_members: %w", err)
	}
	return cluster, nil
}

func check(cluster *bus.Cluster, cfg *config.Master) error {
	if err := cluster.Check(); err != nil || cluster.Port() != cfg.Port {
		return err
	}
	return errors.New("this member's address has the port of ret_port, and members need another among themselves, such as 4510")
}
