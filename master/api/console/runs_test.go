//go:build integration

package console_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// runFiles are orchestrations whose commands go on once the tree has a file.
var runFiles = map[string]string{
	"quick": "ok: test.nop",
	"outer": "inner: {salt.runner: [{name: state.orchestrate}, {mods: gated}]}",
	"gated": `
first: {salt.function: [{name: test.echo}, {tgt: web1}, {arg: [hello]}]}
gate: {natron.approval: [{name: 'Ship <blink>?'}, {timeout: 1h}]}
flaky: {test.fail_without_changes: [{retry: {attempts: 2, interval: 0}}, {require: [gate]}]}`,
	"rolling": `
roll: {salt.function: [{name: cmd.run}, {tgt: 'web*'}, {batch: 1}, {failhard: True}, {timeout: 600},
  {arg: ['until [ -e {{ pillar.dir }}/rolled ]; do sleep 0.05; done; false']}]}`,
	"listening": `
hear: {salt.wait_for_event: [{name: deploy/done}, {id_list: [web1, web2]}, {timeout: 600}]}
clean: {salt.function: [{name: cmd.run}, {tgt: web1}, {always: True}, {timeout: 600},
  {arg: ['until [ -e {{ pillar.dir }}/cleaned ]; do sleep 0.05; done']}]}`,
}

func TestRunsAreFoundAndTellTheirStory(t *testing.T) {
	s := startSite(t)
	for name, text := range runFiles {
		s.must(os.WriteFile(filepath.Join(s.tree, name+".sls"), []byte(text), 0o600))
	}
	b := openTab(s)
	b.do(chromedp.Navigate(s.link))
	b.see("nav a", "Approvals")
	for _, part := range []func(*tab){answerFromTheList, followABatch, cancelAWait, searchRuns} {
		part(b)
	}
}

// beginRun starts an orchestration whose pillar has the tree's folder and a password, and returns its id.
func (b *tab) beginRun(sls string) string {
	b.Helper()
	args := fn.Call(sls).With("pillar", value.NewDict("dir", b.tree, "db_password", "hunter2"))
	started, err := b.Submit(b.Context(), wire.Spec{Kind: wire.Runner, Call: wire.CallOf("state.orchestrate", args)})
	b.must(err)
	return started.JID
}

func answerFromTheList(b *tab) {
	b.click("nav a", "Approvals")
	b.see(".state", "Nothing waits for approval")
	outer := b.beginRun("outer")
	b.see(".approvals h2", "Ship <blink>?")
	b.see(".approvals li", "Part of"+outer)
	b.checkInert()
	b.click(".approvals button", "Deny")
	b.see("dialog", "Ship <blink>?\nStep gate of the run ")
	b.press("dialog input", "", "not today")
	b.click("dialog button", "Deny the step")
	b.see(".state", "Nothing waits for approval")

	b.visit("#/runs?name=gated")
	b.click(".row-link", "gated")
	b.see(".history > div", "denied the step gatenot today")
	b.see(".pillar .entry", "dir:"+b.tree)
	b.until(`!document.body.textContent.includes("hunter2")`)
	b.click(".node", "first")
	b.see(".step-summary", "Targetweb1")
	b.see(".step-summary .data", "hello")

	b.click(".page-head button", "Retry")
	b.see("dialog", "stored plan")
	b.press("dialog select", "", kb.ArrowUp)
	b.click("dialog button", "Retry the run")
	b.see(".history", "retried the run")
	b.seeStep("gate", "waiting")
	b.press(".not-kept summary", "did not keep", kb.Enter) // the panel above it is still changing its height
	b.see(".history .attempt", "firstSucceeded")
	b.callRunner("orch.pause", evaluate[string](b, `document.querySelector(".crumbs .mono").textContent`))
	b.see(".history", "paused the run")
	b.see(".history .attempt", "firstSucceeded")
	b.click(".page-head button", "Resume")
	b.see(".history", "resumed the run")
	b.click("nav a", "Approvals")
	b.click(".approvals button", "Approve")
	b.see(".state", "Nothing waits for approval")
	b.until("(history.back(), true)")
	b.see(".history", "approved the step gate")
	b.see(".run-title", "Failed")
	b.click(".node", "flaky")
	b.see(".step-summary .attempt", "Attempt 1Failed")
	b.click(".run-facts a", outer)
	b.see("h1", "outer")
}

func followABatch(b *tab) {
	b.visit("#/runs/" + b.beginRun("rolling"))
	b.see(".minion-result", "web1Running")
	b.see(".minion-result", "web2Pending")
	b.touch("rolled")
	b.see(".minion-result", "web1Failed")
	b.see(".minion-result", "web2Not reached")
}

func cancelAWait(b *tab) {
	jid := b.beginRun("listening")
	b.visit("#/runs/" + jid)
	b.see(".step-summary", "Event tagdeploy/done")
	b.see(".step-summary", "Still to come fromweb1web2")
	b.send("deploy/done", "id", "web1")
	b.see(".step-summary", "Still to come fromweb2")
	b.click(".page-head button", "Cancel")
	b.click("dialog button", "Cancel the run")
	b.see(".run-title", "Cancelling")
	b.visit("#/runs?name=listen")
	b.see(".runs tr", "Cancellinglistening")
	b.touch("cleaned")
	b.see(".runs tr", "Cancelledlistening")
}

func searchRuns(b *tab) {
	var jids []string
	for range 90 {
		jids = append(jids, b.orchestrate("quick"))
	}
	rows := func(n int) { b.until(fmt.Sprintf(`document.querySelectorAll(".runs tbody tr").length === %d`, n)) }
	b.visit("#/runs")
	rows(50)
	b.press("[name=name]", "", "uic"+kb.Enter)
	b.click(".run-pager button", "Older")
	rows(40)
	b.click(".runs tbody tr:last-child .row-link", "quick")
	b.see(".crumbs", jids[0])
	b.until("(history.back(), true)")
	rows(40)
	b.until(`document.querySelector("main").scrollTop > 200 && document.querySelector("[name=name]").value === "uic"`)
	b.click(".run-pager button", "Newer")
	b.see(".runs tr", jids[89])

	day := func(offset int) string { return time.Now().AddDate(0, 0, offset).Format(time.DateOnly) }
	b.visit("#/runs?name=gated&from=" + day(-1) + "&to=" + day(0))
	rows(1)
	b.see(".runs .parent", "Parent run")
	for _, query := range []string{"user=nobody", "key=none", "from=" + day(2), "to=" + day(-2)} {
		b.visit("#/runs?name=gated")
		rows(1)
		b.visit("#/runs?" + query)
		b.see(".state", "No run matches")
	}
}
