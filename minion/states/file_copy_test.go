package states_test

import (
	"testing"

	"github.com/natronhq/natron/minion/states/statetest"
)

// A check_cmd that makes a backup with file.copy is given the new file's name too.
func TestCopyAsACheckCmd(t *testing.T) {
	m := statetest.New(t)
	m.Write("out/conf", "old")
	expectCall(t, m, "file.copy $WORK/out/conf $WORK/out/conf.bak /new remove_existing=true => True")
	systemShows(t, m.Read("out/conf.bak"), "old")
	expectCall(t, m, "file.copy $WORK/out $WORK/copy /new => 'file.copy: $WORK/out is a folder; recurse=True copies it'")
	expectCall(t, m, `file.copy $WORK/out $WORK/copy maybe => 'file.copy: "recurse" is \'maybe\', want True or False'`)
}
