package jinja

import "github.com/natronhq/natron/internal/lang/value"

// Shared is a Lazy whose value belongs to the host. The template gets a copy, and of a dict only the entries that it reads.
type Shared func() any

// sharedDict is a render's copy of a Shared dict. No template sees one, except as what stands before a subscript.
type sharedDict struct {
	source *value.Dict
	// own has the entries that were read so far, where a dict is a sharedDict in turn. Once whole is set it is the whole copy.
	own   *value.Dict
	whole bool
}

func share(v any) any {
	if d, ok := v.(*value.Dict); ok {
		return &sharedDict{source: d, own: value.NewDict()}
	}
	return value.Copy(v)
}

// with returns a dict that answers for one key as the whole copy would.
func (d *sharedDict) with(key any) *value.Dict {
	if !d.whole && !d.own.Has(key) {
		if e, found := d.source.Entry(key); found {
			e.Value = share(e.Value)
			d.own.Put(e)
		}
	}
	return d.own
}

// all returns the whole copy, which keeps the entries that the template has already got.
func (d *sharedDict) all() *value.Dict {
	if !d.whole {
		all := value.DictFor(d.source.Len())
		for _, e := range d.source.Entries() {
			if copied, found := d.own.Lookup(e.Key); found {
				e.Value = unshared(copied)
			} else {
				e.Value = value.Copy(e.Value)
			}
			all.Put(e)
		}
		d.own, d.whole = all, true
	}
	return d.own
}

// forSubscript returns the dict in which a key, or a method of that name, is looked for.
func (d *sharedDict) forSubscript(key any) *value.Dict {
	if name, _ := value.String(key); dictMethods[name].apply != nil {
		return d.all()
	}
	return d.with(key)
}

// get is the method of that name.
func (d *sharedDict) get(c *call) any {
	get := dictMethods["get"]
	c.bind("get", get.params)
	return unshared(get.apply(d.with(c.run.key(c.arg(0))), c))
}

// unchanged reports whether the copy is still the same as its source.
func (d *sharedDict) unchanged() bool {
	if d.whole {
		return value.Same(d.own, d.source)
	}
	for key, v := range d.own.All() {
		if inner, ok := v.(*sharedDict); ok && !inner.unchanged() || !ok && !value.Same(v, d.source.Get(key)) {
			return false
		}
	}
	return true
}

// unshared returns a value as a template sees it.
func unshared(v any) any {
	if d, ok := v.(*sharedDict); ok {
		return d.all()
	}
	return v
}
