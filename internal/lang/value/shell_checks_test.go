package value

import "testing"

func TestOnWindowsNoQuotingAdmitsEventText(t *testing.T) {
	for text, fit := range map[string]bool{"web-1.example.org": true, "a b": false, "a&b": false, "%PATH%": false, "a,b": false} {
		for _, word := range []any{Marked(text, Event), ShellQuote(Marked(text, Event))} {
			if err := CheckWindowsCommand(Concat("echo %OS% ", word).(*Text)); (err == nil) != fit {
				t.Errorf("%s gave %v", Str(word), err)
			}
		}
	}
}
