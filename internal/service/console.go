package service

import (
	"context"

	"github.com/eoio/eoio/internal/access"
	"github.com/eoio/eoio/internal/console"
)

func init() {
	mounts = append(mounts, mountConsole)
	parts = append(parts, sampleTrend)
}

func mountConsole(_ context.Context, env environment, router *access.Router) error {
	console.Mount(router, env.settings)
	return env.operators.Mount(router)
}

func sampleTrend(ctx context.Context, env environment) error {
	env.operators.Run(ctx)
	return nil
}
