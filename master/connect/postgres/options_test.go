package postgres

import (
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/connect"
)

func TestOptionsAreChecked(t *testing.T) {
	for _, c := range []struct {
		option string
		value  any
		want   string
	}{
		{"host", "sdb://vault/db:host", ""},
		{"host", "", "host"},
		{"host", "a,b", "one name or address"},
		{"host", "postgres://db/events", "one name or address"},
		{"host", "db:5432", "has a port"},
		{"host", "fd00::1", ""},
		{"port", int64(70000), "want 1 to 65535"},
		{"username", "", "username"},
		{"table", strings.Repeat("t", 64), "at most 63 bytes"},
		{"schema", "a\x00b", "without NUL"},
	} {
		options := value.NewDict("host", "db", "database", "events", "username", "ann")
		options.Set(c.option, c.value)
		_, err := connect.NewDriver("postgres", Open).Configure(options)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %q gives the error %v, want %q", c.option, c.value, err, c.want)
		}
	}
}

func TestTheEnvironmentChangesNoSetting(t *testing.T) {
	for name, text := range map[string]string{"PGHOST": "a,b", "PGPORT": "2,3", "PGPASSWORD": "other", "PGSSLMODE": "require", "PGOPTIONS": "-c search_path=other"} {
		t.Setenv(name, text)
	}
	config, err := Options{Host: "db", Port: 6432, Database: "events"}.config()
	if err != nil {
		t.Fatal(err)
	}
	if config.Host != "db" || config.Port != 6432 || config.Password != "" || config.TLSConfig != nil || len(config.Fallbacks) != 0 || config.RuntimeParams["options"] != "" {
		t.Errorf("the settings are %+v", config)
	}
}
