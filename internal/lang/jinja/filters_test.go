package jinja

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
)

func TestQueryMarks(t *testing.T) {
	hosts := value.NewList(value.NewDict("name", "web-1", "key", value.Marked("hunter2", value.Secret), "port", 80))
	search := func(event string) (any, error) {
		vars := map[string]any{"hosts": hosts, "id": value.Marked(event, value.Event)}
		return render(t.Context(), `{{ hosts | json_query("[?name=='" ~ id ~ "'].[name, key][]") | join(' ') }}`, vars)
	}
	if got, err := search("web-1"); err != nil || value.Mask(got) != "web-1 "+value.Masked {
		t.Errorf("got %v, %v", got, err)
	}
	if got, err := search("x' || name!='"); err == nil || !strings.Contains(err.Error(), "event text") {
		t.Errorf("event text changed the expression: %v, %v", got, err)
	}
}

func TestFiltersRefuseBadInput(t *testing.T) {
	for expression, want := range map[string]string{
		"1 | json_query('a[')":                      "is not a JMESPath expression",
		"1 | json_query('{a: b,')":                  "is not a JMESPath expression",
		"1 | json_query('a + b')":                   "arithmetic",
		"1 | json_query('(' * 20000)":               "longer than",
		"1 | json_query('nope(@)')":                 "no function 'nope'",
		"1 | json_query('length(@)')":               "want string|array|object",
		"1 | json_query('abs()')":                   "given 0 arguments",
		"[1, 'a'] | json_query('sort(@)')":          "only numbers or only strings",
		"[1] | json_query('@' ~ '|[@,@][]' * 60)":   "the template",
		"[1] | json_query('@' ~ '|[@,@]' * 60)":     "larger than",
		"'10.0.0.0/30' | nth_host(4)":               "out of range",
		"'10.0.0.0/24' | network_subnets(8)":        "no subnets of /8",
		"['10.0.0.1', '::1'] | cidr_merge":          "all of IPv4",
		"(-1) | int_to_ipv4":                        "32 bits",
		"'::/64' | slaac('00')":                     "not a MAC address",
		"{'a': {'b c': 1}} | xml":                   "not a name in XML",
		"['| a |', '| 1 |'] | mysql_to_dict('id')":  "no column 'id'",
		"'http://127.0.0.1:1' | http_query('POST')": "not available here",
	} {
		if got, err := render(t.Context(), "{{ "+expression+" }}", nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %.80v, %v, want an error with %q", expression, got, err, want)
		}
	}
}

// queryFunctionTable has only http.query, which returns its arguments.
type queryFunctionTable struct{}

func (queryFunctionTable) TypeName() string { return "function table" }

func (queryFunctionTable) Attr(name string) (any, bool) {
	return Func(func(args []any, kwargs *value.Dict) (any, error) { return value.NewList(args[0], kwargs), nil }), name == "http.query"
}

func TestMachineFilters(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"text": "a" + strings.Repeat("é", 2000), "zero": "a\x00b", "latin": "\xe9\xe9a"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink(dir, filepath.Join(dir, "loop")); err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	vars := map[string]any{"dir": dir, "port": int64(listener.Addr().(*net.TCPAddr).Port), "salt": queryFunctionTable{}}
	for expression, want := range map[string]string{
		"dir | list_files | map('replace', dir, '') | list": "['', '/latin', '/loop', '/text', '/zero']",
		"dir | list_files | map('is_bin_file') | list":      "[False, True, False, False, True]",
		"dir | list_files | map('is_text_file') | list":     "[False, False, False, True, False]",
		"none | get_uid, 'no such user' | get_uid":          fmt.Sprintf("(%d, None)", os.Geteuid()),
		"'127.0.0.1' | dns_check(port)":                     "127.0.0.1",
		"'url' | http_query('POST', decode=true)":           "['url', {'decode': True, 'method': 'POST'}]",
	} {
		if got, err := render(t.Context(), "{{ "+expression+" }}", vars); got != want {
			t.Errorf("%s: got %v, %v, want %s", expression, got, err, want)
		}
	}
}
