package shard

import (
	"time"

	"github.com/eoio/eoio/internal/core/erasure"
	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/gate"
	"github.com/eoio/eoio/internal/core/journal"
	"github.com/eoio/eoio/internal/core/maintenance"
)

// ClaimLifetime is how long after its commit began a claim allows a call to start. Successors rely on it.
const ClaimLifetime = 5 * time.Second

// MaxWindowBytes bounds a window that has grown beyond Config.WindowBytes.
const MaxWindowBytes = 8 << 20

const (
	// commitDelay lets results that nobody waits for share a commit.
	commitDelay = 200 * time.Millisecond
	// backlogDelay replaces it behind a backlog.
	backlogDelay = time.Second
	// Where calls take less than quickCall, commits limit the rate.
	quickCall = 20 * time.Millisecond
	// runsPerWindow is in how many portions a full window is then renewed.
	runsPerWindow = 12
	// A commit stays well inside the transaction timeout, and the progress entry inside one record.
	maxCommitBytes   = 4 << 20
	maxCommitEntries = 4096
	maxClaimBytes    = 256 << 10
	minAhead         = 4
	maxAhead         = 1024
	// maxQueueHeads bounds the queue heads that a lane keeps in memory.
	maxQueueHeads   = 10_000
	maxHeldVersions = 1000
	maxClosed       = 64
	maxHistory      = 8
)

// RejectPolicy is the value of on_reject.
type RejectPolicy string

// The policies.
const (
	RejectContinue  RejectPolicy = "continue"
	RejectHoldOrder RejectPolicy = "hold_order"
	RejectHold      RejectPolicy = "hold"
)

// Config is a machine's settings. Only [Machine.Retune] changes some of them.
type Config struct {
	Shard    int32
	Ordering Ordering
	Scope    event.Scope
	OnReject RejectPolicy
	// StartPaused pauses a shard that has never run.
	StartPaused bool
	// ByArrival says that Parse gives no version, and the machine numbers each order's events.
	ByArrival bool
	// Parse and Home must be pure. Parse returns event.ErrIgnored for a record that is none of our business.
	Parse func(record *event.Record) (event.Event, error)
	Home  func(e event.Event, partitions int32) int32
	// Effect must be pure too. It is not called for an event that is confirmed at its first call, and may be nil.
	Effect func(request event.Request) event.Effect

	// Erasures returns the latest register, which may gain notes between two calls. It may be nil.
	Erasures func() *erasure.Register

	// EffectWithin is the target's timeout plus settle: how long after it starts a call may take effect.
	EffectWithin time.Duration
	// JobWithin is how much longer a call may take as a job, and PollEvery how often that is asked about. Both are zero without jobs.
	JobWithin, PollEvery time.Duration
	IdempotentFor        time.Duration
	StoresErrors         bool
	HasLookup            bool
	// BatchEvents is the most events in one call, or zero without batches. It must agree with the gate.
	BatchEvents int

	Attempts   int
	Backoff    time.Duration
	MaxBackoff time.Duration
	Deadline   time.Duration

	// Timeout is the part of EffectWithin for which a call's answer is awaited.
	Timeout time.Duration
	Former  Former
	// Mapping names the settings that make a call's body. Mappings lists all with which the instance can still call,
	// beginning with its first. Both are empty unless the target is idempotent.
	Mapping     string
	Mappings    []string
	Maintenance maintenance.Calendar

	// WindowEvents and WindowBytes bound what each lane holds in memory.
	WindowEvents int
	WindowBytes  int
	// MaxRecordBytes is the largest record that an open event can keep.
	MaxRecordBytes int
}

// SourceKind says what a source carries.
type SourceKind uint8

// The kinds of source.
const (
	LaneSource SourceKind = iota
	ForwardSource
	CommandSource
)

// Feed describes a source to a new machine.
type Feed struct {
	Source Source
	Kind   SourceKind
	// Lane is the topic of the lane whose events the source carries.
	Lane string
	// TopicID and Offset make the position if the ledger has none.
	TopicID [16]byte
	Offset  int64
}

// Start is what a machine begins from, besides the ledger.
type Start struct {
	// Fenced is a time at which the previous owner could no longer commit.
	Fenced time.Time
	// QuietSince, unless it is zero, is an earlier time at which its last commit had already landed.
	QuietSince time.Time
	// Seed must be random: claim ids derive from it.
	Seed uint64
	// Partitions is the layout's count, for a shard whose ledger is empty.
	Partitions int32
	Feeds      []Feed
	Memory     Memory
	Journal    journal.Account
	// Checking is nil unless the ledger has been rebuilt.
	Checking *Checking
}

// Memory is what one machine knows and the ledger may not, for the next machine of the same process and shard.
type Memory struct {
	owner      uint64
	usableFrom time.Time
	// The ledger, with so many partitions, has had no other writer than this process after aloneSince.
	aloneSince time.Time
	partitions int32
	results    map[uint64]result
	safeAt     map[uint64]time.Time
}

// Gate is the part of [gate.Gate] that a machine uses.
type Gate interface {
	Join(shard, partitions int32, usableFrom time.Time)
	Lease(shard int32, until time.Time)
	Lending(now time.Time, shard int32) bool
	Withdraw(shard int32)
	Idle(now time.Time, shard int32) (running, lingering int)
	Leave(shard int32)
	Acquire(now time.Time, request gate.Request) (gate.Permit, bool)
	Accept(now time.Time, id uint64, seats int)
	Cancel(shard int32, lane string)
	Revoked(id uint64) bool
	Return(now time.Time, id uint64)
	Finish(now time.Time, id uint64, result gate.Result) gate.Judgement
	Stall(now time.Time, last gate.Result)
	Flowing() bool
	BlockedUntil(now time.Time) time.Time
}
