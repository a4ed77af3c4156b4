//go:build integration

package console_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/chromedp"
)

// waitTimeout bounds a wait that is expected to end at once. No test depends on speed.
const waitTimeout = 90 * time.Second

// driver is what a tab needs of its browser.
type driver interface {
	navigate(url string) error
	// text evaluates an expression that gives a string, or the promise of one.
	text(expression string) (string, error)
	clickAt(x, y float64) error
	typeKeys(keys string) error
}

type chromium struct{ ctx context.Context }

func (c chromium) do(steps ...chromedp.Action[chromedp.Void]) error {
	ctx, cancel := context.WithTimeout(c.ctx, waitTimeout)
	defer cancel()
	return chromedp.Do(ctx, steps...)
}

func (c chromium) navigate(url string) error  { return c.do(chromedp.Navigate(url)) }
func (c chromium) clickAt(x, y float64) error { return c.do(chromedp.MouseClickXY(x, y)) }
func (c chromium) typeKeys(keys string) error { return c.do(chromedp.KeyEvent(keys)) }

func (c chromium) text(expression string) (string, error) {
	ctx, cancel := context.WithTimeout(c.ctx, waitTimeout)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[string](expression, chromedp.EvalAwaitPromise))
}

// tab is a page in a browser. Selectors are CSS, and a text picks the first visible match that holds it.
type tab struct {
	*site
	// ctx is set in Chromium.
	ctx context.Context
	// other is set in another browser.
	other driver
}

func (b *tab) browser() driver {
	if b.other != nil {
		return b.other
	}
	return chromium{b.ctx}
}

// openTab starts Chromium. The test fails if a page throws, or does something that the policy forbids.
func openTab(s *site, further ...chromedp.ExecAllocatorOption) *tab {
	program, err := exec.LookPath("chromium")
	s.must(err)
	// As root, and only then, chromedp adds --no-sandbox.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1400, 1000),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), append(options, further...)...)
	ctx, stop := chromedp.NewContext(allocator)
	var watcher sync.WaitGroup
	s.Cleanup(func() { stop(); stopAllocator(); watcher.Wait() })
	s.must(chromedp.Do(ctx))
	messages := chromedp.Console(ctx)
	watcher.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			// The browser logs each refusal of the API as an error of the network.
			if message.IsException() || message.Type == chromedp.ConsoleError && message.Source != "network" {
				s.Errorf("%s:%d: %s", message.URL, message.Line+1, message)
			}
		}
	})
	return &tab{site: s, ctx: ctx}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	b.must(chromium{b.ctx}.do(steps...))
}

// script returns the call of a JavaScript function with arguments.
func script(function string, args ...any) string {
	list, _ := json.Marshal(append([]any{}, args...)) // they are strings and numbers
	return fmt.Sprintf("(%s)(...%s)", function, list)
}

// evaluate waits until an expression gives something other than null or false, and returns that.
func evaluate[T any](b *tab, expression string) T {
	b.Helper()
	for deadline := time.Now().Add(waitTimeout); ; time.Sleep(30 * time.Millisecond) {
		var result *T
		text, err := b.browser().text("(async () => { const v = await (" + expression + "); return JSON.stringify(v === false ? null : v ?? null) })()")
		if err == nil {
			err = json.Unmarshal([]byte(text), &result)
		}
		if err == nil && result != nil {
			return *result
		}
		if err != nil || time.Now().After(deadline) {
			page, _ := b.browser().text("document.body.innerText") // it only adds to the message
			b.Fatalf("%s: %v\nThe page says:\n%.1500s", expression, cmp.Or(err, context.DeadlineExceeded), page)
		}
	}
}

const findElement = `(selector, text) => [...document.querySelectorAll(selector)].find((e) => e.checkVisibility() && e.textContent.includes(text))`

func (b *tab) until(expression string) {
	b.Helper()
	evaluate[bool](b, "Boolean("+expression+")")
}

func (b *tab) see(selector, text string) {
	b.Helper()
	b.until(script(findElement, selector, text))
}

// isSettled asks whether an element has stood long enough to take a press. The page that sign-on leads to has no such rule.
const isSettled = `async (e, by) => !document.querySelector("script[type=module]") || (await import(new URL("ui/stray-clicks.js", location))).isSettled(e, by)`

// click brings the mouse from elsewhere and presses it on an element, once that has settled and nothing covers it.
func (b *tab) click(selector, text string) {
	b.Helper()
	middle := evaluate[[2]float64](b, `(async (e) => {
		e?.scrollIntoView({block: "nearest"});
		await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
		const r = e?.getBoundingClientRect(), at = r && [r.x + r.width / 2, r.y + r.height / 2];
		dispatchEvent(new PointerEvent("pointermove", {clientX: -100, clientY: -100}));
		return at && e.contains(document.elementFromPoint(...at)) && await (`+isSettled+`)(e, "pointer") && at;
	})(`+script(findElement, selector, text)+")")
	b.must(b.browser().clickAt(middle[0], middle[1]))
}

// press moves the focus to an element as Tab would, and types once that has settled.
func (b *tab) press(selector, text, keys string) {
	b.Helper()
	evaluate[bool](b, `(async (e) => {
		dispatchEvent(new KeyboardEvent("keydown", {key: "Tab"}));
		e?.focus();
		e?.select?.();
		return e && await (`+isSettled+`)(e, "key") && document.activeElement === e;
	})(`+script(findElement, selector, text)+")")
	b.must(b.browser().typeKeys(keys))
}

func (b *tab) count(selector string) int {
	b.Helper()
	return evaluate[int](b, script("(selector) => document.querySelectorAll(selector).length", selector))
}

func (b *tab) visit(fragment string) {
	b.Helper()
	b.until(script("(fragment) => (location.hash = fragment)", fragment))
}

// checkInert fails if markup has had any effect, or if anything was fetched from another origin.
func (b *tab) checkInert() {
	b.Helper()
	if n := b.count("main img, body script, blink"); n > 0 || evaluate[string](b, "typeof window.ran") != "undefined" {
		b.Errorf("text was taken for markup: %d elements", n)
	}
	for _, url := range evaluate[[]string](b, `performance.getEntriesByType("resource").map((entry) => entry.name)`) {
		if !strings.HasPrefix(url, strings.TrimSuffix(b.address, "console/")) || strings.Contains(url, b.token) {
			b.Errorf("the page fetched %s", url)
		}
	}
}
