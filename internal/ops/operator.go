// Package ops holds what operators can ask of a pipeline and do to it. It needs only Kafka.
// The command line, the API and the console call it, and only parse and print.
package ops

import (
	"context"
	"time"

	"github.com/eoio/eoio/internal/config"
	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/topics"
)

// Operator acts on one pipeline in one person's name. It holds no state, and is safe for concurrent use.
type Operator struct {
	Cluster *kafka.Cluster
	Config  *config.Config
	// Actor is who the audit topic names.
	Actor string
	// Patience is how long a command stays valid while no owner reads it. Zero means DefaultPatience.
	Patience time.Duration
	// ConfigFile, when set, is named in the commands that are suggested.
	ConfigFile string
	// Warn, when set, is told of records in eoio's topics that eoio did not write. They are passed over.
	Warn func(error)
}

// Names returns the names of the pipeline's topics.
func (o *Operator) Names() topics.Names { return topics.Names(o.Config.Name) }

// Layout returns the pipeline's current layout, or topics.ErrNoLayout.
func (o *Operator) Layout(ctx context.Context) (topics.Layout, error) {
	return topics.ReadLayout(ctx, o.Cluster, o.Names())
}

func (o *Operator) warn(err error) {
	if o.Warn != nil {
		o.Warn(err)
	}
}
