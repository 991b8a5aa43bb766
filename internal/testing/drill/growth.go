package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/eoio/eoio/internal/config/duration"
)

// producersNotice is the growth's wait. The producer refreshes its metadata far more often, but shares the processors.
const producersNotice = 5 * time.Second

// grow adds one to three partitions under load. It kills an instance on the way, and every other time the command too.
func (h *havoc) grow(ctx context.Context, number int) error {
	partitions := h.Config.Partitions + 1 + h.random.IntN(3)
	arguments := []string{"topics", "grow", "--partitions", strconv.Itoa(partitions), "--wait", producersNotice.String()}
	interruptAfter, killAfter := h.between(0, 4*producersNotice), h.between(0, 2*producersNotice)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	interrupted, interrupt := context.WithTimeout(ctx, interruptAfter)
	defer interrupt()
	command, err := h.Begin(interrupted, arguments...)
	if err != nil {
		return err
	}
	var load errgroup.Group
	loading, stopLoad := context.WithCancel(ctx)
	load.Go(func() error { return h.keepBusy(loading, 4*producersNotice) })
	defer func() { stopLoad(); _ = load.Wait() }()

	err = errors.Join(duration.Sleep(ctx, killAfter), h.kill(ctx, number))
	if code := command.Wait(); err == nil && code != 0 {
		err = h.untilAccepted(ctx, arguments...)
	}
	if err != nil {
		return fmt.Errorf("growing to %d: %w", partitions, err)
	}
	h.Config.Partitions = partitions
	return nil
}
