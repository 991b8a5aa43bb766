// Package kafka connects to a cluster with the settings that every eoio client needs, and reads topics from it.
package kafka

import (
	"context"
	"log/slog"
	"time"

	"github.com/jpillora/backoff"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/plugin/kslog"

	"github.com/eoio/eoio/internal/config"
)

const (
	dialTimeout         = 5 * time.Second
	fetchBytes          = 4 << 20
	fetchPartitionBytes = 1 << 20
)

// Options returns what all clients share. Options given after these override them.
// Producers must set each record's partition. Group options, such as the session timeout, are left to the caller.
func Options(settings config.Kafka, log *slog.Logger) ([]kgo.Opt, error) {
	options := []kgo.Opt{
		kgo.SeedBrokers(settings.Brokers...),
		kgo.ClientID("eoio"),
		kgo.DialTimeout(dialTimeout),
		// A proxy hangs up for a broker that is down, which the client would take for wrong settings. Connect checks those.
		kgo.AlwaysRetryEOF(),

		// With the defaults, one retriable error stalls a commit for five seconds.
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.RetryBackoffFn(waitAfter),
		// Real brokers answer back-to-back transactions with CONCURRENT_TRANSACTIONS.
		kgo.ConcurrentTransactionsBackoff(2 * time.Millisecond),
		// Partitions added from outside must be noticed within seconds.
		kgo.MetadataMaxAge(10 * time.Second),

		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0),

		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		// The default restarts at the log's start, which would hide that records vanished unread.
		kgo.ConsumeResetOffset(kgo.NoResetOffset().AtStart()),
		// A resumed partition is not fetched until the fetch under way returns.
		kgo.FetchMaxWait(250 * time.Millisecond),
		kgo.FetchMaxBytes(fetchBytes),
		kgo.FetchMaxPartitionBytes(fetchPartitionBytes),
	}
	if log != nil && log.Enabled(context.Background(), slog.LevelDebug) {
		options = append(options, kgo.WithLogger(clientLog{kslog.New(log)}))
	}
	if settings.TLS != nil {
		tlsConfig, err := loadTLS(settings.TLS)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(tlsConfig))
	}
	if settings.SASL != nil {
		mechanism, err := loginMechanism(settings.SASL)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mechanism))
	}
	return options, nil
}

// retryWaits has jitter so that shards do not retry in step.
var retryWaits = backoff.Backoff{Min: 10 * time.Millisecond, Max: 1280 * time.Millisecond, Jitter: true}

func waitAfter(failures int) time.Duration { return retryWaits.ForAttempt(float64(failures - 1)) }

// clientLog shows the client's own log only when debugging. Its warnings repeat on every retry, and whatever
// outlasts the retries comes back as an error. Its debug level describes each request and is left out.
type clientLog struct{ logger kgo.Logger }

func (clientLog) Level() kgo.LogLevel { return kgo.LogLevelInfo }

func (l clientLog) Log(_ kgo.LogLevel, message string, keyvals ...any) {
	l.logger.Log(kgo.LogLevelDebug, "kafka: "+message, keyvals...)
}
