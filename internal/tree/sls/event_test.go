package sls

import (
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
)

func TestAnEventNamesNoArgument(t *testing.T) {
	args := value.NewList(value.NewDict(value.Marked("mode", value.Event), "4755"))
	_, err := Declare(value.NewDict("/f", value.NewDict("file.managed", args)), Origin{})
	if err == nil || !strings.Contains(err.Error(), "'mode' comes from the event") {
		t.Errorf("got %v", err)
	}
}
