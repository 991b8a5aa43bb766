package ops

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/eoio/eoio/internal/config"
	"github.com/eoio/eoio/internal/kafka"
	"github.com/eoio/eoio/internal/shard"
)

// ReplayKind says what a replay does with the records that it covers.
type ReplayKind string

// The kinds of replay.
const (
	// ReplayRead reads them again and sends nothing that was dealt with.
	ReplayRead ReplayKind = "read"
	// ReplayMissing sends those that the lookup does not find, and ReplayAll sends them all.
	ReplayMissing ReplayKind = "resend-missing"
	ReplayAll     ReplayKind = "resend-all"
	// ReplayJump passes over them unread.
	ReplayJump ReplayKind = "jump"
	// ReplayCancel ends a resend.
	ReplayCancel ReplayKind = "cancel"
)

// Resends reports whether events that were confirmed can be sent again.
func (k ReplayKind) Resends() bool { return k == ReplayMissing || k == ReplayAll }

// ReplayRequest selects records. For a jump, From or Offsets is where reading goes on.
type ReplayRequest struct {
	Kind ReplayKind
	From config.Start
	// Offsets, if it is not empty, takes the place of From and Partitions. It concerns one lane.
	Offsets kafka.Offsets
	// To is zero for no end.
	To time.Time
	// Partitions and Lane are empty for all.
	Partitions []int32
	Lane       string
}

// ReplayRange is the offsets of one partition from From up to, but not including, To.
type ReplayRange struct {
	shard.Source
	Position int64 `json:"position"`
	From     int64 `json:"from"`
	To       int64 `json:"to"`
	// Stage orders a resend: partitions that a growth added come after those that were there before.
	Stage int `json:"stage"`
}

// ReplayPlan is what a replay would do. Partitions in which it would do nothing are left out.
type ReplayPlan struct {
	Kind    ReplayKind    `json:"kind"`
	Running bool          `json:"running"`
	Ranges  []ReplayRange `json:"ranges"`
	// Offsets adds up the ranges. It includes duplicates and transaction markers, so there can be fewer events.
	Offsets int64 `json:"offsets"`
	Stages  int   `json:"stages"`

	shards int32
	// bounded is set when the user gave an end.
	bounded bool
}

// replayState is where the shards stand.
type replayState struct {
	controlNotes
	progress    []shard.Progress
	commands    string
	commandEnds kafka.Offsets
}

func (o *Operator) readReplayState(ctx context.Context) (replayState, error) {
	notes, err := o.readNotes(ctx)
	if err != nil {
		return replayState{}, err
	}
	state := replayState{controlNotes: notes, commands: o.Names().Commands()}
	if state.commandEnds, err = o.Cluster.WrittenOffsets(ctx, state.commands); err == nil {
		state.progress, err = o.watchLedger(nil).progress(ctx, notes.layout.Partitions)
	}
	return state, err
}

// resending returns the notes of the resends that are running, or waiting for an instance to start.
func (s replayState) resending() map[shard.Source]resendNote {
	active := map[shard.Source]resendNote{}
	for source, note := range s.resends {
		number := source.Partition % s.layout.Partitions
		position, _ := positionIn(s.progress, source)
		commands, _ := positionIn(s.progress, shard.Source{Topic: s.commands, Partition: number})
		queued := !note.Cancelled && commands.Offset <= note.Command && note.Command < s.commandEnds[number]
		if queued || position.Resend.Mode != "" && position.Resend.Run == note.Run {
			active[source] = note
		}
	}
	return active
}

// PlanReplay changes nothing.
func (o *Operator) PlanReplay(ctx context.Context, request ReplayRequest) (*ReplayPlan, error) {
	if request.Kind == ReplayMissing && o.Config.Target.Lookup.URL == "" {
		return nil, impossible("--resend missing asks the target what it has: set target.lookup")
	}
	lanes, err := o.replayLanes(request)
	if err != nil {
		return nil, err
	}
	layout, err := o.Layout(ctx)
	if err != nil {
		return nil, err
	}
	if layout.Previous != 0 {
		return nil, impossible(`partitions are being added: finish with "eoio topics grow --partitions %d", then replay`, layout.Partitions)
	}
	state, err := o.readReplayState(ctx)
	if err != nil {
		return nil, err
	}
	plan := &ReplayPlan{Kind: request.Kind, Ranges: []ReplayRange{}, shards: state.layout.Partitions, bounded: !request.To.IsZero()}
	if plan.Running, err = o.hasInstances(ctx); err != nil {
		return nil, err
	}
	for _, lane := range lanes {
		asked, err := o.askedRanges(ctx, lane, request)
		if err == nil {
			err = plan.add(state, asked, len(request.Offsets) > 0)
		}
		if err != nil {
			return nil, err
		}
	}
	plan.numberStages()
	return plan, nil
}

func (o *Operator) replayLanes(request ReplayRequest) ([]string, error) {
	if request.Lane == "" {
		if len(request.Offsets) > 0 && len(o.Config.Lanes) > 1 {
			return nil, impossible("offsets belong to one lane: name it with --lane")
		}
		return o.Config.LaneTopics(), nil
	}
	lane, err := o.Config.Lane(request.Lane)
	if err != nil {
		return nil, impossible("%v", err)
	}
	return []string{lane.Topic}, nil
}

// askedRanges turns the request's times into offsets, and checks its partitions and offsets.
func (o *Operator) askedRanges(ctx context.Context, lane string, request ReplayRequest) ([]ReplayRange, error) {
	ends, err := o.Cluster.EndOffsets(ctx, lane)
	if err != nil {
		return nil, err
	}
	partitions := slices.Concat(request.Partitions, slices.Collect(maps.Keys(request.Offsets)))
	if len(partitions) == 0 {
		partitions = slices.Collect(maps.Keys(ends))
	}
	slices.Sort(partitions)
	partitions = slices.Compact(partitions)
	for _, partition := range partitions {
		if _, exists := ends[partition]; !exists {
			return nil, impossible("%s has the partitions 0 to %d, and no partition %d", lane, len(ends)-1, partition)
		}
	}
	starts, err := o.Cluster.StartOffsets(ctx, lane, partitions...)
	from, to := starts, ends
	switch {
	case err != nil:
	case len(request.Offsets) > 0:
		from = request.Offsets
	case request.From.Latest:
		from = ends
	case !request.From.At.IsZero():
		from, err = o.Cluster.OffsetsAt(ctx, lane, request.From.At, partitions...)
	}
	if err == nil && !request.To.IsZero() {
		to, err = o.Cluster.OffsetsAt(ctx, lane, request.To, partitions...)
	}
	if err != nil {
		return nil, err
	}
	var ranges []ReplayRange
	for _, p := range partitions {
		if offset, given := request.Offsets[p]; given && (offset < starts[p] || offset > ends[p]) {
			return nil, impossible("offset %d is out of range: %s partition %d has %d to %d", offset, lane, p, starts[p], ends[p])
		}
		ranges = append(ranges, ReplayRange{Source: shard.Source{Topic: lane, Partition: p}, From: from[p], To: to[p]})
	}
	return ranges, nil
}

// add cuts the asked ranges to what the shards' positions leave of them.
func (p *ReplayPlan) add(state replayState, asked []ReplayRange, exact bool) error {
	resending := state.resending()
	for _, r := range asked {
		position, placed := positionIn(state.progress, r.Source)
		note, busy := resending[r.Source]
		r.Position = position.Offset
		switch {
		case p.Kind == ReplayCancel && busy:
			r.From, r.To = r.Position, max(note.Position, position.Resend.FreshFrom, r.Position)
			p.Ranges, p.Offsets = append(p.Ranges, r), p.Offsets+r.To-r.From
			continue
		case p.Kind == ReplayCancel:
			continue
		case busy:
			return impossible(`an earlier replay is still sending %s partition %d: wait for it, or run "eoio replay --cancel --execute"`, r.Topic, r.Partition)
		case p.Kind == ReplayJump && exact && r.From < r.Position:
			return impossible("offset %d is behind the position %d of %s partition %d: leave out --jump to go back", r.From, r.Position, r.Topic, r.Partition)
		case p.Kind == ReplayJump:
			r.From, r.To = r.Position, r.From
		case exact && r.From > reachedBy(position):
			return impossible("offset %d is ahead of the position %d of %s partition %d: add --jump to pass over the records between",
				r.From, r.Position, r.Topic, r.Partition)
		case !placed:
			continue
		case p.Kind == ReplayRead:
			r.To = min(r.To, r.Position)
		default:
			r.To = min(r.To, reachedBy(position))
			r.Stage, _ = slices.BinarySearch(state.counts, r.Partition+1)
		}
		if r.From < r.To {
			p.Ranges, p.Offsets = append(p.Ranges, r), p.Offsets+r.To-r.From
		}
	}
	return nil
}

// reachedBy returns the offset after the last record that was dealt with.
func reachedBy(position shard.Position) int64 {
	if len(position.Done) > 0 {
		return position.Done[len(position.Done)-1].To
	}
	return position.Offset
}

// numberStages counts from 1, without those that have no range.
func (p *ReplayPlan) numberStages() {
	slices.SortStableFunc(p.Ranges, func(a, b ReplayRange) int { return cmp.Compare(a.Stage, b.Stage) })
	last := -1
	for i := range p.Ranges {
		if p.Ranges[i].Stage != last {
			last, p.Stages = p.Ranges[i].Stage, p.Stages+1
		}
		p.Ranges[i].Stage = p.Stages
	}
}

func (r ReplayRange) String() string { return fmt.Sprintf("%s partition %d", r.Topic, r.Partition) }
