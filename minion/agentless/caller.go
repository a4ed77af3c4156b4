package agentless

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/batch"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/ssh"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/pillar"
	"github.com/natronhq/natron/internal/version"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
)

// Caller reaches the hosts of a roster.
type Caller struct {
	// Master has the configuration, the state tree and the pillar. No master need be running.
	Master  *runtime.Host
	Options Options
}

// Job is what to do on some hosts.
type Job struct {
	JID, User string
	// Call is the function to run, unless Shell has a command line, for which nothing is installed.
	Call  wire.Call
	Shell string
	// BatchWait comes between one host's end and the next one's turn.
	BatchWait time.Duration
	// Failhard gives no further host its turn after a failure.
	Failhard bool
}

// Run does a job on Options.MaxProcs hosts at a time, and gives take one return for each, never two at once. Secrets
// in a return are marked, and not yet masked.
func (c Caller) Run(ctx context.Context, hosts []Host, job Job, take func(*wire.Return)) {
	policy := batch.Policy{Size: max(1, c.Options.MaxProcs), Wait: job.BatchWait, Failhard: job.Failhard}
	runBatch(ctx, hosts, policy, func(host Host) *wire.Return {
		var ret *wire.Return
		if err := panics.Contain(func() { ret = c.runOnHost(ctx, host, job) }); err != nil {
			ret = lost(job.JID, err)
		}
		ret.JID, ret.Minion = job.JID, host.ID
		return ret
	}, take)
}

func neverStarted(jid string, err error) *wire.Return {
	hint := ""
	if errors.Is(err, ssh.ErrUnknownKey) {
		hint = "; salt-ssh -i records it"
	}
	return wire.NoReturn(jid, wire.Expired, fmt.Sprintf("The job never started: %v%s.", err, hint))
}

func lost(jid string, err error) *wire.Return {
	return wire.NoReturn(jid, wire.Lost, fmt.Sprintf("The job gave no result, and its effect is unknown: %v.", err))
}

// rawScript hands its input to the user's own shell.
const rawScript = `exec "${SHELL:-/bin/sh}" -c "$(cat)"`

func (c Caller) runOnHost(ctx context.Context, host Host, job Job) *wire.Return {
	if host.Err != nil {
		return neverStarted(job.JID, host.Err)
	}
	client, err := ssh.Dial(ctx, host.Target)
	if err != nil {
		return neverStarted(job.JID, err)
	}
	defer client.Close()
	if job.Shell != "" {
		command := ssh.Script(rawScript, []byte(job.Shell))
		command.AsLogin = true
		result, err := client.Run(ctx, command)
		if err != nil {
			return lost(job.JID, err)
		}
		shown := value.NewDict("retcode", int64(result.Code), "stderr", result.Stderr, "stdout", result.Stdout)
		return wire.ReturnOf(job.JID, fn.Outcome{Result: shown, Code: result.Code})
	}
	binary, err := client.InstallNatron(ctx, c.Options.BinaryDir)
	if err != nil {
		return neverStarted(job.JID, err)
	}
	process, err := client.Start(ctx, ssh.Command{Argv: []string{binary, Subcommand}})
	if err != nil {
		return neverStarted(job.JID, err)
	}
	ret, err := c.serveAgent(ctx, link{bufio.NewReader(process), process}, host, jobMessage{
		Version: version.Natron(), Dir: path.Dir(path.Dir(binary)), Opts: host.Opts, JID: job.JID, User: job.User, Call: job.Call,
	})
	silent := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	if !silent {
		client.Close() // Something that the job started may hold the session open.
	}
	result, ended := process.Wait()
	switch {
	case err == nil:
		return ret
	case !silent:
		return lost(job.JID, err)
	case result.Code == 126 || result.Code == 127: // The shell's codes for a program that it cannot start.
		return neverStarted(job.JID, fmt.Errorf("the machine cannot run the binary (thin_dir chooses another folder): %w", result.Err()))
	}
	return lost(job.JID, cmp.Or(ended, result.Err(), errors.New("the session ended")))
}

// serveAgent answers an agent until it sends its return. The agent is trusted no more than a minion: the host's id and
// its configured grains come from the roster, whatever it says.
func (c Caller) serveAgent(ctx context.Context, l link, host Host, job jobMessage) (*wire.Return, error) {
	if err := l.send(job); err != nil {
		return nil, err
	}
	for {
		var r request
		if err := l.receive(&r); err != nil {
			return nil, err
		}
		switch {
		case r.Return != nil:
			return r.Return, wire.CheckValue("the return", r.Return.Value.V, wire.MaxReturn)
		case r.Log != "":
			c.Master.Log.Warn("a host has logged a problem", "host", host.ID, "text", strings.TrimSpace(r.Log))
			continue
		}
		answer, err := c.answer(ctx, host, r)
		if err != nil {
			answer = reply{Error: err.Error(), Missing: errors.Is(err, fs.ErrNotExist)}
		}
		if err := l.send(answer); err != nil {
			return nil, err
		}
	}
}

func (c Caller) answer(ctx context.Context, host Host, r request) (answer reply, err error) {
	files := c.Master.Own.Files
	switch {
	case r.Envs:
		answer.Envs, err = files.Envs(ctx)
	case r.Entries != nil:
		answer.Entries, err = fileserver.Entries(ctx, files, r.Entries.Env, r.Entries.Path)
	case r.Stat != nil:
		answer.Info, err = fileserver.Stat(ctx, files, r.Stat.Env, r.Stat.Path)
	case r.Read != nil:
		return readPiece(ctx, files, *r.Read)
	case r.Pillar != nil:
		grains := r.Pillar.Grains.Clone()
		if err := wire.CheckValue("the grains", grains, wire.MaxEvent); err != nil {
			return answer, err
		}
		grains.Update(host.Opts.Dict("grains").DeepCopy())
		answer.Pillar, err = c.Master.Own.Pillar.Compile(ctx, pillar.Request{ID: host.ID, Grains: grains, Pillarenv: r.Pillar.Pillarenv, Saltenv: r.Pillar.Saltenv})
	case r.Tops != nil:
		r.Tops.Grains = r.Tops.Grains.Clone()
		r.Tops.Grains.Update(host.Opts.Dict("grains").DeepCopy())
		answer.Tops, err = c.Master.TopsFor(ctx, host.ID, *r.Tops)
	default:
		err = errors.New("the request is empty")
	}
	return answer, err
}
