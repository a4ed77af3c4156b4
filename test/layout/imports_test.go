// Package layout holds the repository's packages to the order that docs/architecture.md gives.
package layout

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const (
	module = "github.com/natronhq/natron/"
	root   = "../.."
)

// layer is some folders, each with the packages below it. A folder's own package is ".".
type layer map[string]string

// layers places every package, from the top down. A package imports only from its own folder and from lower layers.
var layers = []layer{
	{"test": "bench bench/restate chaos e2e layout"},
	{"cmd": "natron cmdtest internal/cli internal/check internal/catalog internal/dev internal/output internal/generate"},
	{"examples": "."},
	{"master": ". api api/acl api/console api/signon backup cluster rpc " +
		"connect connect/httpsink connect/mqtt connect/mqtt/mosquittotest connect/httpclient connect/otlp connect/drivers " +
		"connect/sinktest connect/sourcetest " +
		"connect/kafka connect/kafka/kafkatest connect/postgres connect/postgres/postgrestest " +
		"salt salt/connlimit salt/clients salt/salttest salt/zmtp salt/publisher salt/pack salt/crypt salt/guards salt/takeover salt/requests " +
		"intake keys mine peer uploads pillars submit localjobs events credentials retention schedules extensions reactions simulation refresh views metrics disk"},
	{"runners": ". cloud cloud/driver cloud/driver/drivertest cloud/install cloud/saltify cloud/saltdriver cloud/digitalocean cloud/digitalocean/dotest cloud/ec2 cloud/ec2/ec2test"},
	{"orchestrate": ".", "reactor": ". thorium"},
	{"minion": ". runtime modules states states/statetest system system/pki beacons sysstat grains outbox agentless"},
	{"bus": ". client", "rules": "."},
	{"internal/ledger": "record store jobs"},
	{"internal/tree": "render sls top requisite pillar fileserver gitrepo target eventargs reactions schedule"},
	{"internal/host": "safefile platform ssh ssh/sshtest ssh/sshdtest python logfile archive boltfile clock heap freeport slots stack environ tasks " +
		"vault vault/vaulttest"},
	{"internal/config": "."},
	{"internal/wire": "."},
	{"internal/fn": "."},
	{"internal/lang": "value yaml toml configparser jinja pyre glob source condition textdiff hashes volatile"},
	{"internal/batch": ".", "internal/panics": ".", "internal/version": "."},
}

// forbidden holds what the layers alone would allow: folders that must not import what begins with these.
var forbidden = map[string][]string{
	"rules":       {"os", "io", "net", "log", module + "internal/ledger/store"},
	"reactor":     {module + "internal/ledger/jobs"},
	"orchestrate": {module + "internal/ledger/jobs"},
	"minion":      {module + "internal/ledger/store", module + "internal/ledger/jobs"},
}

// soleImporters names the one folder that may import a library.
var soleImporters = map[string]string{"github.com/nats-io": "bus", "gopkg.in/yaml.v3": "internal/lang/yaml"}

func within(pkg, parent string) bool { return pkg == parent || strings.HasPrefix(pkg, parent+"/") }

// place is where a package lies. The top layer is 0.
type place struct {
	layer  int
	folder string
}

func places() map[string]place {
	all := map[string]place{}
	for i, folders := range layers {
		for folder, packages := range folders {
			for _, pkg := range strings.Fields(packages) {
				all[path.Join(folder, pkg)] = place{i, folder}
			}
		}
	}
	return all
}

func TestImportsPointDown(t *testing.T) {
	placed, found := places(), map[string]bool{}
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") {
			return err
		}
		found[path.Dir(name)] = true
		if strings.HasSuffix(name, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join(root, name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			checkImport(t, placed, name, strings.Trim(spec.Path.Value, `"`))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for pkg := range found {
		if _, known := placed[pkg]; !known {
			t.Errorf("the package %s has no place; add it to layers, and to docs/architecture.md", pkg)
		}
	}
	for pkg := range placed {
		if !found[pkg] {
			t.Errorf("layers lists %s, which does not exist", pkg)
		}
	}
}

func checkImport(t *testing.T, placed map[string]place, file, imported string) {
	pkg := path.Dir(file)
	if own, ok := strings.CutPrefix(imported, module); ok {
		from, known := placed[pkg]
		if to := placed[own]; known && to.folder != from.folder && to.layer <= from.layer {
			t.Errorf("%s imports %s, which is not below it", file, own)
		}
	}
	for library, importer := range soleImporters {
		if within(imported, library) && !within(pkg, importer) {
			t.Errorf("%s imports %s, which only %s may", file, imported, importer)
		}
	}
	for folder, list := range forbidden {
		if within(pkg, folder) && slices.ContainsFunc(list, func(p string) bool { return within(imported, p) }) {
			t.Errorf("%s must not import %s", file, imported)
		}
	}
}
