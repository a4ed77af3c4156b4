//go:build integration

package console_test

import (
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

// tab is a page in Chromium. Selectors are CSS, and a text picks the first visible match that holds it.
type tab struct {
	*site
	ctx context.Context
}

// openTab starts Chromium. The test fails if a page throws, or does something that the policy forbids.
func openTab(s *site) *tab {
	program, err := exec.LookPath("chromium")
	s.must(err)
	// As root, and only then, chromedp adds --no-sandbox.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1400, 1000),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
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
	return &tab{s, ctx}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, waitTimeout)
	defer cancel()
	b.must(chromedp.Do(ctx, steps...))
}

// script returns the call of a JavaScript function with arguments.
func script(function string, args ...any) string {
	list, _ := json.Marshal(append([]any{}, args...)) // they are strings and numbers
	return fmt.Sprintf("(%s)(...%s)", function, list)
}

// evaluate waits until an expression gives something other than null or false, and returns that.
func evaluate[T any](b *tab, expression string) T {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, waitTimeout)
	defer cancel()
	for {
		result, err := chromedp.Run(ctx, chromedp.Evaluate[*T]("(async () => { const v = await ("+expression+"); return v === false ? null : v ?? null })()", chromedp.EvalAwaitPromise))
		if err != nil {
			page, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText")) // it only adds to the message
			b.Fatalf("%s: %v\nThe page says:\n%.1500s", expression, err, page)
		}
		if result != nil {
			return *result
		}
		time.Sleep(30 * time.Millisecond)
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

// click presses the mouse on an element, once nothing covers it.
func (b *tab) click(selector, text string) {
	b.Helper()
	middle := evaluate[[2]float64](b, `(async (e) => {
		e?.scrollIntoView({block: "nearest"});
		await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
		const r = e?.getBoundingClientRect(), at = r && [r.x + r.width / 2, r.y + r.height / 2];
		return at && e.contains(document.elementFromPoint(...at)) && at;
	})(`+script(findElement, selector, text)+")")
	b.do(chromedp.MouseClickXY(middle[0], middle[1]))
}

// press moves the focus to an element, and types.
func (b *tab) press(selector, text, keys string) {
	b.Helper()
	b.until(`((e) => (e?.focus(), e?.select?.(), e && document.activeElement === e))(` + script(findElement, selector, text) + ")")
	b.do(chromedp.KeyEvent(keys))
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
