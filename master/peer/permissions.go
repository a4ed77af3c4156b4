package peer

import (
	"fmt"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/pyre"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/api/acl"
)

// Options say which jobs minions may start.
type Options struct {
	Peer    *value.Dict `arg:"peer" doc:"The functions that minions may run on others: a permission list for each regular expression of whole ids."`
	PeerRun *value.Dict `arg:"peer_run" doc:"The runners that minions may call: regular expressions of whole names, by one of whole ids."`
}

// grant is the permissions of the minions whose ids match.
type grant struct {
	ids  *pyre.Regexp
	list acl.List
}

// Permissions are the options peer and peer_run, ready for use.
type Permissions struct{ functions, runners []grant }

// Read reads a master's permissions.
func Read(cfg *config.Master) (p Permissions, err error) {
	options, err := config.Section[Options](cfg.Files)
	if err != nil {
		return p, err
	}
	nodegroups := cfg.Opts.Dict("nodegroups")
	for ids, written := range options.Peer.All() {
		g, err := parseGrant(ids, written, nodegroups)
		if err != nil {
			return p, cfg.Errorf("peer", "peer: %w", err)
		}
		p.functions = append(p.functions, g)
	}
	for ids, written := range options.PeerRun.All() {
		g, err := parseGrant(ids, value.NewDict("@runner", written), nodegroups)
		if err != nil {
			return p, cfg.Errorf("peer_run", "peer_run: %w", err)
		}
		p.runners = append(p.runners, g)
	}
	return p, nil
}

func parseGrant(ids, written any, nodegroups *value.Dict) (g grant, err error) {
	if g.ids, err = pyre.Compile(value.Str(ids), 0); err != nil {
		return g, fmt.Errorf("%s is not a regular expression such as '.*' or 'web.*': %w", value.Show(ids), err)
	}
	g.list, err = acl.Parse(written, nodegroups)
	return g, err
}

// listOf joins the lists that apply to a minion.
func listOf(grants []grant, minion string) (list acl.List, err error) {
	for _, g := range grants {
		applies, err := g.ids.MatchesWhole(minion)
		if err != nil {
			return nil, err
		}
		if applies {
			list = append(list, g.list...)
		}
	}
	return list, nil
}
