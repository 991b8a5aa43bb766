package service

import (
	"context"

	"github.com/eoio/eoio/reconcile"
)

func init() { parts = append(parts, reconcileOnSchedule) }

func reconcileOnSchedule(ctx context.Context, env environment) error {
	return reconcile.Schedule(ctx, env.settings, env.log, env.metrics)
}
