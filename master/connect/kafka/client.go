// Package kafka is the source that reads Kafka's topics, and the sink that writes to one.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/natronhq/natron/master/connect"
)

const (
	// requestTimeout bounds a request together with its retries.
	requestTimeout = 30 * time.Second
	// Retries are few, since the master retries too, and shows the error meanwhile. A record's outlast a change of leader.
	requestRetries, recordRetries = 2, 4
	retryBackoff                  = 50 * time.Millisecond
	maxTopicName                  = 249
)

// Cluster holds the options that the source and the sink share.
type Cluster struct {
	Brokers []string    `arg:"brokers,required" doc:"Some brokers of the cluster, as host:port."`
	TLS     connect.TLS `arg:"tls" doc:"True, or a map of certificates."`
	connect.Credentials
	SASL string `arg:"sasl" doc:"How to sign in: scram-sha-512 (the default), scram-sha-256 or plain."`
}

func (c Cluster) check() error {
	switch {
	case len(c.Brokers) == 0 || slices.Contains(c.Brokers, ""):
		return errors.New(`"brokers" wants at least one address, and no empty one`)
	case slices.ContainsFunc(c.Brokers, isNoAddress):
		return errors.New(`"brokers" wants each address as host:port, with no scheme or user, and one to an item`)
	case (c.Username == "") != (c.Password == "") || c.SASL != "" && c.Username == "":
		return errors.New(`signing in takes both "username" and "password"`)
	case c.mechanism() == nil && !connect.IsSDB(c.SASL):
		return fmt.Errorf(`"sasl" is %q, want scram-sha-512, scram-sha-256 or plain`, c.SASL)
	}
	return nil
}

func isNoAddress(broker string) bool {
	return !connect.IsSDB(broker) && (strings.ContainsAny(broker, "/@, ") || kgo.ValidateOpts(kgo.SeedBrokers(broker)) != nil)
}

func checkTopic(name string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	if !connect.IsSDB(name) && (name == "" || len(name) > maxTopicName || strings.Trim(name, allowed) != "") {
		return fmt.Errorf("%q is no topic's name, want up to %d letters, digits, dots, dashes and underscores", name, maxTopicName)
	}
	return nil
}

// mechanism returns nil if the option names none.
func (c Cluster) mechanism() sasl.Mechanism {
	switch strings.ToLower(c.SASL) {
	case "", "scram-sha-512":
		return scram.Auth{User: c.Username, Pass: c.Password}.AsSha512Mechanism()
	case "scram-sha-256":
		return scram.Auth{User: c.Username, Pass: c.Password}.AsSha256Mechanism()
	case "plain":
		return plain.Auth{User: c.Username, Pass: c.Password}.AsMechanism()
	}
	return nil
}

// newClient returns a client, which connects at its first request.
func (c Cluster) newClient(options ...kgo.Opt) (*kgo.Client, error) {
	tlsConfig, err := c.TLS.Config()
	if err != nil {
		return nil, err
	}
	options = append(options, kgo.SeedBrokers(c.Brokers...), kgo.ClientID("natron"), kgo.DisableClientMetrics(),
		kgo.RequestRetries(requestRetries), kgo.MetadataMinAge(5*retryBackoff),
		kgo.RetryBackoffFn(func(failures int) time.Duration { return retryBackoff << min(failures, recordRetries) }))
	if tlsConfig != nil {
		options = append(options, kgo.DialTLSConfig(tlsConfig))
	}
	if c.Username != "" {
		options = append(options, kgo.SASL(c.mechanism()))
	}
	return kgo.NewClient(options...)
}

// describeTopics asks a broker about topics, and makes none. A topic's own error is left to topicError.
func (c Cluster) describeTopics(ctx context.Context, client *kgo.Client, topics ...string) (*kmsg.MetadataResponse, error) {
	request := kmsg.NewPtrMetadataRequest()
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := request.RequestWith(ctx, client)
	switch {
	case errors.Is(err, io.EOF) && c.Username != "":
		return nil, fmt.Errorf(`the broker closed the connection, as it may for a wrong "username", "password", "sasl" or "tls": %w`, err)
	case err != nil:
		return nil, err
	case len(response.Topics) != len(topics) || slices.ContainsFunc(response.Topics, func(t kmsg.MetadataResponseTopic) bool { return t.Topic == nil }):
		return nil, errors.New("the broker has not described the topics that it was asked about")
	}
	return response, nil
}

func topicError(topic kmsg.MetadataResponseTopic) error {
	switch topic.ErrorCode {
	case 0:
		return nil
	case kerr.UnknownTopicOrPartition.Code:
		return fmt.Errorf("the topic %s does not exist", *topic.Topic)
	}
	return fmt.Errorf("topic %s: %w", *topic.Topic, kerr.ErrorForCode(topic.ErrorCode))
}
