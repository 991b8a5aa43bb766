package service

import (
	"context"
	"time"

	"github.com/eoio/eoio/internal/webhook"
)

// processStarted is before any outcome of this process, however late the part gets to run.
var processStarted = time.Now()

func init() { parts = append(parts, sendWebhooks) }

func sendWebhooks(ctx context.Context, env environment) error {
	return webhook.Run(ctx, env.settings, webhook.Options{Log: env.log, Metrics: env.metrics, Started: processStarted})
}
