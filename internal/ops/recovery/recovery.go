// Package recovery takes a pipeline on after its ledger was lost or fell behind. It gathers what is left for
// package rebuild, and writes the ledger that comes of it.
package recovery

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/eoio/eoio/internal/control/custody"
	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/rebuild"
	"github.com/eoio/eoio/internal/core/shard"
	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/internal/ops"
	"github.com/eoio/eoio/topics"
)

// Request says what to recover from.
type Request struct {
	// From is a time before the loss.
	From time.Time
	// StateDirs hold the instances' local copies.
	StateDirs []string
	// Execute writes the ledger. Without it nothing is changed.
	Execute bool
	Reason  string
}

// Report says what a recovery has done, or would do.
type Report struct {
	// Loss is why the pipeline cannot run, or empty if its topics show no loss.
	Loss       string    `json:"loss,omitempty"`
	VerifyFrom time.Time `json:"verifyFrom"`
	Shards     []Shard   `json:"shards"`
	Lanes      []Lane    `json:"lanes"`
	// Letters and Outcomes count what those topics still had.
	Letters  int `json:"letters"`
	Outcomes int `json:"outcomes"`
	// CheckingUntil is when the checking of newly written events ends, or zero if they are not checked.
	CheckingUntil time.Time `json:"checkingUntil,omitzero"`
	// WaitSeconds is how long the first owners wait for the old instances' calls.
	WaitSeconds int `json:"waitSeconds"`
	// PausedSince is when a pause began that a copy of the ledger still shows, and that the new ledger keeps.
	PausedSince time.Time `json:"pausedSince,omitzero"`
	Executed    bool      `json:"executed"`
}

// Shard describes one shard's new ledger.
type Shard struct {
	Shard int32 `json:"shard"`
	// CopyFrom is the ledger topic or a state directory, or empty if no copy is left. CopyOf is when that was last up to date.
	CopyFrom string    `json:"copyFrom,omitempty"`
	CopyOf   time.Time `json:"copyOf,omitzero"`
	Orders   int       `json:"orders"`
	Parked   int       `json:"parked"`
	Rejected int       `json:"rejected"`
	Unknown  int       `json:"unknown"`
}

// Lane describes where reading goes on in one partition of a lane, or of its forwarded records.
type Lane struct {
	shard.Source
	Offset int64 `json:"offset"`
	// Checked records are read again. Early ones of them are from before VerifyFrom, and have no outcome.
	Checked int `json:"checked"`
	Early   int `json:"early"`
	// Excused records are from before VerifyFrom, and are taken as dealt with although they left no trace.
	Excused int `json:"excused"`
}

type recovery struct {
	*ops.Operator
	request Request
	say     func(string)
	report  Report

	topics map[string]kafka.Topic
	// layout is zero if the control topic has none.
	layout topics.Layout
	notes  custody.Notes
	shards int32
	locals *localCopies
	survey *rebuild.Survey
}

// Run rebuilds the ledger. It can be run again at any point, and no instance starts between its first write and its last.
func Run(ctx context.Context, o *ops.Operator, request Request, say func(string)) (*Report, error) {
	if request.From.After(time.Now()) {
		return nil, ops.Impossible("--verify-from is in the future: give a time before the loss")
	}
	r := &recovery{Operator: o, request: request, say: say, report: Report{VerifyFrom: request.From.UTC(), Shards: []Shard{}, Lanes: []Lane{}}}
	var loss custody.Loss
	if err := topics.CheckState(ctx, o.Cluster, o.Names()); err != nil && !errors.As(err, &loss) {
		return nil, err
	}
	r.report.Loss = loss.Reason
	if err := r.refuseOrWarn(o.AwaitStopped(ctx, request.Execute, say)); err != nil {
		return nil, err
	}
	var err error
	if r.locals, err = r.openLocalCopies(); err != nil {
		return nil, err
	}
	defer r.locals.close()
	if err := r.look(ctx); err != nil {
		return nil, err
	}
	if err := r.checkScope(ctx); err != nil {
		return nil, err
	}
	if !request.Execute {
		return &r.report, r.rebuild(ctx, nil)
	}
	return &r.report, r.execute(ctx)
}

// refuseOrWarn lets a dry run go on past what would stop the real one.
func (r *recovery) refuseOrWarn(err error) error {
	if r.request.Execute || !errors.Is(err, ops.ErrImpossible) {
		return err
	}
	r.say("warning: with --execute, " + err.Error())
	return nil
}

func (r *recovery) execute(ctx context.Context) error {
	checked, err := topics.CreateForRecovery(ctx, r.Cluster, r.Config, r.shards)
	if err != nil {
		return err
	}
	writer, err := r.newWriter(ctx, checked)
	if err != nil {
		return err
	}
	defer writer.client.Close()
	if r.topics, err = r.Cluster.Describe(ctx, r.topicNames()...); err != nil {
		return err
	}
	if err := r.rebuild(ctx, writer); err != nil {
		return fmt.Errorf(`%w: the recovery is unfinished, and no instance starts until it has been run again`, err)
	}
	detail := "verifying from " + r.request.From.UTC().Format(time.RFC3339)
	entry := shard.AuditEntry{Action: shard.ActionRecover, Reason: r.request.Reason, Shard: -1, Before: "lost", After: "rebuilt", Detail: detail}
	if err := r.AuditWithoutShard(ctx, entry); err != nil {
		return err
	}
	own := custody.Ledger{Cluster: r.Cluster.ID, Topic: custody.Identify(r.topics, r.Names().Ledger()), Rebuild: rand.Text(), Checking: r.survey.Checking()}
	err = keeper(r.Operator).Rebuilt(ctx, own)
	r.report.Executed = err == nil
	return err
}

func keeper(o *ops.Operator) custody.Keeper {
	return custody.Keeper{Cluster: o.Cluster, Control: o.Names().Control()}
}

// rebuild fills the report in. Unless writer is nil, it also writes the ledger.
func (r *recovery) rebuild(ctx context.Context, writer *writer) error {
	facts, err := newSpool(r.shards)
	if err != nil {
		return err
	}
	defer facts.close()
	if err := r.gather(ctx, facts); err != nil {
		return err
	}
	for number := range r.shards {
		changes := r.survey.Entries(number, facts.read(number))
		if facts.err != nil {
			return facts.err
		}
		count := map[event.State]int{}
		for _, open := range changes.Opens {
			count[open.State]++
		}
		shown := &r.report.Shards[number]
		shown.Orders, shown.Parked, shown.Rejected, shown.Unknown = len(changes.Orders), count[event.Parked], count[event.Rejected], count[event.Unknown]
		if writer != nil {
			if err := writer.put(ctx, number, changes); err != nil {
				return err
			}
		}
	}
	for _, placing := range r.survey.Placings() {
		position := placing.Position
		if placing.Checked+placing.Excused > 0 || position.Offset > 0 {
			r.report.Lanes = append(r.report.Lanes, Lane{position.Source, position.Offset, placing.Checked, placing.Early, placing.Excused})
		}
	}
	r.report.CheckingUntil = r.survey.Checking().Until.UTC()
	first := r.survey.Progress(0)
	r.report.WaitSeconds = int((shard.ClaimLifetime + first.EffectWithin + first.Notes.JobWithin).Round(time.Second).Seconds())
	if until := first.Pause.Until; until.IsZero() || until.After(time.Now()) {
		r.report.PausedSince = first.Pause.Since.UTC()
	}
	for number := int32(0); writer != nil && number < r.shards; number++ {
		if err := writer.finish(ctx, number, r.survey.Progress(number)); err != nil {
			return err
		}
	}
	return nil
}

// End ends the checking, and reports whether there was any. Events that are unknown already stay so.
func End(ctx context.Context, o *ops.Operator, execute bool, reason string) (wasChecking bool, err error) {
	if err := topics.CheckState(ctx, o.Cluster, o.Names()); err != nil {
		return false, err
	}
	if _, err := o.Layout(ctx); err != nil {
		return false, err
	}
	notes, err := keeper(o).Read(ctx)
	own, _ := notes.Ledger()
	if err != nil || own.Checking == nil || !execute {
		return own.Checking != nil, err
	}
	if err := o.AuditWithoutShard(ctx, shard.AuditEntry{Action: shard.ActionEndChecking, Reason: reason, Shard: -1, Before: "checking", After: "ended"}); err != nil {
		return true, err
	}
	own.Checking = nil
	return true, keeper(o).Rebuilt(ctx, own)
}
