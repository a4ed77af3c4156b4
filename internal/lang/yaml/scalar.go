package yaml

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"

	yamlv3 "gopkg.in/yaml.v3"

	"github.com/natronhq/natron/internal/lang/value"
)

func (p *parser) scalar(n *yamlv3.Node) (any, error) {
	if filled, ok := p.fill(n); ok {
		if n.Tag == "!!binary" {
			data, err := decodeBinary(value.Str(filled))
			return value.Marked(data, value.Marks(filled)&^value.Quoted), err
		}
		return filled, nil
	}
	if n.Style&yamlv3.TaggedStyle != 0 {
		return tagged(n.Tag, n.Value)
	}
	if n.Style != 0 {
		return n.Value, nil
	}
	return resolve(n.Value), nil
}

func tagged(tag, text string) (any, error) {
	switch tag {
	case "!!str", "!!python/unicode", "!!timestamp":
		return text, nil
	case "!!binary":
		return decodeBinary(text)
	case "!!null":
		return nil, nil
	case "!!int", "!!bool", "!!float":
		v := resolve(text)
		if f, err := strconv.ParseFloat(text, 64); tag == "!!float" && err == nil {
			return f, nil
		}
		if "!!"+value.TypeName(v) != tag {
			return nil, fmt.Errorf("%q is not a %s", text, tag)
		}
		return v, nil
	}
	// The tag is left out, since it is most often a password that lacks its quotes.
	return nil, errors.New("the YAML tag is not known; quote a value that begins with !")
}

func decodeBinary(text string) (string, error) {
	data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		return "", fmt.Errorf("a !!binary value must be base64: %w", err)
	}
	return string(data), nil
}

// lazyRegexp compiles a pattern when it is first needed, which keeps that out of the program's start.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	integer     = lazyRegexp(`^[-+]?(0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*)$`)
	float       = lazyRegexp(`^([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?$`)
	sexagesimal = lazyRegexp(`^[-+]?[1-9][0-9_]*(:[0-5]?[0-9])+$`)
)

// resolve gives a plain scalar its type by YAML 1.1's rules, except that dates stay text and that a leading zero does
// not mean octal: 0644 is 644. An integer too large for 64 bits, such as a job id, stays text.
func resolve(s string) any {
	switch s {
	case "", "~", "null", "Null", "NULL":
		return nil
	case "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return true
	case "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return false
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return math.Inf(1)
	case "-.inf", "-.Inf", "-.INF":
		return math.Inf(-1)
	case ".nan", ".NaN", ".NAN":
		return math.NaN()
	}
	if !strings.Contains("0123456789+-.", s[:1]) {
		return s
	}
	if n, err := strconv.ParseInt(s, 10, 64); err == nil && s[0] > '0' {
		return n
	}
	digits := strings.ReplaceAll(s, "_", "")
	switch {
	case integer().MatchString(s):
		base := 10
		if strings.ContainsAny(s, "xb") {
			base = 0
		}
		if n, err := strconv.ParseInt(digits, base, 64); err == nil {
			return n
		}
	case float().MatchString(s):
		if f, err := strconv.ParseFloat(digits, 64); err == nil {
			return f
		}
	case sexagesimal().MatchString(s) && len(s) <= 24:
		var n int64
		for part := range strings.SplitSeq(strings.TrimLeft(digits, "+-"), ":") {
			place, _ := strconv.ParseInt(part, 10, 64)
			n = n*60 + place
		}
		if s[0] == '-' {
			n = -n
		}
		return n
	}
	return s
}
