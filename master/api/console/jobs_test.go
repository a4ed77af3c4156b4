//go:build integration

package console_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"golang.org/x/sync/errgroup"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/version"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/api"
)

func TestJobsAndMinionsInChromium(t *testing.T) {
	b := openTab(startSite(t))
	b.do(chromedp.Navigate(b.link))
	b.see(".who", "dev")
	for _, part := range []func(*tab){watchAJob, openAMinion, listRefusedKeys, findAnOldJob} {
		part(b)
	}
}

func jobOn(target, function string, args ...any) wire.Spec {
	return wire.Spec{Kind: wire.Local, Target: value.Box{V: target}, Call: wire.CallOf(function, fn.Call(args...))}
}

// finishJob runs a job to its end, and returns its id.
func (b *tab) finishJob(spec wire.Spec) string {
	b.Helper()
	returns, err := b.Client.Run(b.Context(), spec)
	b.must(err)
	return returns[0].JID
}

func watchAJob(b *tab) {
	b.visit("#/jobs?function=cmd.run")
	b.see(".state", "No job matches")
	var job errgroup.Group
	job.Go(func() error {
		wait := fmt.Sprintf("until test -e %s; do sleep 0.05; done; echo '%s'; exit 3", filepath.Join(b.tree, "job-may-end"), markup)
		_, err := b.Client.Run(b.Context(), jobOn("web*", "cmd.run", wait))
		return err
	})
	b.see(".jobs tr", "Running")
	b.visit("#/minions/web1")
	b.see(".minion .jobs tr", "Running")
	b.click(".jobs .row-link", "cmd.run")
	b.see(".run-title", "Running")
	b.see(".job-body", "until test -e")
	b.see(".facts", "0 of 2")
	b.touch("job-may-end")
	b.must(job.Wait())
	b.see(".run-title", "Failed")
	b.see(".facts", "2 of 2")
	b.see(".minion-result .block", markup)
	b.checkInert()
	b.visit("#/jobs/" + b.finishJob(wire.Spec{Kind: wire.Runner, Call: wire.CallOf("test.arg", fn.Call("on the master"))}))
	b.see(".card:has(.data-key)", "Resultargs:")
	b.visit("#/jobs/1")
	b.see(".state", "There is no job")
}

func openAMinion(b *tab) {
	b.visit("#/minions")
	b.click(".minion-link", "web1")
	b.see(".run-title", "web1Connected")
	b.see(".facts", "Natron's minionVersion"+version.Natron())
	b.see(".aside", "No state result")
	b.see(".grains-age", "Last changed")
	b.finishJob(jobOn("web1", "grains.setval", "shift", "night"))
	b.see(".grains .entry", "shift:night")
	apply := jobOn("web*", "state.apply", "motd")
	apply.Call.Kwargs = value.NewDict("pillar", value.NewDict("note", "sleep well"))
	b.finishJob(apply)
	b.see(".state-run", "Changedstate.apply motd")
	b.see(".diff ins", "+sleep well")
	b.click("button", "Refresh")
	b.see(".notice", "web1 has gathered its grains again")
	b.see(".jobs tr", "saltutil.refresh_grains")
}

func listRefusedKeys(b *tab) {
	b.knock("web2")
	b.knock("<blink>")
	b.visit("#/minions")
	b.see(".pending", "<blink>")
	_, err := b.Call(b.Context(), wire.Wheel, wire.CallOf("key.reject", fn.Call("<blink>")))
	b.must(err)
	b.click(".refused summary", "1 denied, 1 rejected")
	b.see(".refused li", "Deniedweb2")
	b.see(".refused li", "Rejected<blink>")
	b.visit("#/minions/%3Cblink%3E")
	b.see(".run-title", "<blink>Not accepted")
	b.checkInert()
}

// findAnOldJob is done by a user who has only @jobs.
func findAnOldJob(b *tab) {
	var jobs errgroup.Group
	for range 60 {
		jobs.Go(func() error {
			_, err := b.Client.Run(b.Context(), jobOn("web2", "test.ping"))
			return err
		})
	}
	b.must(jobs.Wait())
	token, err := api.AddToken(b.Context(), b.Client, "night", value.NewList("@jobs"), time.Hour)
	b.must(err)
	b.visit("#token=" + token)
	b.see(".who", "night")
	b.click("nav a", "Jobs")
	b.see(".job-reach", "Looked at 50 jobs, back to ")
	b.click(".job-reach a", "Older jobs")
	b.see(".job-reach", "No older job that is kept can match")
	b.see(".jobs tr", "cmd.run")

	b.press("[name=function]", "", "state")
	b.press("[name=minion]", "", "web1"+kb.Enter)
	b.until(`location.hash === "#/jobs?function=state&minion=web1" && document.querySelectorAll(".jobs tbody tr").length === 1`)
	b.until(`document.activeElement.name === "minion"`)
	b.do(chromedp.EmulateViewport(390, 850))
	b.click(".jobs .row-link", "state.apply")
	b.see(".job-body", "note:sleep well")
	b.see(".state-result", "file.managed")
	if n := b.count(`main a[href^="#/events"]`); n > 0 {
		b.Errorf("%d links lead to events, which this user may not read", n)
	}
	b.until("(history.back(), true)")
	b.until(`document.querySelector("[name=minion]")?.value === "web1"`)
	b.until(`document.querySelector("[name=until]").value = "2020-01-01T00:00"`)
	b.click("button", "Search")
	b.see(".state", "No job matches")
	b.until(`document.querySelector("[name=until]").value.startsWith("2020-01-01T00:00")`)

	b.visit("#/runs/" + b.orchestrate("secret") + "?step=1")
	b.click(`.step a[href^="#/jobs/"]`, "")
	b.see(".facts", "Step of the run")
	b.click("a", "Go to web1")
	b.see(".state-run", "state.apply motd")
	b.see("[aria-label=Grains]", "This needs grains.items")
	b.see("main", "need the runner manage.present")
}
