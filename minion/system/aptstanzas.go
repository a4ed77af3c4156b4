package system

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// stanza is the lines of one entry of a .sources file, which is in the deb822 format. It stands for a source of each
// combination of its types, URIs and suites.
type stanza []string

// stanzaFields has the field for each option of sources.list that has another name there.
var stanzaFields = map[string]string{"arch": "Architectures", "lang": "Languages", "target": "Targets"}

// hasStanzas reports whether a list of apt's is in the deb822 format.
func (t *Table) hasStanzas() bool { return filepath.Ext(t.Path) == ".sources" }

func (t *Table) stanzas() []stanza {
	var all []stanza
	begin := 0
	for i, line := range append(slices.Clip(t.Lines), "") {
		if strings.TrimSpace(line) == "" {
			if i > begin {
				all = append(all, t.Lines[begin:i])
			}
			begin = i + 1
		}
	}
	return all
}

func (t *Table) setStanzas(all []stanza) {
	t.Lines = nil
	for i, st := range all {
		t.Lines = append(append(t.Lines, when(i > 0, "")...), st...)
	}
}

// fieldName returns the name of the field that a line begins, in lower case, or "".
func fieldName(line string) string {
	name, _, found := strings.Cut(line, ":")
	if !found || strings.IndexAny(line, "# \t") == 0 {
		return ""
	}
	return strings.ToLower(strings.TrimSpace(name))
}

// span returns where a field's lines begin and end. Those of a missing field are at the stanza's end.
func (st stanza) span(name string) (begin, end int) {
	begin = slices.IndexFunc(st, func(line string) bool { return fieldName(line) == strings.ToLower(name) })
	if begin < 0 {
		return len(st), len(st)
	}
	end = begin + 1
	for i := end; i < len(st) && fieldName(st[i]) == ""; i++ {
		if !strings.HasPrefix(st[i], "#") {
			end = i + 1
		}
	}
	return begin, end
}

func (st stanza) words(name string) []string {
	var words []string
	begin, end := st.span(name)
	for i, line := range st[begin:end] {
		if i == 0 {
			_, line, _ = strings.Cut(line, ":")
		} else if strings.HasPrefix(line, "#") {
			continue
		}
		words = append(words, strings.Fields(line)...)
	}
	return words
}

// with returns a copy in which a field has some words, or for none is missing.
func (st stanza) with(name string, words ...string) stanza {
	if slices.Equal(st.words(name), words) {
		return st
	}
	begin, end := st.span(name)
	return slices.Concat(st[:begin], when(len(words) > 0, name+": "+strings.Join(words, " ")), st[end:])
}

// optionField returns the field for an option of sources.list, such as Architectures-Add for "arch+".
func optionField(option string) string {
	base := strings.TrimRight(option, "+-")
	parts := strings.Split(cmp.Or(stanzaFields[base], base), "-")
	for i, part := range parts {
		first := min(1, len(part))
		parts[i] = strings.ToUpper(part[:first]) + part[first:]
	}
	return strings.Join(parts, "-") + map[string]string{"+": "-Add", "-": "-Remove"}[option[len(base):]]
}

// fieldOption is the reverse of optionField. It returns "" for a field that is no option.
func fieldOption(name string) string {
	if strings.HasPrefix(name, "x-") || slices.Contains([]string{"types", "uris", "suites", "components", "enabled", "description"}, name) {
		return ""
	}
	sign := ""
	if base, found := strings.CutSuffix(name, "-add"); found {
		name, sign = base, "+"
	} else if base, found := strings.CutSuffix(name, "-remove"); found {
		name, sign = base, "-"
	}
	for option, field := range stanzaFields {
		if strings.EqualFold(field, name) {
			return option + sign
		}
	}
	return name + sign
}

// InlineKey stands for the signed-by of a stanza that holds the key itself.
const InlineKey = "inline"

// find returns the stanza's source that is the same repository and suite as another.
func (st stanza) find(s AptSource) (found AptSource, ok bool) {
	uris := st.words("URIs")
	at := slices.IndexFunc(uris, func(uri string) bool { return sameURI(uri, s.URI) })
	if at < 0 || !slices.Contains(st.words("Types"), s.Type) || !slices.Contains(st.words("Suites"), s.Dist) {
		return found, false
	}
	found = AptSource{Type: s.Type, URI: uris[at], Dist: s.Dist, Comps: st.words("Components"), Options: map[string]string{}}
	enabled := strings.ToLower(strings.Join(st.words("Enabled"), ""))
	found.Disabled = slices.Contains([]string{"no", "false", "off", "0", "without", "disable"}, enabled)
	for _, line := range st {
		if option := fieldOption(fieldName(line)); option != "" {
			found.Options[option] = strings.Join(st.words(fieldName(line)), ",")
		}
	}
	if strings.HasPrefix(found.Options["signed-by"], "-----BEGIN") {
		found.Options["signed-by"] = InlineKey
	}
	return found, s.overlaps(found)
}

// without returns the stanzas that have all of this one's sources but some components of one, which find has returned.
func (st stanza) without(s AptSource, comps []string) []stanza {
	return st.except(selection{"Types", []string{s.Type}}, selection{"URIs", []string{s.URI}}, selection{"Suites", []string{s.Dist}}, selection{"Components", comps})
}

// selection is some of a field's words.
type selection struct {
	field string
	taken []string
}

// except returns the stanzas that have all of this one's sources but those that are in every selection.
func (st stanza) except(parts ...selection) []stanza {
	var rest []stanza
	for _, part := range parts {
		others := slices.DeleteFunc(st.words(part.field), func(word string) bool { return slices.Contains(part.taken, word) })
		if len(others) > 0 && len(part.taken) > 0 {
			rest = append(rest, st.with(part.field, others...))
		}
		st = st.with(part.field, part.taken...)
	}
	return rest
}

// rewritten returns a copy that has one source alone, in place of old. Comments and other programs' fields remain.
func (st stanza) rewritten(old, s AptSource) stanza {
	st = st.with("Types", s.Type).with("URIs", s.URI).with("Suites", s.Dist).with("Components", s.Comps...)
	if s.Disabled != old.Disabled {
		st = st.with("Enabled", when(s.Disabled, "no")...)
	}
	for _, option := range Set(slices.AppendSeq(slices.Collect(maps.Keys(old.Options)), maps.Keys(s.Options))) {
		if v := s.Options[option]; v != old.Options[option] {
			st = st.with(optionField(option), strings.FieldsFunc(v, func(r rune) bool { return r == ',' })...)
		}
	}
	return st
}

// putStanza sets the source in the stanza that has it as old. Unless the file is the source's own, the components that
// the source does not name are left to whoever put them there.
func (s AptSource) putStanza(t *Table, old AptSource, ownFile bool) (changed bool) {
	covered := slices.Equal(Set(old.Comps), Set(slices.Concat(old.Comps, s.Comps)))
	if s.equal(old) || !ownFile && covered && s.Disabled == old.Disabled && maps.Equal(s.Options, old.Options) {
		return false
	}
	taken := s.Comps
	if ownFile {
		taken = old.Comps
	}
	var all []stanza
	var placed stanza
	for _, st := range t.stanzas() {
		found, ok := st.find(s)
		if !ok || found.Disabled != old.Disabled {
			all = append(all, st)
			continue
		}
		all = append(all, st.without(found, slices.Concat(taken, s.Comps))...)
		if placed == nil {
			placed = st.rewritten(found, s)
			all = append(all, placed)
		}
	}
	var agreed []stanza
	for _, st := range all {
		agreed = append(agreed, st.agreeing(s, placed)...)
	}
	t.setStanzas(agreed)
	return true
}

// agreeing returns the stanza's sources, with the Signed-By and Trusted of the source's own stanza for those of the same
// repository and suite. Apt refuses all its lists if they differ in these.
func (st stanza) agreeing(s AptSource, own stanza) []stanza {
	uris := st.words("URIs")
	at := slices.IndexFunc(uris, func(uri string) bool { return sameURI(uri, s.URI) })
	if s.Disabled || at < 0 || !slices.Contains(st.words("Suites"), s.Dist) {
		return []stanza{st}
	}
	agreed := st
	for _, field := range append(when(s.Options["signed-by"] != "", "Signed-By"), "Trusted") {
		if !slices.Equal(st.words(field), own.words(field)) {
			begin, end := agreed.span(field)
			from, to := own.span(field)
			agreed = slices.Concat(agreed[:begin], own[from:to], agreed[end:])
		}
	}
	if slices.Equal(agreed, st) {
		return []stanza{st}
	}
	rest := st.except(selection{"URIs", uris[at : at+1]}, selection{"Suites", []string{s.Dist}})
	return append(rest, agreed.with("URIs", uris[at]).with("Suites", s.Dist))
}

// StanzaKey returns the signed-by of the stanza that Put would change, or "".
func (s AptSource) StanzaKey(tables []*Table) string {
	if t, found := s.Find(tables); t != nil && t.hasStanzas() {
		return found.Options["signed-by"]
	}
	return ""
}

func (s AptSource) dropStanzas(t *Table) (changed bool) {
	var all []stanza
	for _, st := range t.stanzas() {
		if found, ok := st.find(s); ok {
			all = append(all, st.without(found, s.Comps)...)
			changed = true
		} else {
			all = append(all, st)
		}
	}
	if changed {
		t.setStanzas(all)
	}
	return changed
}
