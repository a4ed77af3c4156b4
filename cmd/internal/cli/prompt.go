package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"
)

// proceed asks whether to go on, and returns an error unless the answer is yes.
func (a *app) proceed(ctx context.Context) error {
	fmt.Fprint(a.stderr, "Proceed? [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.stdin).ReadString('\n') // no answer is a no
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case line := <-answer:
		if !strings.HasPrefix(line, "y") {
			return errors.New("nothing was changed")
		}
		return nil
	}
}
