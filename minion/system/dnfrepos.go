package system

import (
	"slices"
	"strings"
)

// Section returns where a section of an ini file begins and ends, or -1.
func (t *Table) Section(name string) (begin, end int) {
	begin = slices.IndexFunc(t.Lines, func(line string) bool { return strings.TrimSpace(line) == "["+name+"]" })
	for end = begin + 1; end < len(t.Lines) && !strings.HasPrefix(t.Lines[end], "["); {
		end++
	}
	// Comments and empty lines at its end belong to the next.
	for end > begin+1 && (strings.TrimSpace(t.Lines[end-1]) == "" || t.Lines[end-1][0] == '#') {
		end--
	}
	return begin, end
}

// SetOption sets an option in a section that exists, or with no value removes it. It returns the value that it had, with
// its continuation lines joined.
func (t *Table) SetOption(section, name, v string) (old string) {
	begin, end := t.Section(section)
	from, to := end, end
	for i := begin + 1; i < end; i++ {
		if key, rest, ok := strings.Cut(t.Lines[i], "="); ok && strings.TrimRight(key, " \t") == name {
			old = strings.TrimSpace(rest)
			for from, to = i, i+1; to < end && strings.IndexAny(t.Lines[to], " \t") == 0; to++ {
				old = strings.TrimSpace(old + " " + strings.TrimSpace(t.Lines[to]))
			}
			break
		}
	}
	if old != v {
		t.Lines = slices.Replace(t.Lines, from, to, when(v != "", name+"="+v)...)
	}
	return old
}
