package api

import (
	"archive/tar"
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"mime"
	"net/http"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// consult returns the result of the authorised command of a route that only reads. It makes no job, so that reading
// the jobs does not add to them.
func (x *exchange) consult() (any, error) {
	result, err := ask(x, wire.Consult, x.commands[0].spec)
	return result.V, err
}

func (x *exchange) jobsCommand() ([]*command, error) {
	if jid := x.r.PathValue("jid"); jid != "" {
		return x.oneCommand("client", "runner", "fun", "jobs.list_job", "jid", jid)
	}
	return x.oneCommand("client", "runner", "fun", "jobs.list_jobs")
}

func (x *exchange) listJobs() error {
	jobs, err := x.consult()
	if err != nil {
		return err
	}
	return x.reply(http.StatusOK, value.NewDict("return", value.NewList(jobs)))
}

func (x *exchange) showJob() error {
	found, err := x.consult()
	job, _ := found.(*value.Dict)
	if jid := x.r.PathValue("jid"); errors.Is(err, fs.ErrNotExist) { // as in Salt, whose clients poll for a job's answers
		job = value.NewDict("jid", jid, "Error", "The master has no job with this id, or keeps it no longer.", "Result", value.NewDict())
	} else if err != nil {
		return err
	}
	verdicts, returns := job.Dict("Result"), value.NewDict()
	for minion := range verdicts.All() {
		// Clients take a minion's presence here for its answer.
		if verdict := verdicts.Dict(minion); verdict.Str("verdict") != string(wire.Expired) && verdict.Str("verdict") != string(wire.Lost) {
			returns.Set(minion, verdict.Get("return"))
		}
	}
	return x.reply(http.StatusOK, value.NewDict("info", value.NewList(job), "return", value.NewList(returns)))
}

func (x *exchange) keysCommand() ([]*command, error) {
	if id := x.r.PathValue("id"); id != "" {
		return x.oneCommand("client", "wheel", "fun", "key.finger", "match", id)
	}
	return x.oneCommand("client", "wheel", "fun", "key.list_all")
}

func (x *exchange) showKeys() error {
	keys, err := x.consult()
	if err != nil {
		return err
	}
	return x.reply(http.StatusOK, value.NewDict("return", keys))
}

func (x *exchange) newKeyCommand() ([]*command, error) {
	commands, err := x.commandsOf(value.NewDict("client", "wheel", "fun", "key.gen_accept"))
	if err != nil {
		return nil, err
	}
	if len(commands) > 1 {
		return nil, refuse(http.StatusBadRequest, "the body holds several requests for a key, want one")
	}
	if keywords := commands[0].spec.Call.Kwargs; keywords.Has("mid") {
		id, _ := keywords.Delete("mid")
		keywords.Set("id_", id)
	}
	return commands, nil
}

// sendKeys answers with an archive of a new minion's key pair.
func (x *exchange) sendKeys() error {
	results, err := x.execute()
	if err != nil {
		return err
	}
	id, data := x.commands[0].spec.Call.Kwargs.Str("id_"), results[0].(*value.Dict).Dict("data")
	pair := data.Dict("return")
	if pair == nil {
		return refuse(http.StatusBadRequest, "%s", data.Str("return"))
	} else if pair.Len() == 0 {
		return refuse(http.StatusConflict, "%s has an accepted key; force=True replaces it", id)
	}
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, file := range [][2]string{{"minion.pub", pair.Str("pub") + "\n"}, {"minion.key", pair.Str("priv")}} {
		err = cmp.Or(err, archive.WriteHeader(&tar.Header{Name: file[0], Mode: 0o600, Size: int64(len(file[1])), ModTime: time.Now()}))
		_, failure := archive.Write([]byte(file[1]))
		err = cmp.Or(err, failure)
	}
	err = cmp.Or(err, archive.Close())
	if err != nil {
		return err
	}
	x.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": "saltkeys-" + id + ".tar"}))
	return x.send(http.StatusOK, "application/x-tar", packed.Bytes())
}
