package yaml

import (
	"encoding/base64"
	"math"
	"regexp"
	"strings"
	"unicode/utf8"

	yamlv3 "gopkg.in/yaml.v3"

	"github.com/natronhq/natron/internal/value"
)

// Style describes a layout of YAML text. The zero value is block style in the dicts' own order.
type Style struct {
	Flow     bool
	SortKeys bool
}

// Format returns v as YAML text without marks, ending in a line break. Parse reads it back as v.
func (s Style) Format(v any) (string, error) {
	var b strings.Builder
	encoder := yamlv3.NewEncoder(&b)
	encoder.SetIndent(2)
	if err := encoder.Encode(s.node(value.Copy(v))); err != nil {
		return "", err
	}
	if err := encoder.Close(); err != nil {
		return "", err
	}
	return outdentLists(b.String()), nil
}

var date = regexp.MustCompile(`^\d{4}-\d\d?-\d\d?`)

func (s Style) node(v any) *yamlv3.Node {
	n := &yamlv3.Node{Kind: yamlv3.ScalarNode}
	switch v := v.(type) {
	case nil:
		n.Value = "null"
	case bool, int64:
		n.Value = strings.ToLower(value.Repr(v))
	case float64:
		n.Value = value.Repr(v)
		if math.IsInf(v, 0) || math.IsNaN(v) {
			n.Value = n.Value[:len(n.Value)-3] + "." + n.Value[len(n.Value)-3:]
		} else if !strings.Contains(n.Value, ".") {
			n.Value = strings.Replace(n.Value, "e", ".0e", 1)
		}
	case *value.Dict:
		n.Kind = yamlv3.MappingNode
		entries := v.Entries()
		if s.SortKeys {
			entries = v.Sorted()
		}
		for _, e := range entries {
			n.Content = append(n.Content, s.node(e.Key), s.node(e.Value))
		}
	case *value.List, value.Tuple:
		n.Kind = yamlv3.SequenceNode
		items, _ := value.Items(v)
		for _, item := range items {
			n.Content = append(n.Content, s.node(item))
		}
	default:
		return stringNode(value.Str(v))
	}
	if s.Flow && n.Kind != yamlv3.ScalarNode {
		n.Style = yamlv3.FlowStyle
	}
	return n
}

func stringNode(s string) *yamlv3.Node {
	n := &yamlv3.Node{Kind: yamlv3.ScalarNode, Value: s}
	switch _, text := resolve(s).(string); {
	case !utf8.ValidString(s):
		n.Tag, n.Value, n.Style = "!!binary", base64.StdEncoding.EncodeToString([]byte(s)), yamlv3.TaggedStyle
	case strings.ContainsAny(s, "\n\u0085\u2028\u2029"):
		n.Style = yamlv3.DoubleQuotedStyle
	case !text || s == "<<" || s == "=" || date.MatchString(s) || integer.MatchString(s):
		n.Style = yamlv3.SingleQuotedStyle
	}
	return n
}

// outdentLists puts a list's dashes in the column of its key, as Salt writes them. The library indents them, and has
// no setting for it. Every scalar is on one line, so lines can be moved freely.
func outdentLists(text string) string {
	var b strings.Builder
	var lists []int // the column of each open list that is the value of a key
	previous := ""
	for line := range strings.Lines(text) {
		content := strings.TrimLeft(line, " ")
		column := len(line) - len(content)
		for len(lists) > 0 && column < lists[len(lists)-1] {
			lists = lists[:len(lists)-1]
		}
		if strings.HasSuffix(previous, ":\n") && strings.HasPrefix(content, "- ") {
			lists = append(lists, column)
		}
		b.WriteString(line[2*len(lists):])
		previous = line
	}
	return b.String()
}
