//go:build integration

package python_test

import (
	"path/filepath"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/states/statetest"
)

func withSaltsFormats(t *testing.T) *statetest.Minion {
	t.Helper()
	python, err := filepath.Abs("../../../test/standin/python")
	if err != nil {
		t.Fatal(err)
	}
	return site(t, "formats", "salt_modules: "+python)
}

func TestSaltsRendererIsGivenNoEventText(t *testing.T) {
	m := withSaltsFormats(t)
	shows(t, job(t.Context(), m, "state.template_str", "#!jinja|words\n{{ 'a' }} b"), "test_|-a_|-a_|-nop", "test_|-b_|-b_|-nop")
	mixed := value.Concat("#!words\na ", value.Marked("b c", value.Event))
	shows(t, job(t.Context(), m, "slsutil.renderer", nil, mixed), "renderer words would read event text")
}

func TestSaltsSerializers(t *testing.T) {
	m := withSaltsFormats(t)
	shows(t, job(t.Context(), m, "reader.pairs"), "a=1")
	shows(t, m.Call("slsutil.serialize", "{serializer: pairs, obj: {a: 1}, separator: '->'}"), "a->1")
	shows(t, job(t.Context(), m, "slsutil.deserialize", "pairs", "a=1"), "{'a': '1'}")
	shows(t, job(t.Context(), m, "slsutil.deserialize", "pairs", value.Concat("a=", value.Marked("1\nb=2", value.Event))), "could change its structure")
	shows(t, job(t.Context(), m, "slsutil.serialize", "triples", 1), `lacks the serializer "triples"`)
	m.Write("out/pairs", "a=1\n")
	for _, changes := range []string{"'new': 'two'", "'changes': {}"} {
		shows(t, m.Call("state.single", "{fun: file.serialize, name: $WORK/out/pairs, serializer: pairs, dataset: {b: two}, merge_if_exists: True}"), changes)
	}
	if got := m.Read("out/pairs"); got != "a=1\nb=two\n" {
		t.Errorf("the file has %q", got)
	}
}

func TestSaltsFileClientReadsTheTree(t *testing.T) {
	m := withSaltsFormats(t)
	shows(t, job(t.Context(), m, "reader.read", "salt://files/note"), `['kept\n', 5, ['files/note']]`)
	shows(t, job(t.Context(), m, "reader.read", "salt://files/none"), "False")
}

func TestWhatARendererDecryptsIsSecret(t *testing.T) {
	m := withSaltsFormats(t)
	text := value.Concat("#!yaml|pass\n{keys: [pass:sesame, plain], port: 22, sent: '", value.Marked("pass:other", value.Event), "'}")
	data, _ := job(t.Context(), m, "slsutil.renderer", nil, text).Result.(*value.Dict)
	keys, _ := value.Items(data.Get("keys"))
	if len(keys) != 2 || value.Str(keys[0]) != "SESAME" || value.Marks(keys[0])&value.Secret == 0 || value.Marks(keys[1]) != 0 {
		t.Errorf("keys is %#v, want a secret and a plain text", keys)
	}
	if data.Get("port") != int64(22) || data.Str("sent") != "pass:other" {
		t.Errorf("got %s, want the number and the event text as they were", value.Repr(data))
	}
}

func TestOwnPackageFillsInWhatSaltLacks(t *testing.T) {
	m := withSaltsFormats(t)
	shows(t, job(t.Context(), m, "dated.run"), "[[['a', 1]], True, 'a%20b', False, True]")
	shows(t, job(t.Context(), m, "bakery.option", "saltpath"), "standin/salt")
}
