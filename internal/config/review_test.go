package config

import (
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
)

func TestOptionsOfSaltsProtocolThatDoNothingAreRemarkedOn(t *testing.T) {
	for _, c := range []struct {
		name         string
		on, protocol bool
		want         string
	}{
		{"master_sign_pubkey", true, false, "salt_protocol: True"},
		{"master_sign_pubkey", false, false, ""},
		{"file_recv", true, false, ""},
		{"master_sign_pubkey", true, true, ""},
		{"minion_sign_messages", true, false, "checks no such signature"},
		{"require_minion_sign_messages", true, true, "checks no such signature"},
		{"drop_messages_signature_fail", true, true, "checks no such signature"},
	} {
		got, refused := Remark(value.NewDict(c.name, c.on, "salt_protocol", c.protocol), c.name)
		if refused || !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%+v: got %q, refused %t", c, got, refused)
		}
	}
}
