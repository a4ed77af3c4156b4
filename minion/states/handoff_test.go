package states_test

import "testing"

func TestErrorsSuggestSaltModules(t *testing.T) {
	f := newFakeSystem(t, nil)
	const advice = "; with the option salt_modules, Salt's "
	f.Fails("pkg.installed", "name: vim", "that Natron knows"+advice+"pkg.installed is called")
	f.Fails("module.run", "name: x, user.info: [ann, root: /mnt]", `lacks the argument "root"`+advice+"user.info is called")
	f.expectCalls(`
user.info ann root=/mnt => 'user.info: Natron lacks the argument "root"; with the option salt_modules, Salt\'s user.info is called instead'
user.info ann colour=red => 'user.info: there is no argument "colour"'
state.apply mock=True => 'state.apply: Natron lacks the argument "mock"'
`)
}
