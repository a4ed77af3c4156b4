package check

import (
	"regexp"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// masked returns a value without its secrets. People paste a configuration into reports, so in doubt it masks.
func masked(v any, secret bool) any {
	if d, ok := v.(*value.Dict); ok {
		shown := value.NewDict()
		for _, e := range d.Entries() {
			name := value.Str(e.Key)
			hidden := secret || namesSecret(name)
			// As maps, these hold settings: sharedsecret has the permissions of that back end.
			if _, isMap := e.Value.(*value.Dict); isMap && (name == "sharedsecret" || name == "auth") {
				hidden = secret
			}
			e.Value = masked(e.Value, hidden)
			if block, _ := e.Value.(*value.Dict); name == "vault" && block.Has("keys") { // they unseal it
				block.Set("keys", value.Masked)
			}
			if hidden {
				e.Raw = ""
			}
			e.Key = masked(e.Key, false) // a remote with options is a key
			shown.Put(e)
		}
		return shown
	}
	if items, ok := value.Items(v); ok {
		shown := value.NewList()
		for _, item := range items {
			shown.Items = append(shown.Items, masked(item, secret))
		}
		return shown
	}
	text, isText := value.String(v)
	if _, isBool := v.(bool); secret && v != nil && !isBool || strings.Contains(text, "PRIVATE KEY") {
		return value.Masked
	} else if isText {
		return maskText(text)
	}
	return v
}

// namesSecret also knows the short names that Salt's modules have for their secrets, such as auth.ldap.bindpw.
func namesSecret(name string) bool {
	last := strings.ToLower(name[strings.LastIndexAny(name, "._-")+1:])
	return wire.LooksSecret(name) || name == "auth" || name == "role_id" || strings.HasSuffix(name, "Pass") || strings.HasSuffix(name, "Key") ||
		slices.Contains([]string{"key", "pw", "pwd", "bindpw", "sk", "authorization", "cookie", "hook", "webhook"}, last)
}

// maskText hides the secrets inside a text: in URLs, as NAME=VALUE, and in a header.
func maskText(text string) string {
	if name, _, ok := strings.Cut(text, ": "); ok && !strings.Contains(name, " ") && namesSecret(name) {
		return name + ": " + value.Masked
	}
	return maskPairs(maskURLs(text), `([\w.-]+)=("[^"]*"|'[^']*'|[^\s&;]+)`)
}

// maskURLs hides the passwords and tokens in URLs. Before "@" of SSH there is only a user's name.
func maskURLs(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	text = regexp.MustCompile(`(://[^/\s:@]*:)[^\s]*@`).ReplaceAllString(text, "${1}"+value.Masked+"@")
	text = regexp.MustCompile(`(https?://)[^/\s:@]+@`).ReplaceAllString(text, "${1}"+value.Masked+"@")
	return maskPairs(text, `[?&]([\w.-]+)=([^\s&]+)`)
}

// maskPairs hides the second group of each match whose first names a secret.
func maskPairs(text, pattern string) string {
	if !strings.Contains(text, "=") {
		return text
	}
	for _, at := range slices.Backward(regexp.MustCompile(pattern).FindAllStringSubmatchIndex(text, -1)) {
		if namesSecret(text[at[2]:at[3]]) {
			text = text[:at[4]] + value.Masked + text[at[5]:]
		}
	}
	return text
}
