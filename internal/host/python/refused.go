package python

import (
	"regexp"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// refused is what cannot work in an installed Salt, and what it would do. The host makes each fail and say so.
var refused = []struct{ module, names, action string }{
	{"auth", "LoadAuth.mk_token Resolver.__init__", "use the tokens of Salt's master"},
	{"channel.client", "AsyncPubChannel.factory AsyncPullChannel.factory AsyncPushChannel.factory AsyncReqChannel.factory " +
		"PullChannel.factory PushChannel.factory ReqChannel.factory", "connect to a Salt master"},
	{"client", "ProxyCaller.__init__", "start a proxy minion"},
	{"crypt", "AsyncAuth.__new__ MasterKeys.__init__ SAuth.__new__", "use the keys of Salt's master or minion"},
	{"daemons.masterapi", "LocalFuncs.__init__ RemoteFuncs.__init__", "act as Salt's master"},
	{"fileserver", "Fileserver.__init__", "start the file server of Salt's master"},
	{"minion", "Minion.__init__", "connect to a Salt master"},
	{"pillar", "PillarCache.__init__ get_async_pillar", "use the pillar cache of Salt's master"},
	{"state", "BaseHighState.__init__ HighState.__init__ State.__init__", "run states apart from Natron"},
	{"utils.extmods", "sync", "write to Salt's folder of synced modules"},
	{"utils.master", "get_master_key get_running_jobs", "read the folders of Salt's master"},
	{"utils.minion", "running", "read the folders of Salt's minion"},
}

func refusedSetting() *value.Dict {
	table := value.NewDict()
	for _, r := range refused {
		table.Set(r.module, value.NewList(r.names, r.action))
	}
	return table
}

// RefusedCalls returns the texts with which the calls that the host refuses begin, in a module with this source.
func RefusedCalls(source string) (calls []string) {
	for _, r := range refused {
		for name := range strings.FieldsSeq(r.names) {
			holder, method, _ := strings.Cut(name, ".")
			switch from := "from salt." + r.module + " import "; {
			case method != "" && !strings.HasPrefix(method, "__"):
				calls = append(calls, name+"(")
			case strings.Contains(source, from) && regexp.MustCompile(from+`(?:\([^)]*|.*)\b`+holder+`\b`).MatchString(source):
				calls = append(calls, " "+holder+"(")
			default:
				calls = append(calls, "salt."+r.module+"."+holder+"(")
			}
		}
	}
	return calls
}
