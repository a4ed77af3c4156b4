package catalog

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/config"
)

var update = flag.Bool("update", false, "write the reference pages")

// The pages also pin each function's positional order, which users rely on: a change to it shows in their diff.
func TestTheReferenceIsCurrent(t *testing.T) {
	for name, want := range Pages() {
		path := filepath.Join("..", "..", "..", "docs", "reference", name)
		if *update {
			if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := os.ReadFile(path); string(got) != want {
			t.Errorf("%s is stale; run go test ./cmd/internal/catalog -update", path)
		}
		for line := range strings.Lines(want) {
			if strings.HasSuffix(line, "|  |\n") {
				t.Errorf("%s: an argument has no doc tag: %s", name, line)
			}
		}
	}
}

func TestEveryDeclaredOptionIsListedAsHonoured(t *testing.T) {
	for _, group := range Options() {
		for _, p := range group.Params {
			if !slices.Contains(config.Options(config.Honoured), p.Name) {
				t.Errorf("internal/config/options.txt does not list %s as honoured", p.Name)
			}
		}
	}
}
