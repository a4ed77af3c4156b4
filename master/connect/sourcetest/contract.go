// Package sourcetest is the contract test that every driver of a source passes.
package sourcetest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/natronhq/natron/master/connect"
)

// Server is a new, empty topic on a server that the driver's test has started.
type Server struct {
	Topic string
	// Open returns the driver, set to read Topic. Every call stands for the same source, after a restart of the master.
	Open func() connect.Source
	// Publish returns once the server has taken the payloads. They must stay in order, so a topic has one partition.
	Publish func(payloads ...string)
	// ExactlyOnce is set for a driver that gives positions. Any other may repeat a message.
	ExactlyOnce bool
}

// Run tests a driver. Each case calls newServer once.
func Run(t *testing.T, newServer func(*testing.T) Server) {
	for name, test := range map[string]func(*master){
		"messages arrive unchanged and in order":          arriveUnchanged,
		"messages wait while the master is away":          waitWhileAway,
		"what was not committed comes again":              comeAgain,
		"a commit whose answer is lost loses nothing":     loseAnswer,
		"a master that takes nothing for now loses none":  holdBack,
		"a stop ends a source that waits for its commits": stopWhileHeld,
	} {
		t.Run(name, func(t *testing.T) { test(newMaster(t, newServer(t))) })
	}
}

func numbered(name string, count int) (payloads []string) {
	for i := range count {
		payloads = append(payloads, fmt.Sprintf(`{"%s": %d}`, name, i))
	}
	return payloads
}

func arriveUnchanged(m *master) {
	odd := []string{"no JSON", "\x00\xff\xfe", "", "[1]", strings.Repeat("large ", 50_000)}
	payloads := slices.Concat(numbered("before", 300), odd, numbered("after", 300))
	m.start()
	m.server.Publish(payloads...)
	m.expect(payloads)
}

func waitWhileAway(m *master) {
	first, second := numbered("first", 20), numbered("second", 20)
	m.start()
	m.stop() // before any message, and so any position that comes with one
	m.server.Publish(first...)
	m.start()
	m.expect(first)
	m.stop()
	m.server.Publish(second...)
	m.start()
	m.expect(slices.Concat(first, second))
}

func comeAgain(m *master) { failAfter(m, 0) }

func loseAnswer(m *master) { failAfter(m, 1) }

// failAfter has Store fail once, when it has committed some first messages of its batch.
func failAfter(m *master, committed int) {
	first, second := numbered("first", 20), numbered("second", 20)
	m.start()
	m.server.Publish(first...)
	m.expect(first)
	m.change(func() { m.failure, m.beforeFailure = errors.New("the master is stopping"), committed })
	m.server.Publish(second...)
	m.await("Receive to return after an error of Store", func() bool { return !m.receiving })
	m.stop()
	m.change(func() { m.failure = nil })
	m.start()
	m.expect(slices.Concat(first, second))
}

func holdBack(m *master) {
	payloads := numbered("held", 500)
	m.start()
	m.change(func() { m.held = true })
	m.server.Publish(payloads...)
	m.await("a call of Store", func() bool { return m.waiting > 0 })
	m.change(func() { m.held = false })
	m.expect(payloads)
}

func stopWhileHeld(m *master) {
	payloads := numbered("held", 20)
	m.start()
	m.change(func() { m.held = true })
	m.server.Publish(payloads...)
	m.await("a call of Store", func() bool { return m.waiting > 0 })
	m.stop()
	m.change(func() { m.held = false })
	m.start()
	m.expect(payloads)
}
