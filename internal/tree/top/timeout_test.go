package top

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/pyre"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/tree/target"
)

func TestATimeOutIsAnErrorThatNamesItsLine(t *testing.T) {
	dir := t.TempDir()
	text := "base:\n  '*': [common]\n  'not E@(\\w+-?)+\\.prod$': [debug]\n"
	if err := os.WriteFile(filepath.Join(dir, "top.sls"), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	roots := fileserver.Roots{Order: []string{"base"}, Dirs: map[string][]string{"base": {dir}}}
	merged, err := States(t.Context(), &render.Renderer{Files: roots}, Options{}, "")
	if err != nil {
		t.Fatal(err)
	}
	chosen, err := merged.Select(target.Minion{ID: strings.Repeat("a", 60)}, "")
	if !errors.Is(err, pyre.ErrTimeout) || !strings.Contains(err.Error(), "top.sls:3") || chosen != nil {
		t.Errorf("got %v, %v; want a time-out at top.sls:3", chosen, err)
	}
}
