//go:build integration

package console_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/wire"
)

// TestOnlyWhatWasAskedInChromium presses twice, too early and as an earlier user.
func TestOnlyWhatWasAskedInChromium(t *testing.T) {
	b := openTab(startSite(t, "external_auth: {sharedsecret: {reader: ['@jobs'], ann: ['@jobs', '@runner'], bob: ['@jobs', '@runner']}}"))
	var gates string
	for i := range 6 {
		gates += fmt.Sprintf("gate%d: {natron.approval: [{name: 'Ship %d?'}]}\n", i, i)
	}
	b.must(os.WriteFile(filepath.Join(b.tree, "gates.sls"), []byte(gates), 0o600))
	started, err := b.Submit(b.Context(), wire.Spec{Kind: wire.Runner, Call: wire.CallOf("state.orchestrate", fn.Call("gates"))})
	b.must(err)
	b.do(chromedp.Navigate(b.address + "#/runs/" + started.JID))
	b.signInAs("ann")
	pressTwice(b)
	answerTooLate(b, started.JID)
	stopEverything(b)
	followAnotherTab(b)
}

func (b *tab) signInAs(user string) {
	b.Helper()
	b.press("[name=username]", "", user+"\topen sesame"+kb.Enter)
	b.see(".who", user)
}

// pass moves the page's clock, which pressTwice has stopped, after the page has noted where its buttons are.
func (b *tab) pass(ms int) {
	b.Helper()
	evaluate[float64](b, script(`async (ms) => (await (`+isSettled+`)(document.querySelector("[data-action]"), "pointer"), window.time += ms)`, ms))
}

func (b *tab) middleOf(selector, text string) chromedp.Action[chromedp.Void] {
	b.Helper()
	at := evaluate[[2]float64](b, `((r) => r && [r.x + r.width / 2, r.y + r.height / 2])(`+script(findElement, selector, text)+"?.getBoundingClientRect())")
	return chromedp.MouseClickXY(at[0], at[1])
}

func (b *tab) checkPosts(want int, after string) {
	b.Helper()
	if got := evaluate[int](b, "window.posts"); got != want {
		b.Fatalf("after %s the page has sent %d commands, want %d", after, got, want)
	}
}

func pressTwice(b *tab) {
	b.see(".request", "Ship 0?")
	b.until(`(() => {
		const {fetch} = window;
		Object.assign(window, {time: performance.now(), posts: 0, fetch: (url, options) => (posts += options.method === "POST", fetch(url, options))});
		return performance.now = () => time;
	})()`)
	b.pass(3000)
	click := b.middleOf("button", "Approve")
	b.do(click)
	b.see(".request", "Ship 1?")
	for _, ms := range []int{100, 900, 900} {
		b.pass(ms)
		b.do(click)
		b.checkPosts(1, "a second click")
	}
	b.see(".notice", "Nothing was done")
	b.pass(3000)
	b.do(click)
	b.see(".request", "Ship 2?")

	b.pass(3000)
	b.until(`document.querySelector(".request").style.marginTop = "60px"`)
	b.do(b.middleOf("button", "Approve"))
	b.checkPosts(2, "a click on a button that has just moved")

	b.pass(3000)
	b.press("button", "Approve", kb.Enter)
	b.see(".request", "Ship 3?")
	b.pass(900)
	b.until(`(` + script(findElement, "button", "Approve") + `.focus(), true)`)
	b.do(chromedp.KeyEvent(kb.Enter))
	b.checkPosts(3, "a second Enter")
	b.pass(3000)
	if evaluate[string](b, `String(document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key: "Enter", repeat: true, cancelable: true})))`) != "false" {
		b.Error("a held Enter presses the button")
	}

	b.pass(3000)
	b.do(b.middleOf(".page-head button", "Pause"))
	click = b.middleOf(".page-head button", "Resume")
	b.pass(700)
	b.do(click)
	b.checkPosts(4, "a second click on Pause")
	b.do(chromedp.Reload())
	b.click(".page-head button", "Resume")
	b.see(".run-title", "Waiting")
}

// answerTooLate lets somebody else answer while the question of Deny is open, and the step then ask anew.
func answerTooLate(b *tab, jid string) {
	b.press("button", "Deny", kb.Enter)
	b.see("dialog", "Deny")
	_, err := b.Call(b.Context(), wire.Runner, wire.CallOf("orch.cancel", fn.Call(jid)))
	b.must(err)
	b.see(".run-title", "Cancelled")
	_, err = b.Submit(b.Context(), wire.Spec{Kind: wire.Runner, Call: wire.CallOf("orch.retry", fn.Call(jid))})
	b.must(err)
	b.see(".request", "Ship 3?")
	b.press("dialog button", "Deny the step", kb.Enter)
	b.see(".notice.bad", wire.Outdated)
	b.seeStep("gate3", "waiting")
	b.visit("#/runs")
	b.until(`!document.querySelector(".notice")`)
}

func stopEverything(b *tab) {
	b.press("button", "Stop all", kb.Enter)
	b.press("dialog input", "", markup+kb.Enter)
	b.see(".stopped", "The master is paused: "+markup+"By ann")
	b.see(".stopped", "Held: 1 run.")
	b.checkInert()
}

func followAnotherTab(first *tab) {
	ctx, stop := chromedp.NewContext(first.ctx)
	defer stop()
	first.must(chromedp.Do(ctx))
	second := &tab{site: first.site, ctx: ctx}
	second.do(chromedp.Navigate(first.address))
	second.press(`[aria-label="Sign out ann"]`, "", kb.Enter)
	first.see(".login", "Sign in to Natron")
	second.signInAs("reader")
	first.see(".who", "reader")
	second.see(".stopped button:disabled", "Resume all")
	stop()

	// A sign-in of which no tab is told, as by a request to /login from elsewhere in this browser.
	evaluate[bool](first, `import("./lib/api.js").then((api) => Boolean(window.api = api))`)
	status := evaluate[int](first, `api.login({eauth: "sharedsecret", username: "bob", password: "open sesame"})
		.then(() => (api.expectUser("reader"), api.send("resume", {body: {}}))).then((answer) => answer.status, (refusal) => refusal.status)`)
	if status != 401 {
		first.Errorf("the page of reader got status %d with the cookie of bob", status)
	}
	first.see(".who", "bob")
	first.press("button", "Resume all", kb.Enter)
	first.press("dialog button", "Resume the master", kb.Enter)
	first.see("button", "Stop all")
}
