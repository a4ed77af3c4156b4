//go:build integration && linux

package chaos

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/salt/crypt"
	"github.com/natronhq/natron/master/salt/salttest"
)

// saltRole makes the test binary a simulated Salt minion.
const saltRole = "salt-minion"

// addSaltMinion starts a host whose minion is connected to every master. The versions of the protocol take turns.
func (s *site) addSaltMinion(number int) error {
	h := &host{name: fmt.Sprint("s", number), address: fmt.Sprint("10.0.0.", 201+number), role: saltRole}
	var masters []string
	for i := range s.masters {
		masters = append(masters, s.masters[(number+i)%len(s.masters)].address+":4506")
	}
	version := 2 + number%2
	h.args = append([]string{h.dir(), fmt.Sprint(version)}, masters...)
	s.minions = append(s.minions, h)
	s.saltCallers[h] = salttest.NewChannel(salttest.Options{ID: h.name, Masters: masters, Version: version, Key: salttest.Key(number), Timeout: saltTimeout})
	if err := h.make(); err != nil {
		return err
	}
	if err := os.WriteFile(h.file("minion.pem"), []byte(crypt.PrivateText(salttest.Key(number))), 0o600); err != nil {
		return err
	}
	return h.start()
}

// saltTimeout is the least of Salt's return_retry_timer.
const saltTimeout = 5 * time.Second

// fireAsSalt is Salt's event.send, whose data is the first of the arguments.
func fireAsSalt(ctx context.Context, channel *salttest.Channel, tag string, args []any) error {
	if len(args) == 0 {
		return channel.Fire(ctx, tag, value.NewDict())
	}
	return channel.Fire(ctx, tag, args[0])
}

// runSaltMinion is a minion that notes each job that reaches it in the file "deliveries". In place of a command, it appends the
// label in that command to the file "effects".
func runSaltMinion(ctx context.Context, dir, version string, masters []string) error {
	text, err := os.ReadFile(filepath.Join(dir, "minion.pem"))
	if err != nil {
		return err
	}
	key, keyErr := crypt.ParsePrivate(string(text))
	deliveries, deliveriesErr := appendTo(filepath.Join(dir, "deliveries"))
	effects, effectsErr := appendTo(filepath.Join(dir, "effects"))
	if err := errors.Join(keyErr, deliveriesErr, effectsErr); err != nil {
		return err
	}
	minion := salttest.Start(salttest.Options{
		ID: filepath.Base(dir), Masters: masters, Version: map[string]int{"2": 2, "3": 3}[version], Key: key,
		Pause: time.Second, Timeout: saltTimeout,
		OnError: func(err error) { log.Print(err) },
		OnJob: func(job salttest.Job) {
			if job.Fun == "cmd.run" {
				_, _ = fmt.Fprintln(deliveries, job.JID)
			}
		},
		Run: func(ctx context.Context, job salttest.Job) (any, int) {
			label := labelPattern.FindString(value.Repr(job.Load.Get("arg")))
			if job.Fun != "cmd.run" || label == "" {
				return "the job is not simulated", 1
			}
			_, _ = fmt.Fprintln(effects, label, job.JID)
			_ = clock.Sleep(ctx, 200*time.Millisecond) // as the command does
			return "answer:" + strings.TrimPrefix(label, "fx:") + ".", 0
		},
	})
	<-ctx.Done()
	minion.Stop()
	return nil
}
