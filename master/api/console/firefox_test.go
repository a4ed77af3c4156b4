//go:build integration

package console_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/gorilla/websocket"
)

// firefoxPreferences switch off what Firefox would ask of other servers.
var firefoxPreferences = map[string]any{
	"app.update.disabledForTesting": true, "app.normandy.enabled": false, "extensions.update.enabled": false,
	"extensions.getAddons.cache.enabled": false, "extensions.systemAddon.update.enabled": false, "media.gmp-manager.updateEnabled": false,
	"datareporting.healthreport.uploadEnabled": false, "datareporting.policy.dataSubmissionEnabled": false,
	"datareporting.usage.uploadEnabled": false, "toolkit.telemetry.enabled": false, "toolkit.telemetry.unified": false,
	"browser.safebrowsing.malware.enabled": false, "browser.safebrowsing.phishing.enabled": false, "browser.search.update": false,
	"browser.newtabpage.enabled": false, "browser.region.network.url": "", "dom.push.connection.enabled": false,
	"network.captive-portal-service.enabled": false, "network.connectivity-service.enabled": false, "network.trr.mode": 5,
	"network.dns.disablePrefetch": true, "security.OCSP.enabled": 0, "services.settings.server": "data:,#remote-settings-dummy/v1",
	"dom.ipc.processPrelaunch.enabled": false, "signon.rememberSignons": false,
}

// firefox is a page that is driven by WebDriver BiDi.
type firefox struct {
	site    *site
	socket  *websocket.Conn
	context string
	calls   int
}

type object = map[string]any

// openFirefox starts Firefox, which takes any certificate. The test fails if a page throws.
func openFirefox(s *site) *tab {
	profile, preferences := s.TempDir(), ""
	for name, setting := range firefoxPreferences {
		preferences += fmt.Sprintf("user_pref(%q, %#v);\n", name, setting)
	}
	s.must(os.WriteFile(filepath.Join(profile, "user.js"), []byte(preferences), 0o600))
	program := exec.Command("firefox-esr", "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0", "about:blank")
	program.Env = append(os.Environ(), "HOME="+profile, "MOZ_CRASHREPORTER_DISABLE=1", "MOZ_REMOTE_SETTINGS_DEVTOOLS=1")
	program.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	printed, err := program.StderrPipe()
	s.must(err)
	s.must(program.Start())
	s.Cleanup(func() {
		_ = syscall.Kill(-program.Process.Pid, syscall.SIGKILL)
		_ = program.Wait()
	})
	var address, said string
	for lines := bufio.NewScanner(printed); address == ""; said += lines.Text() + "\n" {
		if !lines.Scan() {
			s.Fatalf("Firefox did not start:\n%s", said)
		}
		_, address, _ = strings.Cut(lines.Text(), "WebDriver BiDi listening on ")
	}
	go io.Copy(io.Discard, printed) //nolint:errcheck // it ends with Firefox
	f := &firefox{site: s}
	f.socket, _, err = new(websocket.Dialer).Dial(address+"/session", nil)
	s.must(err)
	s.Cleanup(func() { f.socket.Close() })
	s.must(f.call("session.new", object{"capabilities": object{"alwaysMatch": object{"acceptInsecureCerts": true}}}, nil))
	s.must(f.call("session.subscribe", object{"events": []string{"log.entryAdded"}}, nil))
	// The first tab leaves the focus in the address bar, and then Enter presses no button.
	var created struct{ Context string }
	s.must(f.call("browsingContext.create", object{"type": "tab"}, &created))
	f.context = created.Context
	s.must(f.call("browsingContext.setViewport", object{"context": f.context, "viewport": object{"width": 1400, "height": 1000}}, nil))
	return &tab{site: s, other: f}
}

// call sends a command, and decodes its result unless that is nil.
func (f *firefox) call(method string, params object, result any) error {
	f.calls++
	err := errors.Join(f.socket.WriteJSON(object{"id": f.calls, "method": method, "params": params}), f.socket.SetReadDeadline(time.Now().Add(waitTimeout)))
	for err == nil {
		var message struct {
			ID            int
			Type, Message string
			Result        json.RawMessage
			Params        struct{ Level, Text string }
		}
		switch err = f.socket.ReadJSON(&message); {
		case message.Params.Level == "error":
			f.site.Errorf("the page logged: %s", message.Params.Text)
		case message.ID != f.calls:
		case message.Type == "error":
			return fmt.Errorf("%s: %s", method, message.Message)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(message.Result, result)
		}
	}
	return err
}

func (f *firefox) navigate(url string) error {
	return f.call("browsingContext.navigate", object{"context": f.context, "url": url, "wait": "complete"}, nil)
}

func (f *firefox) text(expression string) (string, error) {
	var answer struct {
		Result           struct{ Value string }
		ExceptionDetails *struct{ Text string }
	}
	err := f.call("script.evaluate", object{"expression": expression, "target": object{"context": f.context}, "awaitPromise": true}, &answer)
	if answer.ExceptionDetails != nil {
		err = errors.New(answer.ExceptionDetails.Text)
	}
	return answer.Result.Value, err
}

func (f *firefox) perform(device string, actions ...object) error {
	return f.call("input.performActions", object{"context": f.context, "actions": []object{{"type": device, "id": device, "actions": actions}}}, nil)
}

func (f *firefox) clickAt(x, y float64) error {
	return f.perform("pointer", object{"type": "pointerMove", "x": int(x), "y": int(y)},
		object{"type": "pointerDown", "button": 0}, object{"type": "pointerUp", "button": 0})
}

func (f *firefox) typeKeys(keys string) error {
	var actions []object
	for _, key := range strings.NewReplacer(kb.Tab, "\uE004", kb.Enter, "\uE006", kb.ArrowRight, "\uE014").Replace(keys) {
		actions = append(actions, object{"type": "keyDown", "value": string(key)}, object{"type": "keyUp", "value": string(key)})
	}
	return f.perform("key", actions...)
}
