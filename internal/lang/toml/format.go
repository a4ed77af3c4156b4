package toml

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/natronhq/natron/internal/lang/value"
)

// table is a dict, with the dotted path that its header has.
type table struct {
	path string
	data *value.Dict
}

// Format writes a document without marks. The layout is that of Python's toml package, which no Go library has, so a file
// that Salt wrote stays as it is. A key whose value is None is left out.
func Format(v any) (string, error) {
	root, ok := v.(*value.Dict)
	if !ok {
		return "", fmt.Errorf("a TOML document is a map, and the data is a %s", value.TypeName(v))
	} else if value.Depth(v) > value.MaxDepth {
		return "", errTooDeep
	}
	var w writer
	pending := w.contents(table{"", root})
	for i := 0; i < len(pending); i++ {
		t := pending[i]
		if t.hasOwnLines() || !t.hasTables() {
			if w.Len() > 0 && !strings.HasSuffix(w.String(), "\n\n") {
				w.WriteString("\n")
			}
			w.WriteString("[" + t.path + "]\n")
		}
		pending = append(pending, w.contents(t)...)
	}
	return w.String(), w.err
}

func isTable(v any) bool {
	_, ok := v.(*value.Dict)
	return ok
}

func isTableArray(v any) bool {
	items, _ := value.Items(v)
	return len(items) > 0 && !slices.ContainsFunc(items, func(item any) bool { return !isTable(item) })
}

func (t table) hasTables() bool {
	return slices.ContainsFunc(t.data.Entries(), func(e value.Entry) bool { return isTable(e.Value) })
}

func (t table) hasOwnLines() bool {
	return slices.ContainsFunc(t.data.Entries(), func(e value.Entry) bool { return e.Value != nil && !isTable(e.Value) })
}

type writer struct {
	strings.Builder
	err error
}

// contents writes a table's values and its arrays of tables, and returns the tables in it.
func (w *writer) contents(t table) (tables []table) {
	var arrays []table
	keys := map[string]bool{}
	for name, v := range t.data.All() {
		key := w.key(name)
		if keys[key] {
			w.err = fmt.Errorf("the key %s is there both as text and as a number", value.Show(name))
		}
		keys[key] = true
		path := strings.TrimPrefix(t.path+"."+key, ".")
		if inner, ok := v.(*value.Dict); ok {
			tables = append(tables, table{path, inner})
		} else if items, _ := value.Items(v); isTableArray(v) {
			for _, item := range items {
				arrays = append(arrays, table{path, item.(*value.Dict)})
			}
		} else if v != nil {
			w.WriteString(key + " = " + w.inline(v) + "\n")
		}
	}
	for _, element := range arrays {
		w.element(element)
	}
	return tables
}

// element writes one table of an array, with all that is below it.
func (w *writer) element(t table) {
	w.WriteString("[[" + t.path + "]]\n")
	pending := w.contents(t)
	w.WriteString("\n")
	for i := 0; i < len(pending); i++ {
		if inner := pending[i]; inner.hasOwnLines() || !inner.hasTables() {
			w.WriteString("[" + inner.path + "]\n")
		}
		pending = append(pending, w.contents(pending[i])...)
	}
}

func (w *writer) key(name any) string {
	key := value.Str(name)
	if key == "" || strings.Trim(key, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
		return w.inline(key)
	}
	return key
}

func (w *writer) inline(v any) string {
	var parts []string
	switch v := v.(type) {
	case Date:
		return string(v)
	case bool, int64:
		return fmt.Sprint(v)
	case float64:
		return strings.Replace(value.Repr(v), "e-0", "e-", 1)
	case string, *value.Text:
		if !utf8.ValidString(value.Str(v)) {
			w.err = errors.New("TOML has no form for text that is not UTF-8")
		}
		return strings.ReplaceAll(value.JSON{}.Format(v), "\x7f", `\u007f`)
	case *value.Dict:
		for name, item := range v.All() {
			if item != nil {
				parts = append(parts, w.key(name)+" = "+w.inline(item))
			}
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	case *value.List, value.Tuple:
		items, _ := value.Items(v)
		for _, item := range items {
			parts = append(parts, " "+w.inline(item)+",")
		}
		return "[" + strings.Join(parts, "") + "]"
	}
	w.err = fmt.Errorf("TOML has no form for a value of the type %s", value.TypeName(v))
	return ""
}
