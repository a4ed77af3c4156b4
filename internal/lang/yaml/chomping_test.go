package yaml

import (
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
)

func TestABlocksHeaderDecidesHowEventTextEnds(t *testing.T) {
	for _, c := range [][3]string{{"|", "\n", "a\n"}, {"|", "", "a\n"}, {"|-", "\n", "a"}, {">- # +", "\n", "a"}, {"|+", "\n", "a\n\n\n"}} {
		data, err := Parse("t", value.Concat("j: 1\nk: ", c[0], "\n  ", value.Marked("a\n\n", value.Event), c[1]))
		if d, _ := data.(*value.Dict); d.Str("k") != c[2] {
			t.Errorf("%q gives %s, %v", c, value.Repr(data), err)
		}
	}
}
