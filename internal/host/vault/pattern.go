package vault

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// maxPaths bounds the paths that the lists in one minion's pillar make of a pattern.
const maxPaths = 1000

// Pattern is a path with the fields {minion} and {pillar[KEY]}.
type Pattern struct {
	// texts surround the fields, so they are one more.
	texts []string
	// fields are the keys that lead into pillar. Those of {minion} are nil.
	fields [][]string
}

// ParsePattern reads the path of an ext_pillar.
func ParsePattern(text string) (p Pattern, _ error) {
	rest := strings.Trim(text, "/")
	for {
		before, after, opened := strings.Cut(rest, "{")
		field, after, closed := strings.Cut(after, "}")
		if opened != closed || strings.Contains(before, "}") {
			return p, fmt.Errorf("the braces of the path %q do not match", text)
		}
		p.texts = append(p.texts, before)
		if !opened {
			return p, fixedPath(strings.Join(p.texts, "x")).check()
		}
		keys, inPillar := strings.CutPrefix(field, "pillar[")
		switch {
		case field == "minion":
			p.fields = append(p.fields, nil)
		case inPillar && strings.HasSuffix(keys, "]"):
			p.fields = append(p.fields, strings.Split(strings.TrimSuffix(keys, "]"), "]["))
		default:
			return p, fmt.Errorf("the path has {%s}, want {minion} or {pillar[KEY]}", field)
		}
		rest = after
	}
}

// expand returns a path for each item of a list, and none if the pillar lacks a key.
func (p Pattern) expand(minion string, pillar *value.Dict) ([]string, error) {
	paths := []string{p.texts[0]}
	for i, keys := range p.fields {
		choices := []any{minion}
		if keys != nil {
			choices = choicesAt(pillar, keys)
		}
		if len(paths)*len(choices) > maxPaths {
			return nil, fmt.Errorf("the lists in the pillar make more than %d paths", maxPaths)
		}
		var longer []string
		for _, path := range paths {
			for _, choice := range choices {
				if err := checkSegment(choice); err != nil {
					return nil, err
				}
				longer = append(longer, path+value.Str(choice)+p.texts[i+1])
			}
		}
		paths = longer
	}
	return paths, nil
}

func choicesAt(v any, keys []string) []any {
	for _, key := range keys {
		items, isList := value.Items(v)
		d, _ := v.(*value.Dict)
		v = d.Get(key)
		if i, err := strconv.Atoi(key); isList && err == nil && i >= 0 && i < len(items) {
			v = items[i]
		}
	}
	if items, isList := value.Items(v); isList || v == nil {
		return items
	}
	return []any{v}
}

// checkSegment refuses a value that would not stay within its segment of a path.
func checkSegment(v any) error {
	text, isText := value.String(v)
	_, isNumber := value.Number(v)
	switch {
	case value.Marks(v)&value.Event != 0:
		return errors.New("a grain with /, ? or : cannot be part of a path in Vault, nor can other event text")
	case isNumber:
		return nil
	case !isText || text == "" || text == "." || text == ".." || strings.ContainsAny(text, `/\`):
		return fmt.Errorf("%.80s is not one segment of a path", value.Show(v))
	}
	return nil
}

// ReadAll returns the secrets that a pattern names for a minion, marked secret. It leaves out those that do not exist.
func (c *Client) ReadAll(ctx context.Context, p Pattern, minion string, pillar *value.Dict) (secrets []*value.Dict, _ error) {
	paths, err := p.expand(minion, pillar)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		secret, err := c.read(ctx, secretPath{path, len(p.texts[0])})
		if err == nil {
			secrets = append(secrets, value.MarkValues(secret.data).(*value.Dict))
		} else if !errors.Is(err, errNotFound) {
			return nil, err
		}
	}
	return secrets, nil
}
