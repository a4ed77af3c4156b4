package metrics

import (
	"maps"
	"math"
	"slices"

	"github.com/natronhq/natron/internal/tree/gitrepo"
)

// SetRemotes has the metrics report the git remotes of a term, whether or not this master leads in it.
func (p *Registry) SetRemotes(files, pillar *gitrepo.Set) {
	p.remotes.Store(new(slices.Concat(files.Mirrors(), pillar.Mirrors())))
}

// describeRemotes gives the oldest copy of a remote that has several, as one that serves both files and pillar does.
func (p *Registry) describeRemotes(e *exposition) {
	remotes := p.remotes.Load()
	if remotes == nil || len(*remotes) == 0 {
		return
	}
	ages := map[string]float64{}
	for _, mirror := range *remotes {
		seconds := math.Inf(1)
		if age, fetched := mirror.Age(); fetched {
			seconds = age.Seconds()
		}
		ages[mirror.URL] = max(ages[mirror.URL], seconds)
	}
	e.family("natron_git_fetch_age_seconds", "gauge", "Time since the last good fetch of a git remote.")
	for _, url := range slices.Sorted(maps.Keys(ages)) {
		e.labelled("", "remote", url, ages[url])
	}
}
