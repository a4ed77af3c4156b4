package pillar

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/host/vault"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
)

// vaultSite is site with a server whose store kv/ has each secret's own name as a key, and refuses kv/denied.
func vaultSite(t *testing.T, options string, files ...string) *Compiler {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch name, isSecret := strings.CutPrefix(r.URL.Path, "/v1/kv/"); {
		case !isSecret:
			fmt.Fprint(w, `{"data": {"type": "kv", "path": "kv/"}}`)
		case name == "none":
			http.Error(w, `{"errors": []}`, http.StatusNotFound)
		case name == "denied":
			http.Error(w, `{"errors": ["permission denied"]}`, http.StatusForbidden)
		default:
			fmt.Fprintf(w, `{"data": {%q: "x"}}`, name)
		}
	}))
	t.Cleanup(server.Close)
	c := site(t, t.TempDir(), "vault: {url: '"+server.URL+"', auth: {token: hunter2}}\n"+options, files...)
	c.Vault = vault.New(c.config.Opts, nil)
	return c
}

func grainsOf(text string) Request { return Request{Grains: yaml.Argument(text).(*value.Dict)} }

func TestVaultInSaltsForms(t *testing.T) {
	for source, want := range map[string]string{
		"'path=kv/{minion}'":                          "{'web1': '**********'}",
		"profile path=kv/a":                           "{'a': '**********'}",
		"{conf: path=kv/a, nesting_key: n}":           "{'n': {'a': '**********'}}",
		"[conf: path=kv/a, nesting_key: n]":           "{'n': {'a': '**********'}}",
		"path=kv/none":                                "{}",
		"path=kv/denied":                              `{'_errors': ["The ext_pillar vault failed; the master's log has the cause"]}`,
		"{conf: 'path=kv/{pillar[x]}', secret: True}": "{}",
	} {
		compiles(t, vaultSite(t, "ext_pillar: [vault: "+source+"]"), Request{}, want)
	}
}

func TestAGrainIsAtMostOneSegmentOfAPathInVault(t *testing.T) {
	c := vaultSite(t, "ext_pillar: [vault: 'path=kv/{pillar[role]}']", "p/top.sls", "base: {'*': [a]}", "p/a.sls", "role: {{ grains.role }}")
	compiles(t, c, grainsOf("{role: db}"), "{'role': 'db', 'db': '**********'}")
	for _, role := range []string{"db/admin", "..", "db?x"} {
		compiles(t, c, grainsOf("{role: '"+role+"'}"), "{'role': '"+role+`', '_errors': ["The ext_pillar vault failed; the master's log has the cause"]}`)
	}
}

func TestVaultLeavesOtherUsesOfGrainsAlone(t *testing.T) {
	files := []string{"p/top.sls", "base: {'G@home:/srv/a and S@fd00::/8': [a]}", "p/a.sls", `
plain: {{ grains.home }}/b
quoted: "{{ grains.ipv6[0] }}"
list: {{ grains.ipv6 }}
json: {{ grains.disks | json }}
yaml: {{ grains.disks | yaml }}
block:
  {{ grains.disks | yaml(False) | indent(2) }}
encoded: {{ grains.home | yaml_encode }}
part: {{ grains.net.split('/')[1] | int }}
{{ grains.home }}: key
`}
	request := grainsOf("{home: /srv/a, ipv6: ['fd00::1'], disks: {/dev/a: [/, 1]}, net: 10.0.0.0/8}")
	want := compiles(t, site(t, t.TempDir(), "", files...), request, "{'plain': '/srv/a/b', 'quoted': 'fd00::1', 'list': ['fd00::1'], "+
		"'json': {'/dev/a': ['/', 1]}, 'yaml': {'/dev/a': ['/', 1]}, 'block': {'/dev/a': ['/', 1]}, 'encoded': '/srv/a', 'part': 8, '/srv/a': 'key'}")
	compiles(t, vaultSite(t, "", files...), request, value.Show(want))
}

func TestPillarOptsLeavesOutCredentials(t *testing.T) {
	pillar, err := vaultSite(t, "pillar_opts: True\nsinks: [{name: a, http: {secret: hunter2}}]").Compile(t.Context(), Request{ID: "web1"})
	must(t, err)
	if !pillar.Has("master") || strings.Contains(value.Repr(pillar), "hunter2") {
		t.Errorf("the pillar is %s", value.Repr(pillar))
	}
}

func TestSecretMarksASource(t *testing.T) {
	for item, want := range map[string]string{
		"{file_tree: {root_dir: $/t}, secret: True}":  "{'a': {'b': '**********'}}",
		"{file_tree: {root_dir: $/t, secret: True}}":  "{'a': {'b': '**********'}}",
		"{file_tree: {root_dir: $/t}, secret: False}": "{'a': {'b': 'x'}}",
	} {
		compiles(t, site(t, t.TempDir(), "ext_pillar: ["+item+"]", "t/hosts/web1/a/b", "x"), Request{}, want)
	}
}
