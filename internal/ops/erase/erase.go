// Package erase removes a customer from all that eoio keeps. Each step can be repeated, so after a crash it is simply
// run again:
//
//  1. The highest versions of the customer's orders go into the register of erasures, which from then on answers for them.
//  2. The shards delete the orders' entries and outcomes. If an event gets in between, these two steps are repeated.
//  3. The register gets the customer and the time. Readers hide what is older, and instances rewrite their files.
//  4. Reports, heartbeats and the topics that Kafka does not compact are written again or cut.
package erase

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/control/commands"
	"github.com/eoio/eoio/internal/control/erasures"
	"github.com/eoio/eoio/internal/control/roster"
	"github.com/eoio/eoio/internal/core/erasure"
	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/shard"
	"github.com/eoio/eoio/internal/ops"
	"github.com/eoio/eoio/topics"
)

// Request names the customer, exactly as its events do.
type Request struct {
	CustomerID string
	// Execute erases. Without it nothing is changed.
	Execute bool
	Reason  string
}

// Report says what an erasure has removed, or would remove.
type Report struct {
	CustomerID string  `json:"customerId"`
	Orders     []Order `json:"orders"`
	// Places counts what names the customer, topic by topic.
	Places []Place `json:"places"`
	// Open lists the events that have to be closed first.
	Open  []OpenEvent `json:"open"`
	Waits []Wait      `json:"waits"`
	// Purged lists the instances whose state directory is rid of the customer, and Purging those that are at it.
	Purged   []string `json:"purged,omitempty"`
	Purging  []string `json:"purging,omitempty"`
	Warnings []string `json:"warnings"`
	// ErasedBefore says that an earlier run has erased the customer, or got that far.
	ErasedBefore bool `json:"erasedBefore"`
	Executed     bool `json:"executed"`
	// ID names the erasure in the audit trail and in the instances' logs.
	ID string `json:"id,omitempty"`
}

// Order is one of the customer's orders.
type Order struct {
	OrderID        string `json:"orderId"`
	HighestVersion int64  `json:"highestVersion"`
	Document       string `json:"document,omitempty"`
}

// Place is a topic with something of the customer in it.
type Place struct {
	Topic string `json:"topic"`
	What  string `json:"what"`
	Count int    `json:"count"`
}

// OpenEvent is an event that stands in the way, with the commands that close it.
type OpenEvent struct {
	Key    string       `json:"key"`
	State  event.State  `json:"state"`
	Advice []ops.Advice `json:"advice"`
}

// ErrOpen is wrapped by the error for a customer who has open events. They are in the report.
var ErrOpen = errors.New("the customer has events that are open or still waiting")

// errUnsearched keeps an event that was never read from passing, in a recovery, for one that was erased.
var errUnsearched = errors.New("the backlog is too long to search for the customer's events, or its schema registry is down: erase when the backlog is through")

const askAgainAfter = 300 * time.Millisecond

// eraser is one run.
type eraser struct {
	*ops.Operator
	Request
	say    func(string)
	report Report

	layout   topics.Layout
	group    roster.Group
	follower *erasures.Follower
	// register has the customer's notes even where they are not written, or not yet.
	register *erasure.Register
}

// Run returns a report with ErrOpen too. say is told of the steps that can take long.
func Run(ctx context.Context, o *ops.Operator, request Request, say func(string)) (*Report, error) {
	e := &eraser{Operator: o, Request: request, say: say, follower: erasures.Follow(o.Cluster, o.Names().Control())}
	e.report = Report{CustomerID: request.CustomerID, Orders: []Order{}, Places: []Place{}, Open: []OpenEvent{}, Warnings: []string{}}
	if err := e.prepare(ctx); !request.Execute && errors.Is(err, ops.ErrImpossible) {
		e.warn("with --execute, %v", err)
	} else if err != nil {
		return nil, err
	}
	found, err := e.surveySettled(ctx)
	if err != nil {
		return nil, err
	}
	if err := e.describe(ctx, found); err != nil {
		return nil, err
	}
	switch {
	case !request.Execute:
		err = e.reckonWaits(ctx)
	case len(found.open) > 0:
		err = fmt.Errorf("%w: %w. Close them, and erase again", ops.ErrImpossible, ErrOpen)
	case found.unsearched:
		err = ops.Impossible("%v", errUnsearched)
	default:
		if err = e.execute(ctx, found); err != nil {
			err = fmt.Errorf("the erasure is unfinished, and it is safe to run it again: %w", err)
		}
	}
	return &e.report, err
}

func (e *eraser) warn(format string, args ...any) {
	e.report.Warnings = append(e.report.Warnings, fmt.Sprintf(format, args...))
}

// prepare refuses what could not be finished.
func (e *eraser) prepare(ctx context.Context) (err error) {
	if err := topics.CheckState(ctx, e.Cluster, e.Names()); err != nil {
		return err
	}
	if e.layout, err = e.Layout(ctx); err != nil {
		return err
	}
	if e.group, err = roster.Read(ctx, e.Cluster, e.Names()); err != nil {
		return err
	}
	switch released := e.group.FirstRelease(); {
	case e.layout.Previous != 0:
		return ops.Impossible("partitions are being added, and customers are moving: erase when %q has finished", "eoio topics grow")
	case len(e.group.Live)+len(e.group.Joining) == 0:
		return ops.Impossible(`no instance is running: start one with "eoio run"`)
	case len(released) > 0:
		return ops.Impossible("the first release would book an erased event again, and may be running as %s: upgrade every instance first",
			strings.Join(released, ", "))
	case e.Execute:
		return e.checkMayCut(ctx)
	}
	return nil
}

func (e *eraser) execute(ctx context.Context, found *findings) (err error) {
	if e.register, err = e.follower.Begin(ctx); err != nil {
		return err
	}
	e.boundCompaction(ctx)
	const minRounds = 3
	rounds := 0
	for began := time.Now(); !found.empty(); {
		refusal, err := e.remove(ctx, found)
		if err != nil {
			return err
		}
		if found, err = e.surveySettled(ctx); err != nil {
			return err
		}
		if len(found.open) > 0 {
			e.report.Open = found.open
			return fmt.Errorf("%w, which have arrived meanwhile. Close them first", ErrOpen)
		}
		if rounds++; rounds >= minRounds && !found.empty() && time.Since(began) > e.patience() {
			return errors.New(cmp.Or(refusal, "new events of the customer keep arriving: stop their source first"))
		}
	}
	if err := e.checkSurvey(ctx, found); err != nil {
		return err
	}
	e.report.ID = strings.ToLower(rand.Text())
	last := erasure.Note{Customer: e.register.CustomerHash(e.CustomerID), At: found.at, ID: e.report.ID}
	if e.register, err = e.follower.Write(ctx, last); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{e.rewriteReports, e.dropSamples, e.cutTopics, e.dropHeartbeats, e.reckonWaits} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	e.report.Executed = true
	e.awaitPurges(ctx)
	return nil
}

// checkSurvey makes sure that the last survey, which found nothing, has looked everywhere.
func (e *eraser) checkSurvey(ctx context.Context, found *findings) error {
	layout, err := e.Layout(ctx)
	switch {
	case err != nil:
		return err
	case layout.Revision != e.layout.Revision:
		return errors.New("partitions were added meanwhile, so the customer may have moved")
	case found.unsearched:
		return errUnsearched
	}
	return nil
}

func (e *eraser) patience() time.Duration { return cmp.Or(e.Patience, commands.DefaultPatience) }

// remove notes the orders, and has the shards delete them with their outcomes. After a refusal the findings may be outdated.
func (e *eraser) remove(ctx context.Context, found *findings) (refusal string, err error) {
	const notesAreRead = 3 * time.Second
	if e.register, err = e.follower.Write(ctx, found.notes(e.register, e.CustomerID)...); err != nil {
		return "", err
	}
	requests := found.requests(e.layout.Home(e.CustomerID))
	// An owner refuses until it has read the notes.
	for began := time.Now(); ; {
		answers, err := e.SendTo(ctx, e.group, requests, nil)
		if err != nil {
			return "", err
		}
		var left []commands.Request
		var why commands.Answer
		for i, answer := range answers {
			if answer.Result != commands.Done {
				left, why = append(left, requests[i]), answer
			}
		}
		switch requests, refusal = left, fmt.Sprintf("shard %d: %s", why.Shard, why.Message); {
		case len(left) == 0:
			return "", nil
		case why.Result != commands.Refused:
			return "", errors.New(refusal)
		case time.Since(began) > notesAreRead:
			return refusal, nil
		}
		if err := duration.Sleep(ctx, askAgainAfter); err != nil {
			return "", err
		}
	}
}

func eraseRequest(number int32, what shard.Erase) commands.Request {
	return commands.Request{Shard: number, Command: shard.Command{Action: shard.ActionErase, Erase: what}}
}

// awaitPurges gives the running instances some time to rewrite their files.
func (e *eraser) awaitPurges(ctx context.Context) {
	e.say("waiting for the instances to rewrite their files")
	for began := time.Now(); time.Since(began) < e.patience(); {
		group, err := roster.Read(ctx, e.Cluster, e.Names())
		register, failure := e.follower.Since(ctx, time.Now())
		if err = cmp.Or(err, failure); err != nil {
			e.warn("the instances could not be asked about their files: %v", err)
			return
		}
		e.report.Purged, e.report.Purging = nil, group.Silent
		for _, beat := range append(group.Live, group.Joining...) {
			if beat.Purged == register.Latest() {
				e.report.Purged = append(e.report.Purged, beat.Instance)
			} else {
				e.report.Purging = append(e.report.Purging, beat.Instance)
			}
		}
		if len(e.report.Purging) == 0 || duration.Sleep(ctx, askAgainAfter) != nil {
			return
		}
	}
}
