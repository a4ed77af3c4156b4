package pillar

import (
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
)

// cutSecret takes "secret: True" out of an item of ext_pillar, or out of a source's options, which are a map or a list.
// A secret that is no bool is a source's own option. v itself is not changed.
func cutSecret(v any) (rest any, secret bool) {
	switch v := v.(type) {
	case *value.Dict:
		if secret, ok := v.Get("secret").(bool); ok {
			others := v.Clone()
			others.Delete("secret")
			return others, secret
		}
	case *value.List:
		for i, item := range v.Items {
			d, _ := item.(*value.Dict)
			if secret, ok := d.Get("secret").(bool); ok && d.Len() == 1 {
				return value.NewList(slices.Concat(v.Items[:i], v.Items[i+1:])...), secret
			}
		}
	}
	return v, false
}
