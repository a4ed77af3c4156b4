package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
)

func TestItemsAreCountedAndListedInPages(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	steps := "api/runs/" + s.orchestrate("items") + "/steps/"
	if page := s.expect(steps+"0/items", nil, http.StatusOK, `"counts": {"failed": 1, "succeeded": 102}`); strings.Count(page, `"index"`) != 100 {
		t.Errorf("want 100 items in %s", page)
	}
	s.expect(steps+"0/items?status=failed", nil, http.StatusOK, `"items": [{"index": 100, "item": "n100", "status": "failed"}]`)
	s.expect(steps+"0/items?status=succeeded&skip=101", nil, http.StatusOK, `"items": [{"index": 102, "item": "`+strings.Repeat("a", 100)+"…"+strings.Repeat("a", 99)+`z"`)
	s.expect(steps+"0/items?index=100", nil, http.StatusOK, `"address": "each/100"`)
	s.expect(steps+"1/items", nil, http.StatusOK, `{"counts": {}, "items": []}`)
	for _, path := range []string{"0/items?skip=101", "0/items?index=101"} {
		if answer := s.expect(steps+path, nil, http.StatusOK, value.Masked); strings.Contains(answer, "hunter2") {
			t.Errorf("a secret is in %s", answer)
		}
	}
	for _, path := range []string{"0/items?index=103", "1/items?index=0", "2/items"} {
		s.expect(steps+path, nil, http.StatusNotFound, "has no")
	}
	for _, path := range []string{"0/items?index=-1", "x/items", "0/items?skip=x"} {
		s.expect(steps+path, nil, http.StatusBadRequest, "want a number")
	}
}
