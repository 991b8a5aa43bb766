// Package shadow removes what a shadow run has stored.
package shadow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/internal/ops"
	"github.com/eoio/eoio/statestore"
)

// Traces is all that a shadow run has left in Kafka and on this machine.
type Traces struct {
	Topics []string `json:"topics"`
	Groups []string `json:"groups"`
	// Directory is empty if this machine has none.
	Directory string `json:"directory,omitempty"`
	Removed   bool   `json:"removed"`
}

// Find changes nothing. It goes by the name alone, so it also finds the topics of lanes that are no longer configured.
func Find(ctx context.Context, o *ops.Operator) (Traces, error) {
	settings := o.Config
	if !settings.IsShadow() {
		return Traces{}, ops.Impossible("%s is a real pipeline", settings.Name)
	}
	own := func(names []string) []string {
		slices.Sort(names)
		return append([]string{}, slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name+".", settings.Name+".") })...)
	}
	var traces Traces
	err := kafka.Retry(ctx, func(ctx context.Context) error {
		topics, err := o.Cluster.TopicNames(ctx)
		groups, failure := o.Cluster.Admin.ListGroups(ctx)
		traces.Topics, traces.Groups = own(topics), own(groups.Groups())
		return cmp.Or(err, failure)
	})
	if err != nil {
		return traces, fmt.Errorf("listing the topics and groups: %w", kafka.Explain(err))
	}
	if _, err := os.Stat(settings.StateDir); err == nil {
		traces.Directory = settings.StateDir
	}
	return traces, nil
}

// Remove deletes what Find finds. It refuses while an instance runs, which would make it all again. It can be repeated.
func Remove(ctx context.Context, o *ops.Operator, say func(string)) (Traces, error) {
	traces, err := Find(ctx, o)
	if err != nil {
		return traces, err
	}
	if err := o.AwaitStopped(ctx, true, say); err != nil {
		return traces, err
	}
	if err := checkUnused(traces.Directory); err != nil {
		return traces, err
	}
	// The group goes first, because a new shadow run would begin at its offsets.
	for _, group := range traces.Groups {
		if err := remove(ctx, "group", group, func(ctx context.Context) error {
			deleted, err := o.Cluster.Admin.DeleteGroup(ctx, group)
			return cmp.Or(err, deleted.Err)
		}); err != nil {
			return traces, err
		}
	}
	for _, topic := range traces.Topics {
		if err := remove(ctx, "topic", topic, func(ctx context.Context) error {
			deleted, err := o.Cluster.Admin.DeleteTopic(ctx, topic)
			return cmp.Or(err, deleted.Err)
		}); err != nil {
			return traces, err
		}
	}
	if err := os.RemoveAll(traces.Directory); err != nil {
		return traces, fmt.Errorf("deleting the shadow run's state: %w", err)
	}
	traces.Removed = true
	return traces, awaitGone(ctx, o)
}

// awaitGone keeps the next command from meeting the topics: Kafka confirms a deletion before its brokers have heard of it.
func awaitGone(ctx context.Context, o *ops.Operator) error {
	const patience, askEvery = 30 * time.Second, 100 * time.Millisecond
	for began := time.Now(); ; duration.Wait(ctx, askEvery) {
		left, err := Find(ctx, o)
		switch {
		case err != nil || len(left.Topics) == 0:
			return err
		case time.Since(began) > patience:
			return fmt.Errorf("%s after its deletion, Kafka still lists the topic %s: see that no shadow run is running, and run the command again", patience, left.Topics[0])
		}
	}
}

func remove(ctx context.Context, kind, name string, attempt func(context.Context) error) error {
	err := kafka.Retry(ctx, func(ctx context.Context) error {
		err := attempt(ctx)
		if errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.GroupIDNotFound) {
			return nil
		}
		return err
	})
	switch {
	case errors.Is(err, kerr.TopicAuthorizationFailed), errors.Is(err, kerr.GroupAuthorizationFailed):
		return fmt.Errorf("this login has no permission to delete the %s %s: run the command again with one that has", kind, name)
	case err != nil:
		return fmt.Errorf("deleting the %s %s: %w. It is safe to run the command again", kind, name, kafka.Explain(err))
	}
	return nil
}

// checkUnused notices a shadow run of another cluster, such as that of "eoio dev".
func checkUnused(directory string) error {
	if directory == "" {
		return nil
	}
	store, err := statestore.Open(directory, nil)
	if err != nil {
		return ops.Impossible("%v", err)
	}
	return store.Close()
}
