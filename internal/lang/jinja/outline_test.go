package jinja

import (
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
)

func TestOutlineFollowsEventText(t *testing.T) {
	for template, want := range map[string]string{
		"{{ data.x }}": "raw", "{{ data.x ~ (data.y | int) }}": "raw", "{{ data.x | quote | upper }}": "raw", "{{ x | default(data.x) }}": "raw",
		"{% with a = 1, b = data.x %}{{ b }}{% endwith %}": "raw", "{% for k, v in data.items() %}{{ k }}{% endfor %}": "raw",
		"{% set a %}{{ data.x }}{% endset %}{{ a }}": "raw", "{% macro m() %}{{ data.x }}{% endmacro %}{{ m() }}": "raw",
		"{% set a = data.x %}{% if b %}{% set a = 1 %}{% endif %}{{ a }}": "raw", "{% do l.append(data.x) %}{{ l | join }}": "raw",
		"{% for x in data.l %}{% set ns.a = x %}{% endfor %}{{ ns.a }}": "raw", "{{ 'sh -c ' ~ data.x | quote }}": "raw",
		"{{ data.x | quote }}": "quoted", "{{ data.l | map('quote') | join(' ') }}": "quoted", "{{ ('echo ' ~ data.x) | quote }}": "quoted",
		"{{ ('echo ' ~ data.x | quote) | quote }}": "twice",
		"{{ hosts[data.x] }}":                      "none", "{{ 'a' if data.x else 'b' }}": "none", "{{ data.x == 1 }}": "none", "{{ data.x | safe }}": "none",
		"{% with a = 1, b = data.x %}{{ a }}{% endwith %}": "none", "{% with a = data.x %}{% endwith %}{{ a }}": "none",
		"{% set a %}{% if data.x %}b{% elif data.y %}c{% endif %}{% endset %}{{ a }}": "none", "{% raw %}{{ a }}{% endraw %}{{ data.x is none }}": "none",
	} {
		var mark value.Mark
		for _, part := range OutlineOf(template, "data").Main {
			if part.Kind == Print {
				mark = part.Mark
			}
		}
		got, word := "none", value.Marked("'a b'", mark)
		switch {
		case mark == 0:
		case value.CheckCommand(value.Concat("echo ", word)) != nil:
			got = "raw"
		case value.CheckCommand(value.Concat("sh -c ", word)) != nil:
			got = "quoted"
		default:
			got = "twice"
		}
		if got != want {
			t.Errorf("%s prints event text that is %s, want %s", template, got, want)
		}
	}
}
