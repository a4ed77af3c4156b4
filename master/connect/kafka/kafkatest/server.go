// Package kafkatest runs franz-go's Kafka broker, kfake, on loopback for tests and benchmarks.
package kafkatest

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/natronhq/natron/internal/host/freeport"
)

// Server is one broker in this process, which keeps its address and its messages across restarts.
type Server struct {
	// Cluster makes and deletes topics. Restart replaces it.
	*kfake.Cluster
	Address string
	options []kfake.Opt
}

// Start starts a broker that keeps its messages in dir. The caller ends it with Kill.
func Start(dir string, options ...kfake.Opt) (*Server, error) {
	port, err := freeport.Reserve()
	if err != nil {
		return nil, err
	}
	s := &Server{Address: fmt.Sprint("127.0.0.1:", port), options: append([]kfake.Opt{kfake.Ports(port), kfake.DataDir(dir)}, options...)}
	return s, s.Restart()
}

// Kill stops the broker and drops its connections. It may be called twice.
func (s *Server) Kill() { s.Close() }

// Restart starts the broker after Kill.
func (s *Server) Restart() error {
	cluster, err := kfake.NewCluster(s.options...)
	if err == nil {
		s.Cluster = cluster
	}
	return err
}

// Client returns a client of the broker, which the caller closes.
func (s *Server) Client(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(options, kgo.SeedBrokers(s.Address))...)
}

// Publish spreads messages over a topic's partitions, and returns once the broker has them all.
func (s *Server) Publish(ctx context.Context, topic string, payloads ...[]byte) error {
	client, err := s.Client(kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	if err != nil {
		return err
	}
	defer client.Close()
	records := make([]*kgo.Record, len(payloads))
	for i, payload := range payloads {
		records[i] = &kgo.Record{Topic: topic, Value: payload}
	}
	return client.ProduceSync(ctx, records...).FirstErr()
}

// Count returns how many messages have been written to a topic.
func (s *Server) Count(topic string) (count int) {
	for _, partition := range s.PartitionInfos(topic) {
		count += int(partition.HighWatermark)
	}
	return count
}

// Records returns what a topic holds now, each partition's records in their order. The topic must have had no transaction
// and no deletion.
func (s *Server) Records(ctx context.Context, topic string) (records []*kgo.Record, err error) {
	client, err := s.Client(kgo.ConsumeTopics(topic))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	for count := s.Count(topic); len(records) < count; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, err
		}
		records = append(records, fetches.Records()...)
	}
	return records, nil
}
