package clients

import (
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

func TestAMinionsEventDoesNotPassForAReturn(t *testing.T) {
	const jid = "20270102100000000001"
	r := &reader{private: map[string]*privateJob{jid: {results: map[string]any{"web": "hunter2"}, ended: true}}}
	for _, c := range []struct{ tag, want string }{
		{"app/" + jid + "/ret/web", value.Masked},
		{"app/" + jid + "/ret", value.Masked},
		{"salt/job/" + jid + "/ret/web", "hunter2"},
	} {
		data := value.NewDict("jid", jid, "id", "web", "return", value.Masked)
		new(Service).reveal(t.Context(), r, wire.Logged{Tag: c.tag, Data: data})
		if got := data.Str("return"); got != c.want {
			t.Errorf("%s has the return %q, want %q", c.tag, got, c.want)
		}
	}
}
