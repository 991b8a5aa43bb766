package ops

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/eoio/eoio/internal/gate"
	"github.com/eoio/eoio/internal/status"
)

// Notice is something about the pipeline that an operator should know.
type Notice struct {
	Kind    NoticeKind `json:"kind"`
	Message string     `json:"message"`
	Advice  []Advice   `json:"advice,omitempty"`
}

// NoticeKind is what a notice is about.
type NoticeKind string

// The kinds of notice.
const (
	NoticeNoInstance NoticeKind = "no_instance"
	NoticeUnowned    NoticeKind = "unowned"
	NoticeRestoring  NoticeKind = "restoring"
	NoticeFailing    NoticeKind = "failing"
	NoticeTakeover   NoticeKind = "takeover"
	NoticeGap        NoticeKind = "gap"
	NoticePaused     NoticeKind = "paused"
	NoticeBreaker    NoticeKind = "breaker"
	NoticeGrowth     NoticeKind = "growth"
	NoticePartitions NoticeKind = "partitions"
	NoticeStrays     NoticeKind = "strays"
	NoticeRejected   NoticeKind = "rejected"
	NoticeClock      NoticeKind = "clock"
)

func notice(kind NoticeKind, message string, advice ...Advice) []Notice {
	return []Notice{{kind, message, advice}}
}

func (s *survey) notices(report *Status) []Notice {
	all := append([]Notice{}, slices.Concat(
		s.ownerNotices(), s.shardNotices(report.At), s.pauseNotices(report.At), s.breakerNotices(report.At),
		s.growthNotices(report.Lanes), s.strayNotices(),
	)...)
	if report.Rejected > 0 {
		all = append(all, notice(NoticeRejected, "The business errors hold "+counted(report.Rejected, "event")+" for a person to deal with.",
			s.advise("see why", "rejected list --by-reason"))...)
	}
	if s.group.Skew != 0 {
		all = append(all, notice(NoticeClock, "This machine's clock and an instance's differ by "+Span(s.group.Skew.Abs())+".")...)
	}
	return all
}

func (s *survey) ownerNotices() []Notice {
	unowned := s.shardsIn(Unowned)
	switch {
	case len(s.group.Live)+len(s.group.Joining) == 0:
		return notice(NoticeNoInstance, "No instance is running, so nothing is sent. A pause or a gap shows only once one runs.", s.advise("start one", "run"))
	case len(unowned) == 0:
		return nil
	case len(s.group.Silent) > 0:
		return notice(NoticeUnowned, fmt.Sprintf("No live owner for %s: the group has %s, which Kafka drops after kafka.session_timeout (%s).",
			NameShards(unowned), counted(len(s.group.Silent), "silent member"), s.Config.Kafka.SessionTimeout))
	}
	return notice(NoticeUnowned, "No owner yet for "+NameShards(unowned)+": the group is handing out its shards.")
}

func (s *survey) shardNotices(now time.Time) []Notice {
	var all []Notice
	var restored, total int64
	var slotsFrom time.Time
	for number := range s.layout.Partitions {
		owned := s.owned[number]
		if owned.Phase == status.Restoring {
			restored, total = restored+owned.Restored, total+owned.RestoreTotal
		}
		if owned.Phase != status.Running && owned.Error != "" {
			all = append(all, notice(NoticeFailing, fmt.Sprintf("Shard %d is starting over on %s: %s", number, owned.owner, owned.Error))...)
		}
		if owned.SlotsFrom.After(slotsFrom) {
			slotsFrom = owned.SlotsFrom
		}
		for _, gap := range owned.Gaps {
			all = append(all, notice(NoticeGap, fmt.Sprintf("Shard %d is stopped by a gap: %s.", number, DescribeGap(gap)),
				s.advise("go on without those records", "topics accept-gap"))...)
		}
	}
	if restoring := s.shardsIn(status.Restoring); len(restoring) > 0 {
		all = append(all, notice(NoticeRestoring, fmt.Sprintf("Restoring %s: %d of %d ledger offsets are read.", NameShards(restoring), restored, total))...)
	}
	if taken := s.shardsWhere(func(number int32) bool { return s.owned[number].SlotsFrom.After(now) }); len(taken) > 0 {
		all = append(all, notice(NoticeTakeover, fmt.Sprintf("Calls of the last owner of %s may still be running, so fewer or none start for up to %s.",
			NameShards(taken), Span(slotsFrom.Sub(now))))...)
	}
	return all
}

func (s *survey) pauseNotices(now time.Time) []Notice {
	paused := s.shardsWhere(func(number int32) bool { return s.owned[number].Paused })
	if len(paused) == 0 {
		return nil
	}
	message := "Calls are paused"
	if len(paused) < len(s.shardsIn(status.Running)) {
		message += " on " + NameShards(paused) + " only"
	}
	if until := s.owned[paused[0]].PausedUntil; !until.IsZero() {
		message += fmt.Sprintf(" for another %s, until %s", Span(until.Sub(now)), until.UTC().Format(time.RFC3339))
	}
	return notice(NoticePaused, message+".", s.advise("see who paused, and why", "audit"), s.advise("go on", "resume"))
}

func breakerIsOpen(calls status.Calls) bool {
	return calls.Breaker == string(gate.Open) || calls.Breaker == string(gate.Probing)
}

func (s *survey) breakerNotices(now time.Time) []Notice {
	var all []Notice
	for _, heartbeat := range s.group.Live {
		calls := heartbeat.Calls
		if !breakerIsOpen(calls) {
			continue
		}
		cause := "the target is down. Calls go on by themselves when it is back"
		if calls.Cause == string(gate.CauseMisconfigured) {
			cause = "our set-up is wrong. Check target.url, target.method and the credentials, and restart after changing them"
		}
		all = append(all, notice(NoticeBreaker, fmt.Sprintf("The breaker of %s has been open for %s: %s. The reason: %s",
			heartbeat.Instance, Span(now.Sub(calls.Since)), cause, calls.Reason))...)
	}
	return all
}

func (s *survey) growthNotices(lanes []LaneStatus) []Notice {
	layout := s.layout
	grow := func(purpose string, count int32) Advice {
		return s.advise(purpose, fmt.Sprintf("topics grow --partitions %d", count))
	}
	if layout.Previous != 0 {
		stage := "producers are getting time to notice"
		if layout.Cut {
			stage = "each parent hands over once it has dealt with everything before its cut"
		}
		if waiting := s.shardsIn(status.Waiting); len(waiting) > 0 {
			stage += "; not started yet: " + NameShards(waiting)
		}
		return notice(NoticeGrowth, fmt.Sprintf("Growing from %d to %d partitions: %s.", layout.Previous, layout.Partitions, stage),
			grow("finish it, if that command is no longer running", layout.Partitions))
	}
	widest := slices.MaxFunc(lanes, func(a, b LaneStatus) int { return len(a.Partitions) - len(b.Partitions) })
	count := int32(len(widest.Partitions))
	if count <= layout.Partitions {
		return nil
	}
	multiple := (count + layout.Partitions - 1) / layout.Partitions * layout.Partitions
	return notice(NoticePartitions, fmt.Sprintf("%s has %d partitions but the pipeline has %d shards. That is safe, but the added ones bring no speed.",
		widest.Topic, count, layout.Partitions), grow("use them", multiple))
}

func (s *survey) strayNotices() []Notice {
	var total int64
	fits := map[string]int64{}
	for _, heartbeat := range s.group.Live {
		total += heartbeat.Strays.Total
		for partitioner, count := range heartbeat.Strays.Fits {
			fits[partitioner] += count
		}
	}
	best := string(s.layout.Partitioner)
	for _, partitioner := range slices.Sorted(maps.Keys(fits)) {
		if fits[partitioner] > fits[best] {
			best = partitioner
		}
	}
	// With few partitions a wrong partitioner explains many records by chance.
	explained := fits[best]*10 >= total*9
	message := fmt.Sprintf("Passed on to their customer's home from another partition: %s. ", counted(total, "record"))
	switch {
	case total == 0 || explained && best == string(s.layout.Partitioner):
		// Added partitions explain these, and have their own notice.
		return nil
	case explained:
		message += fmt.Sprintf(`"partitioner: %s" fits %d of them, and this pipeline was created with %s: set the producers to that.`, best, fits[best], s.layout.Partitioner)
	default:
		message += "No partitioner fits them: producers should use the customer id as the key."
	}
	return notice(NoticeStrays, message)
}

// NameShards writes ascending numbers as "shard 3" or "shards 0-2, 5".
func NameShards(numbers []int32) string {
	var runs []string
	for first := 0; first < len(numbers); {
		last := first
		for last+1 < len(numbers) && numbers[last+1] == numbers[last]+1 {
			last++
		}
		run := fmt.Sprint(numbers[first])
		if last > first {
			run += fmt.Sprintf("-%d", numbers[last])
		}
		runs, first = append(runs, run), last+1
	}
	switch len(numbers) {
	case 0:
		return "no shards"
	case 1:
		return "shard " + runs[0]
	}
	return "shards " + strings.Join(runs, ", ")
}
