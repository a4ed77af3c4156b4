//go:build integration

package states_test

import (
	"testing"

	"github.com/natronhq/natron/minion/states/statetest"
)

func TestMasterlessGitfs(t *testing.T) {
	m := realSystem{statetest.New(t, "fileserver_backend: [gitfs]", "gitfs_remotes: ['file://$WORK/repo']"), t}
	m.Write("repo/a.sls", "copy: {file.managed: [name: $WORK/out/copy, source: 'salt://text']}")
	m.Write("repo/text", "from git\n")
	m.sh("cd repo; git init -qb master; git add .; git -c user.name=t -c user.email=t@example.invalid commit -qm first")
	wantDigest(t, m.Call("state.apply", "mods: a"), "copy=True+ 0")
	systemShows(t, m.Read("out/copy"), "from git\n")
}
