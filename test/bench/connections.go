//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/connect"
	"github.com/natronhq/natron/master/connect/kafka/kafkatest"
	"github.com/natronhq/natron/master/connect/postgres/postgrestest"
)

// connection is a workload that moves so many events through a source or a sink, on a site whose log holds that many.
type connection struct {
	name, title string
	measure     func(s *site, count int) (time.Duration, error)
}

// The source comes last, so that the sinks need not read past its events.
var connections = []connection{
	{"kafka-out", "Kafka out", kafkaOut},
	{"postgres-out", "PostgreSQL out", postgresOut},
	{"kafka-in", "Kafka in", kafkaIn},
}

// compareConnections sets the rate of each connection against that of "natron event send -".
func compareConnections(ctx context.Context, out io.Writer, natron product, chosen []connection, count int) error {
	rows := table{{fmt.Sprint(count, " events"), "Events a second", "Share"}}
	err := withSite(ctx, natron, nil, func(s *site) error {
		sending, err := sendLines(s, count)
		if err != nil {
			return err
		}
		addRow := func(title string, took time.Duration) {
			rows = append(rows, []string{title, figure(float64(count) / took.Seconds()), fmt.Sprintf("%.0f%%", 100*sending.Seconds()/took.Seconds())})
		}
		addRow("natron event send -", sending)
		for _, c := range chosen {
			took, err := c.measure(s, count)
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			addRow(c.title, took)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return rows.print(out)
}

// sendLines times "natron event send -" on a master that has no connections, and stops that master.
func sendLines(s *site, count int) (time.Duration, error) {
	master, c, err := s.startMaster()
	if err != nil {
		return 0, err
	}
	defer master.stop(syscall.SIGTERM)
	c.Close()
	line := value.JSON{}.Format(value.NewDict("tag", sample().Tag, "data", sample().Data.V)) + "\n"
	command := s.command(s.ctx, "master", s.binary, "event", "send", "-")
	command.Stdin = bytes.NewReader(bytes.Repeat([]byte(line), count))
	return timed(func() error {
		if out, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("event send: %w\n%.2000s", err, out)
		}
		return nil
	})
}

// runConnection times a master with one source or sink, from the start of its process until that has moved so many events.
func runConnection(s *site, options, name string, count int) (time.Duration, error) {
	if err := s.write("master/master.d/connection.conf", options); err != nil {
		return 0, err
	}
	began := time.Now()
	master, c, err := s.startMaster()
	if err != nil {
		return 0, err
	}
	defer master.stop(syscall.SIGTERM)
	defer c.Close()
	err = retry(s.ctx, 10*time.Millisecond, func() error {
		all, err := bus.Call(s.ctx, c.Client, connect.StatusMethod, wire.Nothing{})
		if err == nil && !slices.ContainsFunc(all, func(status connect.Status) bool { return status.Name == name && status.Events == int64(count) }) {
			err = fmt.Errorf("%s has not moved %d events: %+v", name, count, all)
		}
		return err
	})
	return time.Since(began), err
}

func startKafka(s *site, topic string) (*kafkatest.Server, error) {
	const partitions = 4
	return kafkatest.Start(filepath.Join(s.dir, "kafka-"+topic), kfake.SeedTopics(partitions, topic))
}

func kafkaIn(s *site, count int) (time.Duration, error) {
	server, err := startKafka(s, "in")
	if err != nil {
		return 0, err
	}
	defer server.Kill()
	if err := server.Publish(s.ctx, "in", slices.Repeat([][]byte{value.JSON{}.Append(nil, sample().Data.V)}, count)...); err != nil {
		return 0, err
	}
	return runConnection(s, fmt.Sprintf("sources: [{name: in, kafka: {brokers: ['%s'], topics: [in], start: oldest}}]", server.Address), "in", count)
}

func kafkaOut(s *site, count int) (time.Duration, error) {
	server, err := startKafka(s, "out")
	if err != nil {
		return 0, err
	}
	defer server.Kill()
	took, err := runConnection(s, fmt.Sprintf("sinks: [{name: kafka, tag: load/*, start: oldest, kafka: {brokers: ['%s'], topic: out}}]", server.Address), "kafka", count)
	if found := server.Count("out"); err == nil && found != count {
		err = fmt.Errorf("the topic has %d records, want %d", found, count)
	}
	return took, err
}

func postgresOut(s *site, count int) (took time.Duration, err error) {
	server, err := postgrestest.Start()
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	took, err = runConnection(s, fmt.Sprintf("sinks: [{name: postgres, tag: load/*, start: oldest, postgres: {host: %s, port: %d, database: %s, username: %s, password: %s}}]",
		postgrestest.Host, server.Port, postgrestest.Database, postgrestest.User, postgrestest.Password), "postgres", count)
	if err != nil {
		return 0, err
	}
	rows, err := server.Query(s.ctx, "select count(*) from natron_events")
	if err == nil && rows[0][0] != fmt.Sprint(count) {
		err = fmt.Errorf("the table has %s rows, want %d", rows[0][0], count)
	}
	return took, err
}
