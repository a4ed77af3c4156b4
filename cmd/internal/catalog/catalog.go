// Package catalog lists what Natron declares, and writes the reference pages from that.
package catalog

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion"
	"github.com/natronhq/natron/minion/states"
	"github.com/natronhq/natron/orchestrate"
	"github.com/natronhq/natron/reactor/thorium"
	"github.com/natronhq/natron/runners"
)

const notice = "<!-- Written from the declarations by `go test ./cmd/internal/catalog -update`. -->\n\n"

// Pages returns the reference pages by file name.
func Pages() map[string]string {
	return map[string]string{
		"functions.md":        page("Execution functions", "What `salt` and `salt-call` run, and templates call.", minion.Functions()),
		"master-functions.md": page("Execution functions of the master", "What only templates and states on the master can call.", fn.NewTable(runners.MasterFunctions())),
		"states.md":           page("State functions", "[States](../states.md) has the arguments that every state takes.", states.Builtin()),
		"steps.md":            page("Orchestration steps", "See [Orchestration](../orchestration.md).", orchestrate.Steps),
		"runners.md":          page("Runners", "What `salt-run` runs on the master.", runners.Tables()[wire.Runner]),
		"thorium.md":          page("Thorium functions", "See [Thorium](../thorium.md).", thorium.Functions()),
		"options.md":          optionsPage(),
		"wheel.md":            page("Wheel functions", "What `wheel` reactions and `salt.wheel` steps run.", runners.Tables()[wire.Wheel]),
	}
}

func page[E any](title, intro string, table fn.Table[E]) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s# %s\n\n%s Arguments are listed in their positional order.\n", notice, title, intro)
	first := map[*fn.Param]string{} // functions that share an argument struct share its table
	for _, name := range table.Names() {
		f := table[name]
		fmt.Fprintf(&b, "\n## %s\n\n%s\n", name, f.Doc)
		if len(f.Params()) == 0 {
			continue
		}
		if earlier := first[&f.Params()[0]]; earlier != "" && len(f.Params()) > 3 {
			fmt.Fprintf(&b, "\nIt takes the arguments of `%s`.\n", earlier)
			continue
		}
		first[&f.Params()[0]] = name
		b.WriteString(paramTable("Argument", f.Params()))
	}
	return b.String()
}

func paramTable(heading string, params []fn.Param) string {
	var b strings.Builder
	fmt.Fprintf(&b, "\n| %s | Type | Default | Meaning |\n| --- | --- | --- | --- |\n", heading)
	for _, p := range params {
		fallback, kind := "", typeName(p.Type)
		if p.Required {
			fallback = "required"
		} else if p.Default != "" {
			fallback = "`" + p.Default + "`"
		}
		if p.Keyword && p.Name[0] != '*' {
			kind += ", by name only"
		}
		escape := strings.NewReplacer("|", `\|`, "<", "&lt;", "*", `\*`)
		fmt.Fprintf(&b, "| `%s` | %s | %s | %s |\n", p.Name, kind, strings.ReplaceAll(fallback, "|", `\|`), escape.Replace(p.Doc))
	}
	return b.String()
}

func typeName(t reflect.Type) string {
	switch t {
	case reflect.TypeFor[time.Duration]():
		return "time"
	case reflect.TypeFor[*value.Dict]():
		return "map"
	case reflect.TypeFor[fn.Text]():
		return "text"
	case reflect.TypeFor[fn.Command]():
		return "command"
	}
	switch t.Kind() {
	case reflect.Pointer:
		return typeName(t.Elem())
	case reflect.String:
		return "text"
	case reflect.Bool:
		return "bool"
	case reflect.Int, reflect.Int64, reflect.Float64:
		return "number"
	case reflect.Slice:
		return "list"
	}
	return "any"
}
