package pack

import (
	"bytes"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
)

// decodings has what each input decodes to, as Python would show it, or a part of the error.
var decodings = map[string]string{
	"\x82\xa1a\x01\xc4\x01b\x93\xc0\xc3\xff": "{'a': 1, 'b': [None, True, -1]}",
	"\xca\x3f\xc0\x00\x00":                   "1.5",
	"\xcf\xff\xff\xff\xff\xff\xff\xff\xff":   "18446744073709551615",
	"\xc7\x18\x4e20240102T03:04:05.000006":   "2024-01-02T03:04:05.000006",
	"\xd4\x4f\x00":                           "None",
	"\x81\x91\x01\x02":                       "[1]: 2",
	"\xd4\x01\x00":                           "extension type",
	"\xc9\xff\xff\xff\xff\x4e":               "extension type",
	"":                                       "cut short",
	"\xc1":                                   "a type that Salt does not send",
	"\x01\x01":                               "bytes follow",
	"\xdd\xff\xff\xff\xff":                   "too few bytes",
	"\xdf\xff\xff\xff\xff":                   "too few bytes",
	"\xdb\xff\xff\xff\xff":                   "too few bytes",
	"\xdc\x27\x11" + strings.Repeat("1", 10001): "too many values",
	strings.Repeat("\x91", 5000) + "1":          "nested more than",
}

const testValues = 10_000

func TestDecodings(t *testing.T) {
	for data, want := range decodings {
		v, err := Decode([]byte(data), testValues)
		got := value.Str(v)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%.30q: got %s, want %s", data, got, want)
		}
	}
}

// FuzzDecode checks that whatever is decoded can be shown and encoded, and that a second round changes nothing.
func FuzzDecode(f *testing.F) {
	for data := range decodings {
		f.Add([]byte(data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := Decode(data, testValues)
		if err != nil {
			return
		}
		first, err := Encode(v)
		if err != nil {
			t.Fatalf("%s: %v", value.Str(v), err)
		}
		if v, err = Decode(first, testValues); err != nil {
			t.Fatal(err)
		}
		if second, err := Encode(v); err != nil || !bytes.Equal(first, second) {
			t.Fatalf("%q became %q, %v", first, second, err)
		}
	})
}
