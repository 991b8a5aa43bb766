package ops

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/shard"
	"github.com/eoio/eoio/internal/wire"
	"github.com/eoio/eoio/topics"
)

func TestGrowthPlanHasOnlyWhatIsLeft(t *testing.T) {
	const own, lanes, layout, wait, cut, split, finish = "own topics", "the lanes to", "store the layout", "give producers", "make their cut", "moved", "finished"
	const strays = "have dealt with"
	for name, test := range map[string]struct {
		layout     topics.Layout
		lanes, own int32
		want       []string
	}{
		"new":          {topics.Layout{Partitions: 2}, 2, 2, []string{own, layout, lanes, wait, cut, split, finish}},
		"own grown":    {topics.Layout{Partitions: 2}, 2, 4, []string{layout, lanes, wait, cut, split, finish}},
		"announced":    {topics.Layout{Partitions: 4, Previous: 2}, 2, 4, []string{lanes, wait, cut, split, finish}},
		"cut":          {topics.Layout{Partitions: 4, Previous: 2, Cut: true}, 4, 4, []string{split, finish}},
		"finished":     {topics.Layout{Partitions: 4}, 4, 4, nil},
		"from outside": {topics.Layout{Partitions: 2}, 3, 2, []string{strays, own, lanes, wait, strays, layout, wait, cut, split, finish}},
	} {
		plan, err := planGrowth(test.layout, []topics.Topic{{Partitions: test.lanes}}, []topics.Topic{{Partitions: test.own}}, 4, time.Minute)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if !slices.EqualFunc(plan.Steps(), test.want, strings.Contains) {
			t.Errorf("%s: got %q, want %q", name, plan.Steps(), test.want)
		}
	}
}

func TestImpossibleGrowthsProposeWhatWorks(t *testing.T) {
	for _, test := range []struct {
		layout    topics.Layout
		lanes, to int32
		want      string
	}{
		{topics.Layout{Partitions: 32}, 32, -32, "cannot shrink"},
		{topics.Layout{Partitions: 32}, 32, 48, "--partitions 64"},
		{topics.Layout{Partitions: 32}, 70, 64, "--partitions 96"},
		{topics.Layout{Partitions: 32}, 40, 32, "--partitions 64"},
		{topics.Layout{Partitions: 32}, 32, 1 << 30, "that eoio allows"},
		{topics.Layout{Partitions: 3000}, 3000, 4000, "6000, is more than"},
		{topics.Layout{Partitions: 64, Previous: 32}, 64, 128, `--partitions 64" first`},
	} {
		err := checkGrowth(test.layout, topics.Topic{Partitions: test.lanes}, test.to)
		if !errors.Is(err, ErrImpossible) || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}

func TestNotesKeepTheirFormat(t *testing.T) {
	notes := controlNotes{resends: map[shard.Source]resendNote{}}
	take := func(key, value string) error { return notes.take(&kgo.Record{Key: []byte(key), Value: []byte(value)}) }
	err := errors.Join(
		take("growth", `{"format":1,"partitions":8,"revision":2,"since":"2026-01-31T08:00:00Z"}`),
		take("resend/orders/3", `{"format":1,"source":{"topic":"orders","partition":3},"run":"7","position":40,"command":5,"cancelled":true}`))
	source := shard.Source{Topic: "orders", Partition: 3}
	if err != nil || notes.growth != (growthNote{1, 8, 2, time.Date(2026, 1, 31, 8, 0, 0, 0, time.UTC)}) ||
		notes.resends[source] != (resendNote{1, source, 7, 40, 5, true}) {
		t.Errorf("got %+v, %v", notes, err)
	}
	if err := take("growth", `{"format":2,"partitions":"many"}`); !errors.Is(err, wire.ErrNewerFormat) {
		t.Errorf("a newer format gave %v", err)
	}
}

func TestResendStagesFollowTheGrowths(t *testing.T) {
	state := replayState{controlNotes: controlNotes{counts: []int32{1, 2, 4}}, progress: make([]shard.Progress, 4)}
	var asked []ReplayRange
	// Partition 1 is empty, and 4 was added from outside.
	for partition, reached := range []int64{9, 0, 9, 9, 9} {
		source := shard.Source{Topic: "orders", Partition: int32(partition)}
		position := shard.Position{Source: source, Offset: reached / 3, Done: []shard.Span{{From: reached / 2, To: reached}}}
		state.progress[partition%4].Positions = append(state.progress[partition%4].Positions, position)
		asked = append(asked, ReplayRange{Source: source, To: 20})
	}
	plan := ReplayPlan{Kind: ReplayAll}
	if err := plan.add(state, asked, false); err != nil {
		t.Fatal(err)
	}
	plan.numberStages()
	var stages []int
	for _, part := range plan.Ranges {
		stages = append(stages, part.Stage)
	}
	if !slices.Equal(stages, []int{1, 2, 2, 3}) || plan.Offsets != 4*9 {
		t.Errorf("got %+v", plan)
	}
}
