package states_test

import (
	"testing"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/states/statetest"
)

func TestSerializeMergesTOMLAndINI(t *testing.T) {
	m := statetest.New(t)
	for _, c := range []struct{ args, before, after string }{
		{"serializer: toml, dataset: {s: {b: [x]}, day: later}", "since = 1979-05-27\nday = 1979-05-28\n[s]\nz = 1", "since = 1979-05-27\nday = \"later\"\n\n[s]\nz = 1\nb = [ \"x\",]\n\n"},
		{"serializer: configparser, dataset: {s: {Port: 80}}", "[DEFAULT]\nd=5%%\n[s]\nport: 1\nz=%(d)s", "[DEFAULT]\nd = 5%%\n\n[s]\nport = 80\nz = %(d)s\n\n\n"},
		{"serializer: configparser, dataset: {s: {a: 1}}, deserializer_opts: [defaults: {x: baz}]", "[s]\nbar=%(x)s%%", "[s]\nx = baz\nbar = baz%%\na = 1\n\n\n"},
		{"serializer: configparser, dataset: {s: {b: null}}, deserializer_opts: [allow_no_value: true], serializer_opts: [allow_no_value: true]", "[s]\na", "[s]\na\nb\n\n\n"},
	} {
		m.Write("out/file", c.before)
		m.Converge("file.serialize", "name: $WORK/out/file, merge_if_exists: true, "+c.args)
		if got := m.Read("out/file"); got != c.after {
			t.Errorf("%s: got %q", c.args, got)
		}
	}
	m.Fails("file.serialize", "name: $WORK/out/file, merge_if_exists: true, serializer: toml, dataset: {a: 1}", "out/file:2")
}

func TestTOMLAndINIKeepMarks(t *testing.T) {
	table := fn.NewTable(modules.Builtin())
	call := func(function string, args ...any) (any, error) {
		return table[function].Call(t.Context(), nil, fn.Call(args...))
	}
	secret := value.Marked("hunter2", value.Secret)
	for _, serializer := range []string{"toml", "configparser"} {
		text, err := call("slsutil.serialize", serializer, value.NewDict("s", value.NewDict("key", secret)))
		if err != nil || value.Mask(text) != value.Masked {
			t.Fatalf("%s: got %v, %v", serializer, text, err)
		}
		data, err := call("slsutil.deserialize", serializer, text)
		if got, _ := value.Traverse(data, "s:key", ":"); !value.Equal(got, secret) || value.Marks(got) != value.Secret {
			t.Errorf("%s: got %v, %v", serializer, data, err)
		}
		spliced := value.Concat("[s]\na = ", value.Marked("1\nb = 2", value.Event))
		if data, err := call("slsutil.deserialize", serializer, spliced); err == nil {
			t.Errorf("%s: event text added a key: %s", serializer, value.Repr(data))
		}
	}
}
