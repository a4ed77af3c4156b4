package fn

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
)

type sampleArgs struct {
	Name    string        `arg:"name,required"`
	Timeout time.Duration `arg:"timeout" default:"30"`
	Force   *bool         `arg:"force"`
	Hosts   Names         `arg:"hosts,keyword"`
	Run     Command       `arg:"run,keyword"`
	_       Lacks         `arg:"chroot"`
	_       Ignores       `arg:"quiet"`
}

var sample = New("a.sample", "", func(_ context.Context, _ struct{}, a sampleArgs) (string, error) {
	if a.Name == "panic" {
		panic("as asked")
	}
	return fmt.Sprint(a.Name, " ", a.Timeout, " ", a.Force != nil, " ", a.Hosts), nil
})

func TestBinding(t *testing.T) {
	for line, want := range map[string]string{
		"web":                   "web 30s false []",
		"name=1.10 timeout=1.5": "1.10 1.5s false []",
		"web 2d no hosts=a,b":   "web 48h0m0s true [a b]",
		"web None quiet=True":   "web 30s false []",
		"web chroot=False":      "web 30s false []",
		"":                      `a.sample: the argument "name" is missing`,
		"None":                  `a.sample: "name" is None, and needs a value`,
		"web name=db":           `a.sample: the argument "name" is given twice`,
		"web 1 no more":         "a.sample: 4 arguments were given, and it takes at most 3",
		"web timout=1":          `a.sample: there is no argument "timout"; did you mean "timeout"?`,
		"web force=perhaps":     `a.sample: "force" is 'perhaps', want True or False`,
		"web -5":                `a.sample: "timeout" is -5, want seconds, or a time such as 90s, 5m, 2h or 7d`,
		"web chroot=/mnt":       `a.sample: Natron lacks the argument "chroot"`,
		"panic":                 "a.sample: internal error: panic: as asked",
	} {
		positional, keywords := yaml.Words(strings.Fields(line))
		outcome := Conclude(sample.Call(t.Context(), struct{}{}, Args{Positional: positional, Keywords: keywords}))
		if got, _, _ := strings.Cut(value.Str(outcome.Result), "\n"); got != want {
			t.Errorf("%q gives %q, want %q", line, got, want)
		}
	}
}

func TestACommandRefusesEventTextAndHidesSecrets(t *testing.T) {
	text := value.Marked("a; b", value.Event)
	for _, c := range []struct {
		command any
		allowed bool
	}{
		{value.Concat("echo ", text), false},
		{value.Concat("echo ", value.ShellQuote(text)), true},
		{value.NewList("echo", text), true},
		{value.MarkAll(value.NewList("rm", "-r", "x"), value.Event), false},
	} {
		if err := sample.Check(Call("web").With("run", c.command)); (err == nil) != c.allowed {
			t.Errorf("%s gives %v", value.Repr(c.command), err)
		}
	}
	if err := sample.Check(Call("web", value.Marked("hunter2", value.Secret))); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestErrorsMaskSecretArguments(t *testing.T) {
	open := New("a.open", "", func(_ context.Context, _ struct{}, a sampleArgs) (any, error) {
		return nil, fmt.Errorf("%s: %w", a.Name, context.Canceled)
	})
	_, err := open.Call(t.Context(), struct{}{}, Call(value.Concat("/keys/", value.Marked("sesame", value.Secret))))
	if !errors.Is(err, context.Canceled) || err.Error() != "a.open: /keys/**********: context canceled" {
		t.Errorf("got %v", err)
	}
}
