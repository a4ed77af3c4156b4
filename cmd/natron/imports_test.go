package main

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

const module = "github.com/natronhq/natron/"

// layers lists the packages that others build on, from the bottom up. One may import only those in its own layer and
// below. A package that is not listed, nor inside one that is, sits in the bottom layer.
var layers = [][]string{
	{"bus"},
	{"internal/fileserver", "internal/render", "internal/sls", "internal/requisite", "internal/top", "internal/client", "internal/cluster"},
	{"internal/record"},
	{"rules", "internal/store", "internal/jobs", "internal/pillar"},
	{"minion", "internal/backup"},
	{"reactor", "orchestrate"},
	{"runners"},
	{"internal/api"},
	{"internal/master"},
	{"internal/dev", "internal/catalog", "examples"},
	{"internal/check"},
	{"internal/cli"},
	{"cmd", "internal/bench", "internal/e2e", "packaging"},
}

// forbidden holds what the layers alone would allow: packages that must not import what begins with these.
var forbidden = map[string][]string{
	"rules":       {"os", "io", "net", "log", module + "bus", module + "internal/store"},
	"reactor":     {module + "orchestrate", module + "internal/jobs"},
	"orchestrate": {module + "reactor", module + "internal/jobs"},
	"minion":      {module + "internal/store", module + "internal/jobs"},
}

// soleImporters names the one package that may import a library.
var soleImporters = map[string]string{"github.com/nats-io": "bus", "gopkg.in/yaml.v3": "internal/yaml"}

func within(pkg, parent string) bool { return pkg == parent || strings.HasPrefix(pkg, parent+"/") }

func layerOf(pkg string) int {
	return max(0, slices.IndexFunc(layers, func(layer []string) bool {
		return slices.ContainsFunc(layer, func(parent string) bool { return within(pkg, parent) })
	}))
}

func TestImportsPointOneWay(t *testing.T) {
	root, checked := os.DirFS("../.."), 0
	err := fs.WalkDir(root, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../../"+name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			checked++
			checkImport(t, name, strings.Trim(spec.Path.Value, `"`))
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}

func checkImport(t *testing.T, file, imported string) {
	pkg := path.Dir(file)
	if own, ok := strings.CutPrefix(imported, module); ok && layerOf(own) > layerOf(pkg) {
		t.Errorf("%s imports %s, which is above it", file, own)
	}
	for library, importer := range soleImporters {
		if within(imported, library) && !within(pkg, importer) {
			t.Errorf("%s imports %s, which only %s may", file, imported, importer)
		}
	}
	for parent, list := range forbidden {
		if within(pkg, parent) && slices.ContainsFunc(list, func(p string) bool { return within(imported, p) }) {
			t.Errorf("%s must not import %s", file, imported)
		}
	}
}
