package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/testing/formats"
	"github.com/eoio/eoio/internal/testing/rig"
)

// bench is what all cases share: the broker, the binaries and a working directory.
type bench struct {
	flags
	root, work string
	binary     string
	broker     string
	brokerPID  int
	ownBroker  bool
	client     *kgo.Client
	admin      *kadm.Client
	registry   *formats.Registry
	names      int
}

func (b *bench) open(ctx context.Context) (err error) {
	if b.root, err = rig.ModuleDir(ctx); err != nil {
		return err
	}
	if b.work, err = os.MkdirTemp(b.Dir, "eoio-bench"); err != nil {
		return err
	}
	if b.binary, err = rig.Build(ctx, b.work); err != nil {
		return err
	}
	b.broker, b.registry = "127.0.0.1:"+strconv.Itoa(b.Port), formats.NewOrderRegistry()
	if b.Reuse == "" {
		b.Reuse, b.ownBroker = filepath.Join(b.work, "kafka"), true
		if _, err = b.kafka().Start(ctx, "--port", strconv.Itoa(b.Port), "--heap", "1g"); err != nil {
			return err
		}
	}
	if b.brokerPID, err = b.kafka().ProcessID(1); err != nil {
		return err
	}
	if b.client, err = kgo.NewClient(kgo.SeedBrokers(b.broker), kgo.MetadataMinAge(100*time.Millisecond), kgo.UnknownTopicRetries(100)); err != nil {
		return err
	}
	b.admin = kadm.NewClient(b.client)
	return nil
}

func (b *bench) close() error {
	var err error
	if b.client != nil {
		b.client.Close()
	}
	if b.registry != nil {
		b.registry.Close()
	}
	if b.ownBroker {
		_, err = b.kafka().Run(context.Background(), "stop")
	}
	if b.work != "" {
		err = errors.Join(err, os.RemoveAll(b.work))
	}
	return err
}

func (b *bench) kafka() rig.ApacheKafka { return rig.ApacheKafka{Dir: b.Reuse} }

// newName returns a name that no other name begins with.
func (b *bench) newName() string {
	b.names++
	return fmt.Sprintf("bench-%d-%03d", os.Getpid(), b.names)
}

// remove deletes the topics whose names begin with name, and gives the broker time to finish that.
func (b *bench) remove(ctx context.Context, name string) error {
	topics, err := b.admin.ListTopics(ctx)
	if err != nil {
		return err
	}
	names := slices.DeleteFunc(topics.Names(), func(topic string) bool { return !strings.HasPrefix(topic, name) })
	if len(names) == 0 {
		return nil
	}
	if _, err := b.admin.DeleteTopics(ctx, names...); err != nil {
		return err
	}
	return duration.Sleep(ctx, time.Second)
}

func (b *bench) chosen(entrants []entrant) []entrant {
	return slices.DeleteFunc(slices.Clone(entrants), func(e entrant) bool {
		return len(b.Only) > 0 && !slices.Contains(b.Only, e.name) || e.name == otherBuild.name && b.Beside == ""
	})
}
