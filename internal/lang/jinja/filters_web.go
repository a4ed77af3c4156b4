package jinja

import (
	"html"
	"net/url"
	"strings"

	"github.com/natronhq/natron/internal/lang/pyre"
	"github.com/natronhq/natron/internal/lang/value"
)

func webFilters() map[string]filter {
	escape := onText("", func(v any, _ *call) any { return mapStretches(v, html.EscapeString) })
	return map[string]filter{
		"escape":      escape,
		"e":           escape,
		"forceescape": escape,
		"striptags": rewriting("", func(s string, _ *call) string {
			return html.UnescapeString(strings.Join(strings.Fields(substitute(`(?s)<!--.*?-->|<[^>]*>`, "", s)), " "))
		}),
		"urlencode": {"", func(v any, c *call) any { return derive(urlEncode(v, c), v) }},
		"urlize":    rewriting("trim_url_limit nofollow target rel", urlize),
		"xmlattr": {"autospace", func(v any, c *call) any {
			var b value.Builder
			for name, item := range asDict(v).All() {
				if item == nil || isType[undefined](item) {
					continue
				}
				if b.Len() > 0 || c.flag(0, true) {
					write(&b, " ")
				}
				write(&b, escape.apply(name, c), `="`, escape.apply(item, c), `"`)
			}
			return b.Value()
		}},
	}
}

func substitute(pattern, template, s string) string {
	result, _, err := must(pyre.Compile(pattern, 0)).Sub(template, s, 0)
	return must(result, err)
}

func urlEncode(v any, c *call) string {
	if isString(v) || !isIterable(v) {
		return strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(value.Str(v)))
	}
	if d, ok := v.(*value.Dict); ok {
		v = dictItems(d, c)
	}
	var pairs []string
	for _, pair := range iterate(v) {
		pairs = append(pairs, url.QueryEscape(value.Str(field(pair, int64(0))))+"="+url.QueryEscape(value.Str(field(pair, int64(1)))))
	}
	return strings.Join(pairs, "&")
}

// urlize makes links of the words that begin with http://, https:// or www., and of mail addresses.
func urlize(s string, c *call) string {
	rel := strings.Fields(asString(c.or(3, "")))
	if c.flag(1, false) {
		rel = append(rel, "nofollow")
	}
	attributes := ` rel="` + html.EscapeString(strings.Join(append(rel, "noopener"), " ")) + `"`
	if c.flag(2, false) {
		attributes += ` target="` + html.EscapeString(asString(c.arg(2))) + `"`
	}
	s = html.EscapeString(s)
	links := must(pyre.Compile(`(?<![^\s(;])(?:((?:https?://|www\.)\S+?)|[\w.+-]+@\w[\w.-]*\.\w+)(?=(?:[.,)]|&gt;)*(?:\s|$))`, 0))
	var b value.Builder
	copied := 0
	for _, m := range must(links.FindAll(s, maxItems)) {
		start, end := m.Span(0)
		address, shown, more := m.Group(0), m.Group(0), attributes
		if m.Group(1) == "" {
			address, more = "mailto:"+address, ""
		} else if limit := max(0, c.number(0, len(shown))); length(shown) > limit {
			shown = shown[:offset(shown, limit)] + "..."
		}
		if strings.HasPrefix(address, "www.") {
			address = "https://" + address
		}
		write(&b, s[copied:start], `<a href="`, address, `"`, more, ">", shown, "</a>")
		copied = end
	}
	return asString(b.Value()) + s[copied:]
}
