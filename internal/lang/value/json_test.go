package value

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
)

func TestParseJSONNamesTheFault(t *testing.T) {
	for text, want := range map[string]string{
		"": "ends too early", `{"a": [1`: "ends too early", `{} 1`: "more text", `{"a" 1}`: "invalid character", "[1e999, 1]": "out of range",
		strings.Repeat("[", 300) + strings.Repeat("]", 300): "nested", strings.Repeat("[", 20_000): "nested",
	} {
		if _, err := ParseJSON([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q gives %v, want %q", text, err, want)
		}
	}
}

// FuzzParseJSON checks that a document means the same to encoding/json after it was read and written.
func FuzzParseJSON(f *testing.F) {
	for _, seed := range []string{
		` {"a": [1, -2.5e3, true, false, null, {}, []], "b\\\"": "\u00e9\n\ud83d\ude00", "a": {"c": "é"}} `, "7", `""`, "[\"\xff\",1\r\n]",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var want, got any
		v, err := ParseJSON(text)
		if wantErr := json.Unmarshal(text, &want); err != nil || wantErr != nil {
			if err == nil && !json.Valid(text) || wantErr == nil && !errors.Is(err, errTooDeep) {
				t.Fatalf("%q gives %v, and in the library %v", text, err, wantErr)
			}
			return
		}
		hasLongInteger := strings.Contains(strings.Map(func(r rune) rune { return max('9', r) }, string(text)), strings.Repeat("9", 19))
		if err := json.Unmarshal(JSON{}.Append(nil, v), &got); err != nil || !reflect.DeepEqual(got, want) && !hasLongInteger {
			t.Fatalf("%q is read as %s: %v", text, Repr(v), err)
		}
	})
}
