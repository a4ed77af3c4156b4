package api_test

import (
	"regexp"
	"testing"
)

func TestMetricsGiveTheAgeOfEachGitRemote(t *testing.T) {
	// The file HEAD makes the tree a repository without refs.
	s := startSite(t, usualConfig+`fileserver_backend: [roots, gitfs]
gitfs_remotes: ['file://$TREE', 'file://$TREE/nowhere']
ext_pillar: [git: ['__env__ file://$TREE']]
`, nil, "HEAD", "ref: refs/heads/master\n")
	admin := s.login("admin")
	fetched := regexp.MustCompile(`\nnatron_git_fetch_age_seconds\{remote="file://` + regexp.QuoteMeta(s.tree) + `"\} [0-9.]+\n`)
	s.eventually("the age of a fetch", func() bool { return fetched.MatchString(s.do(admin, "GET /metrics", "").text) })
	s.do(admin, "GET /metrics", "").is(200, `natron_git_fetch_age_seconds{remote="file://`+s.tree+`/nowhere"} +Inf`)
}
