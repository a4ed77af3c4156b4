//go:build integration

package console_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// namesInSight gives what can be read of each name below a selector: the characters that no edge or ellipsis hides.
const namesInSight = `(selector) => [...document.querySelectorAll(selector + " .short-name")].map((name) => {
	const outer = name.getBoundingClientRect(), range = document.createRange();
	return [...name.children].map((piece) => [...piece.textContent].filter((_, i) => {
		range.setStart(piece.firstChild, i), range.setEnd(piece.firstChild, i + 1);
		const letter = range.getBoundingClientRect(), right = piece.getBoundingClientRect().right;
		return letter.left >= outer.left - 1 && letter.right <= right + (piece.scrollWidth > piece.clientWidth ? -12 : 1);
	}).join("")).join("|");
})`

const overlappingNodes = `[...document.querySelectorAll(".node")].map((node) => node.getBoundingClientRect()).filter((a, i, all) =>
	all.slice(0, i).some((b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)).length`

func TestALargeGraphInChromium(t *testing.T) {
	b := openTab(startSite(t))
	b.do(chromedp.Navigate(b.link))
	b.see(".who", "dev")
	b.visit("#/runs/" + b.orchestrate("large"))
	b.see(".node[aria-current]", "migrate")
	for _, part := range []func(*tab){readEveryName, walkThroughTheGraph, openTheChildren} {
		part(b)
	}
}

func readEveryName(b *tab) {
	b.press(`[aria-label="Step or status"]`, "", "drain")
	b.see(".bars .row", "drain_production")
	for _, width := range []int64{390, 1400} {
		b.do(chromedp.EmulateViewport(width, 1000))
		b.until(`((view, canvas) => canvas.offsetWidth <= view.clientWidth && canvas.offsetWidth > view.clientWidth * 0.7)(
			document.querySelector(".graph-view"), document.querySelector(".graph-extent"))`)
		for selector, least := range map[string]int{".node": 200, ".bars": 16} {
			names, distinct := evaluate[[]string](b, script(namesInSight, selector)), map[string]bool{}
			for _, name := range names {
				distinct[name] = true
			}
			if len(distinct) != len(names) || len(names) < least {
				b.Errorf("at %d pixels, %s has %d different names:\n%s", width, selector, len(distinct), strings.Join(names, "\n"))
			}
		}
		if overlapping := evaluate[int](b, overlappingNodes); overlapping > 0 {
			b.Errorf("at %d pixels, %d steps lie on others", width, overlapping)
		}
	}
	b.click(`[aria-label="Show the whole graph"]`, "")
	b.until(`((view) => view.scrollHeight === view.clientHeight && view.clientHeight < 2400)(document.querySelector(".graph-view"))`)
	if frames := b.count(".graph .frame"); frames != 1 {
		b.Errorf("the fan has %d frames", frames)
	}
}

func walkThroughTheGraph(b *tab) {
	b.press(".node", "migrate", kb.Home+strings.Repeat(kb.ArrowRight, 7))
	b.see(".node[aria-current]:focus", "_us_web3_")
	b.do(chromedp.KeyEvent(kb.ArrowUp + kb.ArrowDown + kb.ArrowLeft))
	b.see(".node[aria-current]:focus", "_eu_web3_")
	b.do(chromedp.KeyEvent(kb.End))
	b.see(".node[aria-current]:focus", "migrate")
}

func openTheChildren(b *tab) {
	b.see(".node [data-count=failed]", "1")
	b.see(".node [data-count=succeeded]", "119")
	b.press(".node[aria-expanded=false]", "migrate", kb.Enter)
	b.see(".child", "about tenant_in_production_110")
	b.click(".children .choice", "All")
	b.click(".children button", "Next")
	b.see(".children", "101 to 120 of 120")
	b.click(".child-cell", "_119")
	b.see(".child", "migrate/119")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.see(".node[aria-expanded=false]:focus", "migrate")

	b.click(".node", "roll_out")
	if linked := b.count(".node[data-linked]"); linked != 67 {
		b.Errorf("%d steps are marked as linked to roll_out, want the fan and the next", linked)
	}
	b.click(".child-cell", "Wave 2")
	b.see(".child .minion-result", "web2")
}
