package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/eoio/eoio/dlt"
	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/testing/rig"
)

var (
	restartRow = row{
		"restart", "kill -9 and restart on the same disk, until three quarters of the shards call again", "3 s", measureRestart,
	}
	questionsRow = row{"questions", "The same with no lookup: questions for a person", "At most the calls in flight", measureQuestions}
)

// crashWhenBusy kills an instance once every shard has been calling for a while, and starts it again at once.
func (p *pipeline) crashWhenBusy(ctx context.Context, instance *rig.Instance) (killed time.Time, err error) {
	if _, err := p.callingAgain(ctx, time.Now().Add(2*time.Second), busyPartitions); err != nil {
		return killed, err
	}
	killed = time.Now()
	instance.Kill()
	return killed, instance.Restart()
}

func measureRestart(ctx context.Context, s *site) (_ figure, err error) {
	const crashes, goal = 3, 3 * time.Second
	p, err := s.busyPipeline(ctx, "restart", nil)
	if err != nil {
		return figure{}, err
	}
	defer p.closeWithERP(&err)
	instance, err := p.startReady(ctx)
	if err != nil {
		return figure{}, err
	}
	var times []time.Duration
	err = p.underLoad(ctx, p.backlogged, func(ctx context.Context) error {
		for range crashes {
			killed, err := p.crashWhenBusy(ctx, instance)
			if err != nil {
				return err
			}
			took, err := p.callingAgain(ctx, killed, busyPartitions*3/4)
			if err != nil {
				return err
			}
			times = append(times, took)
		}
		return nil
	})
	if err != nil {
		return figure{}, err
	}
	worst := slices.Max(times)
	return figure{fmt.Sprintf("%.1f to %.1f s in %d crashes", slices.Min(times).Seconds(), worst.Seconds(), crashes), worst <= goal}, nil
}

func measureQuestions(ctx context.Context, s *site) (_ figure, err error) {
	p, err := s.busyPipeline(ctx, "questions", func(settings *rig.Config) { settings.Target.Lookup = rig.Lookup{} })
	if err != nil {
		return figure{}, err
	}
	defer p.closeWithERP(&err)
	instance, err := p.startReady(ctx)
	if err != nil {
		return figure{}, err
	}
	asked, inFlight := map[string]bool{}, 0
	err = p.underLoad(ctx, p.backlogged, func(ctx context.Context) error {
		killed, err := p.crashWhenBusy(ctx, instance)
		if err != nil {
			return err
		}
		err = p.answerUntilAllCall(ctx, killed, asked)
		for document := range p.erp.Books().All() {
			// A call is also in flight while its answer travels.
			const travel = 20 * time.Millisecond
			if after := document.At.Sub(killed); after > -travel && after < busyLatency*3/2 {
				inFlight = min(inFlight+1, p.Config.Target.MaxInFlight)
			}
		}
		return err
	})
	return figure{fmt.Sprintf("%d, with %d calls in flight", len(asked), inFlight), len(asked) <= inFlight}, err
}

// answerUntilAllCall is the person, who looks each unknown event up in the books. It adds the events' keys to asked.
func (p *pipeline) answerUntilAllCall(ctx context.Context, killed time.Time, asked map[string]bool) error {
	answering, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		_, err := p.callingAgain(answering, killed, busyPartitions)
		stop(err)
	}()
	for duration.Sleep(answering, time.Second) == nil {
		listed, err := p.Command(ctx, "unknown", "list", "--json")
		var letters []dlt.Summary
		if err = errors.Join(err, json.Unmarshal([]byte(listed.Stdout), &letters)); err != nil {
			return fmt.Errorf("listing the unknown events: %w\n%s", err, listed)
		}
		for _, letter := range letters {
			asked[letter.Key] = true
			answer := []string{"unknown", "resolve", letter.Key, "--not-applied"}
			if booked := p.erp.Books().Order(letter.OrderID); len(booked) > 0 {
				answer = append(answer[:3], "--applied", "--document", booked[0].Number)
			}
			// An answer that comes too early is refused, and given again in a later round.
			if _, err := p.Command(ctx, answer...); err != nil {
				return err
			}
		}
	}
	if err := context.Cause(answering); !errors.Is(err, context.Canceled) {
		return err
	}
	return ctx.Err()
}
