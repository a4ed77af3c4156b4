package reactions

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/wire"
)

func TestCallerArguments(t *testing.T) {
	event := &wire.Logged{Tag: "t", Data: value.NewDict(
		"list", value.NewList("a", "root"), "mixed", value.NewList("a", "root", value.NewDict()),
		"required", value.NewDict("path", "a"), "optional", value.NewDict("runas", "root"))}
	for written, want := range map[string]string{
		`args: [path: a]`:                       `[] {'path': 'a'}`,
		`args: {path: a}`:                       `[] {'path': 'a'}`,
		`args: [a, runas: b]`:                   `['a'] {'runas': 'b'}`,
		`args: ['x=1']`:                         `['x=1'] {}`,
		`args: a`:                               `['a'] {}`,
		`arg: [a], kwarg: {runas: b}`:           `['a'] {'runas': 'b'}`,
		`args: [{{ rule }}]`:                    `['r'] {}`,
		`args: [a], arg: [b]`:                   `['b', 'a'] {}`,
		`args: [a], kwarg: {runas: b}`:          `['a'] {'runas': 'b'}`,
		`args: [a], runas: b`:                   `there is no argument "runas"`,
		`args: {{ data.required }}`:             value.ErrEventNamed.Error(),
		`kwarg: {{ data.required }}`:            value.ErrEventNamed.Error(),
		`args: {{ data.optional }}`:             value.ErrEventNamed.Error(),
		`args: [a, {{ data.optional }}]`:        value.ErrEventNamed.Error(),
		`args: [runas: b, {{ data.optional }}]`: value.ErrEventNamed.Error(),
		`arg: {{ data.list }}`:                  "the list of arguments comes from the event",
		`args: {{ data.list }}`:                 "the list of arguments comes from the event",
		`args: {{ data.mixed }}`:                "the list of arguments comes from the event",
		`args: [{{ data.list[0] }}, ops]`:       `['a', 'ops'] {}`,
	} {
		name := filepath.Join(t.TempDir(), "r.sls")
		if err := os.WriteFile(name, []byte("id: {caller.site.touch: ["+written+" ]}"), 0o600); err != nil {
			t.Fatal(err)
		}
		data, origin, err := Open(nil).Render(t.Context(), &render.Renderer{}, name, "r", event)
		if err != nil {
			t.Fatalf("%s: %v", written, err)
		}
		chunks, bad, err := Compile(data, origin)
		if err != nil || len(chunks) != 1 {
			t.Fatalf("%s: %v %v", written, bad, err)
		}
		call, err := ReadCaller(chunks[0], event)
		args := call.Arguments()
		got := fmt.Sprint(value.Repr(value.NewList(args.Positional...)), " ", value.Repr(args.Keywords.Clone()))
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", written, got, want)
		}
	}
}
