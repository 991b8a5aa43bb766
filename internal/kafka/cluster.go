package kafka

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/eoio/eoio/internal/config"
)

const (
	connectTimeout     = 8 * time.Second
	embeddedFetchBytes = 1 << 30
)

// Cluster is a checked connection. It is safe for concurrent use.
type Cluster struct {
	// Client is for requests and small writes outside transactions. It consumes nothing.
	Client *kgo.Client
	Admin  *kadm.Client
	// ID is the cluster's own id.
	ID string

	options []kgo.Opt
}

// Connect reaches the cluster and logs in, or says within seconds why it cannot. The logger may be nil.
func Connect(ctx context.Context, settings config.Kafka, log *slog.Logger) (*Cluster, error) {
	options, err := Options(settings, log)
	if err != nil {
		return nil, err
	}
	cluster := &Cluster{options: options}
	if cluster.Client, err = cluster.NewClient(); err != nil {
		return nil, err
	}
	cluster.Admin = kadm.NewClient(cluster.Client)
	if err := cluster.probe(ctx); err != nil {
		cluster.Close()
		return nil, fmt.Errorf("connecting to Kafka at %s: %w", strings.Join(settings.Brokers, ", "), err)
	}
	if cluster.ID == "kfake" || strings.HasPrefix(cluster.ID, "embedded-") {
		// When a fetch reaches this limit, the embedded broker passes off aborted records as committed.
		cluster.options = append(cluster.options, kgo.FetchMaxBytes(embeddedFetchBytes), kgo.BrokerMaxReadBytes(embeddedFetchBytes))
	}
	return cluster, nil
}

// NewClient returns another client with the common options and then these. The caller closes it.
func (c *Cluster) NewClient(options ...kgo.Opt) (*kgo.Client, error) {
	client, err := kgo.NewClient(slices.Concat(c.options, options)...)
	if err != nil {
		return nil, fmt.Errorf("setting up a Kafka client: %w", err)
	}
	return client, nil
}

// Close closes the connection, but not the clients made by NewClient.
func (c *Cluster) Close() { c.Client.Close() }

// probe asks the configured brokers, and then the ones they advertise, which in a container are often other addresses.
func (c *Cluster) probe(ctx context.Context) error {
	metadata, err := firstAnswer(ctx, c.Client.SeedBrokers())
	if err != nil {
		return err
	}
	if metadata.ClusterID != nil {
		c.ID = *metadata.ClusterID
	}
	// Brokers become known to the client only through a request of its own.
	if _, err := c.Describe(ctx); err != nil {
		return err
	}
	if _, err := firstAnswer(ctx, c.Client.DiscoveredBrokers()); err != nil {
		return fmt.Errorf("it answered, but no address in its advertised.listeners works from here: %w", err)
	}
	return nil
}

// firstAnswer asks all at once, so that one dead broker in the list costs no time.
func firstAnswer(ctx context.Context, brokers []*kgo.Broker) (*kmsg.MetadataResponse, error) {
	type answer struct {
		metadata *kmsg.MetadataResponse
		err      error
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	answers := make(chan answer, len(brokers))
	for _, broker := range brokers {
		go func() {
			metadata, err := metadataRequest(nil).RequestWith(ctx, broker)
			answers <- answer{metadata, err}
		}()
	}
	var failure error
	for range brokers {
		select {
		case got := <-answers:
			if got.err == nil {
				return got.metadata, nil
			}
			// A refusal says more than a broker that is down.
			if failure == nil || isUnreachable(failure) {
				failure = got.err
			}
		case <-ctx.Done():
			if failure == nil {
				failure = ctx.Err()
			}
			return nil, Explain(failure)
		}
	}
	if failure == nil {
		failure = kerr.BrokerNotAvailable
	}
	return nil, Explain(failure)
}
