package wire

import (
	"cmp"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// Concealed returns a call of a cloud function with its secret-looking options marked as secret, one of sdb.set with its
// value so marked, and any other call as it is.
func (c Call) Concealed() Call {
	if c.Fun == "sdb.set" {
		return c.withSecretArgument(1, "value")
	}
	if !strings.HasPrefix(c.Fun, "cloud.") {
		return c
	}
	if c.Args != nil {
		c.Args = ConcealOptions(c.Args).(*value.List)
	}
	if c.Kwargs != nil {
		c.Kwargs = ConcealOptions(c.Kwargs).(*value.Dict)
	}
	return c
}

// ConcealOptions returns a copy of v in which whatever lies under a secret-looking name is marked as secret.
func ConcealOptions(v any) any { return conceal(value.Copy(v), false) }

func conceal(v any, secret bool) any {
	switch v := v.(type) {
	case *value.Dict:
		for _, e := range slices.Clone(v.Entries()) {
			hidden := secret || LooksSecret(value.Str(e.Key))
			if _, isNumber := e.Value.(int64); hidden && isNumber && !secret {
				e.Value, e.Raw = cmp.Or(e.Raw, value.Str(e.Value)), ""
			}
			e.Value = conceal(e.Value, hidden)
			v.Put(e)
		}
	case *value.List:
		for i, item := range v.Items {
			v.Items[i] = conceal(item, secret)
		}
	case string, *value.Text:
		if secret || strings.Contains(value.Str(v), "PRIVATE KEY-----") {
			return value.MarkAll(v, value.Secret)
		}
	}
	return v
}

// LooksSecret reports whether an option's name suggests that its value is a secret.
func LooksSecret(name string) bool {
	name = strings.ToLower(name)
	endsIn := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
	if slices.ContainsFunc([]string{"_file", "_filename", "_dir", "_timeout", "_maxtries", "_expire"}, endsIn) {
		return false
	}
	return name == "key" || name == "pass" || name == "script_env" ||
		slices.ContainsFunc([]string{"_key", ".key", "_pass", ".pass", "_pwd", "apikey", "_pem"}, endsIn) ||
		slices.ContainsFunc([]string{"password", "passwd", "passphrase", "secret", "token", "credential"},
			func(word string) bool { return strings.Contains(name, word) })
}
