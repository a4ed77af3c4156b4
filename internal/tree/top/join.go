package top

import "slices"

// Join returns the selections of both lists: each environment and each of its SLS once, those of the first list first.
func Join(first, second []Selection) (joined []Selection) {
	seen := map[[2]string]bool{}
	for _, selection := range slices.Concat(first, second) {
		i := slices.IndexFunc(joined, func(s Selection) bool { return s.Env == selection.Env })
		if i < 0 {
			i, joined = len(joined), append(joined, Selection{Env: selection.Env})
		}
		for _, name := range selection.SLS {
			if key := [2]string{selection.Env, name}; !seen[key] {
				seen[key] = true
				joined[i].SLS = append(joined[i].SLS, name)
			}
		}
		joined[i].Optional = append(joined[i].Optional, selection.Optional...)
	}
	return joined
}
