package digitalocean_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/runners/cloud/digitalocean"
	"github.com/natronhq/natron/runners/cloud/digitalocean/dotest"
	"github.com/natronhq/natron/runners/cloud/driver"
	"github.com/natronhq/natron/runners/cloud/driver/drivertest"
)

func withDroplet(t *testing.T) (*dotest.Server, driver.Driver) {
	t.Helper()
	api := dotest.New(t)
	api.Add("web")
	d, err := digitalocean.Open(value.NewDict("personal_access_token", dotest.Token, "api_url", api.URL, "api_retry_wait", 0.001))
	if err != nil {
		t.Fatal(err)
	}
	return api, d
}

func TestPower(t *testing.T) {
	api, d := withDroplet(t)
	api.Fail(dotest.Fault{Request: "POST", Status: 500, Acts: true}, dotest.Fault{Request: "POST", Status: 422}, dotest.Fault{Request: "GET", Status: 503})
	drivertest.Power(t, d, "web", "active", "off")
	if got := strings.Join(api.Actions(), ", "); got != "shutdown web, power_on web, reboot web" {
		t.Errorf("the actions were %s", got)
	}
}

func TestRebootIsNotRepeated(t *testing.T) {
	api, d := withDroplet(t)
	api.Fail(dotest.Fault{Request: "POST", Status: 429}, dotest.Fault{Request: "POST", Acts: true})
	err := d.Power(t.Context(), "1", driver.Reboot)
	if _, unsure := errors.AsType[*driver.Unsure](err); !unsure || len(api.Actions()) != 1 {
		t.Errorf("got %v after %v, want one reboot whose effect is unknown", err, api.Actions())
	}
}
