package states

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/system"
)

func cronStates() []*Func {
	return []*Func{
		systemState("cron.present", "Put a job in a crontab.", cronPresent),
		systemState("cron.absent", "Take a job out of a crontab.", cronAbsent),
		systemState("cron.env_present", "Set a variable in a crontab.", cronEnvPresent),
		systemState("cron.env_absent", "Take a variable out of a crontab.", cronEnvAbsent),
		systemState("cron.file", "Replace a whole crontab.", cronFile),
	}
}

type cronOwner struct {
	User system.Account `arg:"user" default:"root" doc:"Whose crontab it is."`
}

// edit returns the plan of an edit, which reports whether it changed anything.
func (o cronOwner) edit(ctx context.Context, env *Env, noun, what string, edit func(*system.Crontab) bool) (Plan, error) {
	m, subject := env.Machine(), systemSubject(env, noun)
	text, err := m.Crontab(ctx, o.User)
	if err != nil || !edit(system.ParseCrontab(text)) {
		return systemUnchanged(subject, "already "+what), err
	}
	return Change(subject, what, value.NewDict(string(o.User), env.Chunk.Name()), func(ctx context.Context) error {
		system.Edits.Lock()
		defer system.Edits.Unlock()
		text, err := m.Crontab(ctx, o.User)
		if tab := system.ParseCrontab(text); err == nil && edit(tab) {
			return m.SetCrontab(ctx, o.User, tab.String())
		}
		return err
	}), nil
}

type cronJobArgs struct {
	Name fn.Command `arg:"name,required" doc:"The command."`
	cronOwner
	Identifier system.Line `arg:"identifier" doc:"What the job is known by when its command changes. By default, the command."`
}

// job returns the command and the identifier. Cron reads a bare % as a line break, which event text may not make.
func (a cronJobArgs) job() (command, identifier string, err error) {
	command = a.Name.String()
	if value.Marks(a.Name.V)&value.Event != 0 {
		command = ""
		for part, span := range a.Name.V.(*value.Text).Parts() {
			if span.Mark&value.Event != 0 {
				if strings.Contains(part, `\%`) {
					return "", "", errors.New(`event text in the command has \%, which cron cannot be given safely`)
				}
				part = strings.ReplaceAll(part, "%", `\%`)
			}
			command += part
		}
	}
	command = strings.TrimSpace(command)
	if _, err := fn.Convert[system.Line](command); err != nil || command == "" {
		return "", "", errors.New("the command has to be one line")
	}
	if a.Identifier == "False" || a.Identifier == "false" {
		a.Identifier = ""
	}
	return command, cmp.Or(strings.TrimSpace(string(a.Identifier)), command), nil
}

type cronPresentArgs struct {
	cronJobArgs
	Minute    system.Word `arg:"minute" default:"*" doc:"Minute. As in the other four, random or a range such as 0:29 chooses one, once."`
	Hour      system.Word `arg:"hour" default:"*" doc:"Hour."`
	Daymonth  system.Word `arg:"daymonth" default:"*" doc:"Day of the month."`
	Month     system.Word `arg:"month" default:"*" doc:"Month."`
	Dayweek   system.Word `arg:"dayweek" default:"*" doc:"Day of the week."`
	Special   system.Word `arg:"special" doc:"A time such as @reboot, in place of those five."`
	Comment   *string     `arg:"comment" doc:"Comment above the job."`
	Commented bool        `arg:"commented" doc:"Keep the job commented out."`
}

// schedule returns the job's fields. One that is left to chance keeps what it was.
func (a cronPresentArgs) schedule(old []string) ([]string, error) {
	if a.Special != "" {
		if !slices.Contains(strings.Fields("@reboot @yearly @annually @monthly @weekly @daily @midnight @hourly"), string(a.Special)) {
			return nil, fmt.Errorf("special is %q, want a time such as @reboot or @daily", a.Special)
		}
		return []string{string(a.Special)}, nil
	}
	fields := system.Strings([]system.Word{a.Minute, a.Hour, a.Daymonth, a.Month, a.Dayweek})
	for i, field := range fields {
		field = strings.ToLower(field)
		low, high := []int{0, 0, 1, 1, 0}[i], []int{59, 23, 28, 12, 6}[i]
		if n, _ := fmt.Sscanf(field, "%d:%d", &low, &high); field == "random" || n == 2 && 0 <= low && low <= high && high < 60 {
			field = strconv.Itoa(low + rand.IntN(high-low+1))
			if len(old) == 5 && old[i] != "*" {
				field = old[i]
			}
		} else if field == "" || strings.Trim(field, "0123456789abcdefghijklmnopqrstuvwxyz*/,-~") != "" {
			return nil, fmt.Errorf("%q is not a field of a crontab", field)
		}
		fields[i] = field
	}
	return fields, nil
}

func cronPresent(ctx context.Context, env *Env, a cronPresentArgs) (Plan, error) {
	command, identifier, err := a.job()
	if err == nil {
		_, err = a.schedule(nil)
	}
	if err != nil {
		return Plan{}, err
	}
	return a.edit(ctx, env, "cron job", "set", func(tab *system.Crontab) bool {
		var old system.CronEntry
		at := tab.Job(command, identifier)
		if at >= 0 {
			old = tab.Entries[at]
		}
		job := system.CronEntry{Command: command, Identifier: identifier, Disabled: a.Commented}
		job.Schedule, _ = a.schedule(old.Schedule)
		job.Comment = system.CronComment(*cmp.Or(a.Comment, &old.Comment))
		return tab.Put(at, job)
	})
}

type cronAbsentArgs struct {
	cronJobArgs
	_ fn.Ignores `arg:"special,minute,hour,daymonth,month,dayweek,comment,commented"`
}

func cronDelete(tab *system.Crontab, at int) bool {
	if at >= 0 {
		tab.Entries = slices.Delete(tab.Entries, at, at+1)
	}
	return at >= 0
}

func cronAbsent(ctx context.Context, env *Env, a cronAbsentArgs) (Plan, error) {
	command, identifier, err := a.job()
	if err != nil {
		return Plan{}, err
	}
	if u, err := env.Machine().User(ctx, a.User); u == nil {
		return systemUnchanged(systemSubject(env, "cron job"), "absent, as its user is"), err
	}
	return a.edit(ctx, env, "cron job", "removed", func(tab *system.Crontab) bool { return cronDelete(tab, tab.Job(command, identifier)) })
}

type cronVariableArgs struct {
	Name  system.Word `arg:"name,required" doc:"The variable."`
	Value system.Line `arg:"value" doc:"Its value."`
	cronOwner
}

func cronEnvPresent(ctx context.Context, env *Env, a cronVariableArgs) (Plan, error) {
	if a.Name == "" || strings.ContainsAny(string(a.Name), "=#@*") {
		return Plan{}, fmt.Errorf("%q is not the name of a variable", a.Name)
	}
	variable := system.CronEntry{Variable: string(a.Name), Value: cmp.Or(strings.TrimSpace(string(a.Value)), `""`)}
	return a.edit(ctx, env, "cron variable", "set", func(tab *system.Crontab) bool { return tab.Put(tab.Variable(variable.Variable), variable) })
}

func cronEnvAbsent(ctx context.Context, env *Env, a cronVariableArgs) (Plan, error) {
	return a.edit(ctx, env, "cron variable", "removed", func(tab *system.Crontab) bool { return cronDelete(tab, tab.Variable(string(a.Name))) })
}

type cronFileArgs struct {
	Name           fn.Text `arg:"name,required" doc:"Source of the crontab."`
	SourceHash     any     `arg:"source_hash" doc:"Its hash."`
	SourceHashName string  `arg:"source_hash_name" doc:"Its name in a file of hashes."`
	SkipVerify     bool    `arg:"skip_verify" doc:"Accept a download with no hash."`
	cronOwner
	runtime.Templating
	Replace bool     `arg:"replace" default:"true" doc:"False keeps a crontab that is not empty."`
	_       fn.Lacks `arg:"backup"`
}

func cronFile(ctx context.Context, env *Env, a cronFileArgs) (Plan, error) {
	request := modules.FetchRequest{Source: a.Name.V, Hash: a.SourceHash, HashName: a.SourceHashName, SkipVerify: a.SkipVerify}
	rendered, err := modules.FetchText(ctx, env.Env, request, a.Templating)
	if err != nil {
		return Plan{}, err
	}
	if text, ok := rendered.(*value.Text); ok {
		for part, span := range text.Parts() {
			if span.Mark&value.Event != 0 && strings.ContainsAny(part, "\r\n%") {
				return Plan{}, errors.New("event text would put a line break in the crontab")
			}
		}
		if err := value.CheckCommand(text); err != nil {
			return Plan{}, err
		}
	}
	m, text := env.Machine(), system.CleanText([]byte(value.Str(rendered)))
	old, err := m.Crontab(ctx, a.User)
	var steps systemSteps
	if old != text && (a.Replace || old == "") {
		diff := value.Marked(udiff.Unified("", "", old, text), value.Marks(rendered)&value.Secret)
		steps.add(func(ctx context.Context) error { return m.SetCrontab(ctx, a.User, text) }, "diff", diff)
	}
	return steps.plan("The crontab of "+string(a.User), "replaced", "as it should be"), err
}
