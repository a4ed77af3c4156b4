package cloud

import (
	"fmt"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
)

func TestEventTextInTheDeploymentsOptions(t *testing.T) {
	sent := value.Marked("a; b", value.Event)
	var quoted value.Builder
	quoted.WriteString("echo ")
	quoted.Write(value.ShellQuote(sent))
	for _, c := range []struct {
		options *value.Dict
		want    string
	}{
		{value.NewDict("inline_script", value.NewList("true", sent)), "would be read by a shell"},
		{value.NewDict("inline_script", sent), "would be read by a shell"},
		{value.NewDict("inline_script", value.NewList(quoted.Value())), "<nil>"},
		{value.NewDict("inline_script", "echo a, b"), "<nil>"},
		{value.NewDict("file_map", value.MarkAll(value.NewDict("cloud", "/a"), value.Event)), "a path is event text"},
		{value.NewDict("ssh_gateway", sent, "ssh_gateway_password", "open"), "ssh_gateway is event text"},
	} {
		spec, err := specOf("web", "", c.options, "")
		if err == nil {
			_, err = spec.mappedFiles(t.TempDir())
		}
		if err == nil {
			err = spec.checkGateway(t.TempDir())
		}
		if !strings.Contains(fmt.Sprint(err), c.want) || err == nil && len(spec.InlineScript) != 1 {
			t.Errorf("%s gives %v, want %s", value.Repr(c.options), err, c.want)
		}
	}
}
