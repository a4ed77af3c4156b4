package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/cmd/internal/output"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/logfile"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/host/vault"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/pillar"
	"github.com/natronhq/natron/internal/tree/top"
	"github.com/natronhq/natron/master"
	"github.com/natronhq/natron/master/api"
	"github.com/natronhq/natron/master/cluster"
	"github.com/natronhq/natron/master/connect"
	"github.com/natronhq/natron/master/extensions"
	"github.com/natronhq/natron/master/mine"
	"github.com/natronhq/natron/master/peer"
	"github.com/natronhq/natron/master/salt"
	"github.com/natronhq/natron/master/salt/publisher"
	"github.com/natronhq/natron/master/salt/requests"
	"github.com/natronhq/natron/master/uploads"
	"github.com/natronhq/natron/minion"
	"github.com/natronhq/natron/minion/agentless"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/states"
	"github.com/natronhq/natron/reactor"
	"github.com/natronhq/natron/reactor/thorium"
	"github.com/natronhq/natron/runners/cloud"
	"github.com/natronhq/natron/runners/cloud/digitalocean"
	"github.com/natronhq/natron/runners/cloud/ec2"
	"github.com/natronhq/natron/runners/cloud/saltify"
)

// OptionGroup is the options of one topic.
type OptionGroup struct {
	Title  string
	Params []fn.Param
}

// Options returns the declared options. Each is in the first group that has it.
func Options() []OptionGroup {
	groups := []OptionGroup{
		{"Master and minion", slices.Concat(fn.Params[config.Common](), fn.Params[logfile.Options]())},
		{"Master", slices.Concat(fn.Params[config.Master](), fn.Params[master.FleetOptions](), fn.Params[reactor.Options]())},
		{"Salt's minions", slices.Concat(fn.Params[salt.Options](), fn.Params[publisher.Options](), fn.Params[requests.Options](), fn.Params[peer.Options]())},
		{"Cluster", fn.Params[cluster.Options]()},
		{"Minion", fn.Params[config.Minion]()},
		{"States", slices.Concat(fn.Params[states.Options](), fn.Params[top.Options](), fn.Params[states.FileOptions](),
			fn.Params[output.StateOptions]())},
		{"Also from grains and pillar", runtime.SettingParams()},
		{"File server", slices.Concat(fn.Params[fileserver.Options](), fn.Params[uploads.Options](),
			prefixed("gitfs_", fn.Params[fileserver.GitOptions]()))},
		{"Pillar", slices.Concat(fn.Params[pillar.Options](), fn.Params[runtime.PillarOptions](), fn.Params[pillar.GPGOptions](),
			prefixed("git_pillar_", fn.Params[pillar.GitOptions]()))},
		{"Vault", fn.Params[vault.Options]()},
		{"SSH", fn.Params[agentless.Options]()},
		{"Python", slices.Concat(fn.Params[python.Options](), fn.Params[extensions.Options](),
			fn.Params[runtime.TopsOptions](), fn.Params[runtime.GrainsOptions]())},
		{"Beacons, schedules and Thorium", slices.Concat(fn.Params[minion.DaemonOptions](), fn.Params[thorium.Options]())},
		{"Connections", slices.Concat(fn.Params[connect.SourcesOption](), fn.Params[connect.SinksOption]())},
		{"HTTP API", fn.Params[api.Options]()},
		{"Mine", slices.Concat(fn.Params[modules.MineOptions](), fn.Params[mine.Options]())},
	}
	seen := map[string]bool{}
	for i, group := range groups {
		groups[i].Params = slices.DeleteFunc(slices.Clone(group.Params), func(p fn.Param) bool {
			earlier := seen[p.Name]
			seen[p.Name] = true
			return earlier
		})
	}
	return groups
}

func prefixed(prefix string, params []fn.Param) []fn.Param {
	params = slices.Clone(params)
	for i := range params {
		params[i].Name = prefix + params[i].Name
	}
	return params
}

func optionsPage() string {
	var b strings.Builder
	b.WriteString(notice + "# Options\n\n[Configuration](../configuration.md) says where they are written.\n")
	undeclared := config.Options(config.Honoured)
	for _, group := range Options() {
		fmt.Fprintf(&b, "\n## %s\n%s", group.Title, paramTable("Option", group.Params))
		for _, p := range group.Params {
			undeclared = slices.DeleteFunc(undeclared, func(name string) bool { return name == p.Name })
		}
	}
	b.WriteString("\n## rest_cherrypy\n\nThese set up the [HTTP API](../api.md).\n" + paramTable("Option", fn.Params[api.ServerOptions]()))
	b.WriteString(paramTable("external_auth: file", prefixed("^", fn.Params[api.FileOptions]())))
	b.WriteString(paramTable("external_auth: oidc", prefixed("^", fn.Params[api.OIDCOptions]())))
	b.WriteString("\n## Cloud\n\nThese go in the [cloud files](../cloud.md).\n")
	b.WriteString(paramTable("Option", slices.Concat(fn.Params[cloud.Options](), fn.Params[saltify.Options]())))
	b.WriteString(paramTable("DigitalOcean", slices.Concat(fn.Params[digitalocean.Account](), fn.Params[digitalocean.Options]())))
	b.WriteString(paramTable("EC2", slices.Concat(fn.Params[ec2.Account](), fn.Params[ec2.Options]())))
	b.WriteString("\n## Roster\n\nThese describe a host for [SSH](../ssh.md).\n" + paramTable("Key", fn.Params[agentless.Entry]()))
	list := func(title, intro string, names []string) {
		fmt.Fprintf(&b, "\n## %s\n\n%s\n\n`%s`\n", title, intro, strings.Join(slices.Sorted(slices.Values(names)), "`, `"))
	}
	list("Further options", "These mean what they do in Salt, and the page of their topic describes them.", undeclared)
	list("Options without effect", "These tune Salt's internals or its syndic. Setting one gives a warning.", config.Options(config.Ignored))
	list("Options that Natron lacks", "Setting one is an error, unless the value is empty, false or the one shown.", config.Options(config.Lacking))
	return b.String()
}
