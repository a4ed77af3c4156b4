package config

import (
	_ "embed"
	"fmt"
	"os/user"
	"slices"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
)

//go:embed options.txt
var optionsFile string

// Support is what Natron does about one of Salt's options.
type Support string

// The levels of support, as options.txt heads its sections.
const (
	Honoured Support = "honoured"
	// Ignored options tune Salt's internals or its syndic.
	Ignored Support = "ignored"
	// Lacking options change what Salt does, and are refused unless they are set to what Natron does anyway.
	Lacking Support = "lacking"
)

// Options returns the options with a level of support. A name may be a glob, and a lacking one may go on with "=" and
// the value that is accepted, which is otherwise anything empty or false.
func Options(support Support) []string {
	_, section, _ := strings.Cut(optionsFile, "["+string(support)+"]")
	section, _, _ = strings.Cut(section, "\n[")
	return strings.Fields(section)
}

func find(options []string, name string) (accepted string, found bool) {
	for _, option := range options {
		if pattern, accepted, _ := strings.Cut(option, "="); glob.Match(pattern, name) {
			return accepted, true
		}
	}
	return "", false
}

// Remark returns what there is to say about one of the options, or "". Refused is set if Natron lacks it; else it has no effect,
// or looks misspelt. Any other name is the site's own, for config.get.
func Remark(opts *value.Dict, name string) (remark string, refused bool) {
	options, v := optionsBySupport(), opts.Get(name)
	if remark := protocolRemark(opts, name); remark != "" {
		return remark, false
	}
	if slices.Contains(options[Honoured], name) {
		return "", false
	}
	if accepted, found := find(options[Lacking], name); found {
		if accepted == "" && value.Truth(v) || accepted != "" && v != nil && !value.Equal(v, yaml.Argument(accepted)) {
			return fmt.Sprintf("Natron lacks the option %q; remove it if you can do without", name), true
		}
	} else if _, found := find(options[Ignored], name); found {
		return name + " has no effect in Natron", false
	} else if nearest := source.Suggest(name, slices.Concat(options[Honoured], options[Lacking])); nearest != "" && len(name) > 4 {
		return name + " is not an option" + nearest, false
	}
	return "", false
}

// The options that only Salt's protocol reads, and those with which Salt's master tells one minion's returns from another's.
var (
	protocolOptions = []string{
		"master_sign_pubkey", "master_use_pubkey_signature", "sign_pub_messages", "minimum_auth_version", "request_server_ttl",
	}
	signatureOptions = []string{"minion_sign_messages", "require_minion_sign_messages", "drop_messages_signature_fail"}
)

// protocolRemark returns why an option of Salt's protocol that is turned on does nothing, or "".
func protocolRemark(opts *value.Dict, name string) string {
	switch {
	case !value.Truth(opts.Get(name)):
		return ""
	case slices.Contains(signatureOptions, name):
		return name + " has no effect in Natron: it checks no such signature, since every message must come under its own minion's key"
	case slices.Contains(protocolOptions, name) && !value.Truth(opts.Get("salt_protocol")):
		return name + " has no effect in Natron, except on a master with salt_protocol: True, for Salt's minions"
	}
	return ""
}

var optionsBySupport = sync.OnceValue(func() map[Support][]string {
	return map[Support][]string{Honoured: Options(Honoured), Ignored: Options(Ignored), Lacking: Options(Lacking)}
})

// review refuses the options that Natron lacks, and warns of the others that have a remark.
func (f *Files) review() error {
	for key := range f.Opts.All() {
		name := value.Str(key)
		if remark, refused := Remark(f.Opts, name); refused {
			return f.Errorf(name, "%s", remark)
		} else if remark != "" {
			f.warn(f.Errorf(name, "%s", remark))
		}
	}
	return nil
}

// CheckUser refuses to run a daemon as anyone but the user that the configuration names.
func (c *Common) CheckUser() error {
	if c.User == "" {
		return nil
	}
	current, err := user.Current()
	if err == nil && current.Username != c.User {
		err = c.Errorf("user", "user is %s, and this process is %s's; Natron does not change its user, so start it as %[1]s", c.User, current.Username)
	}
	return err
}
