package value

import (
	"strings"
	"testing"
)

func TestQuotedTextInNestedShellSyntax(t *testing.T) {
	for line, safe := range map[string]bool{
		`echo "$(case x in x) echo "WORD";; esac)"`:    false,
		`echo "$( (case x in x) echo "WORD";; esac))"`: false,
		`echo "$$(WORD)"`:                        false,
		`echo "${x:-(WORD)}"`:                    false,
		`echo "${x:-it's}" '}" WORD'`:            false,
		`case WORD in x) echo;; esac`:            true,
		`x=$(case x in x) echo WORD;; esac)`:     true,
		`echo "$(echo lowercase x)" WORD`:        true,
		`echo "${x:-(}" ${y:-'}'} ${#z} $$ WORD`: true,
	} {
		before, after, _ := strings.Cut(line, "WORD")
		if err := CheckCommand(Concat(before, ShellQuote(Marked("$(id)", Event)), after)); (err == nil) != safe {
			t.Errorf("%s: %v", line, err)
		}
	}
}
