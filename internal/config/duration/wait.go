package duration

import (
	"context"
	"time"
)

// Wait lets a length of time pass, and reports false as soon as the context ends.
func Wait(ctx context.Context, length time.Duration) bool {
	if length > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(length):
		}
	}
	return ctx.Err() == nil
}

// Sleep is Wait for a caller that passes on why the context has ended.
func Sleep(ctx context.Context, length time.Duration) error {
	Wait(ctx, length)
	return context.Cause(ctx)
}
