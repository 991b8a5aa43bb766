package driver

import (
	"testing"

	"github.com/eoio/eoio/internal/core/shard"
)

// A mirror leaves out transaction markers, so the lane ends before the offset that was noted on the first cluster.
func TestAForwardedRecordStillWaitsForALaneThatHasBecomeShorter(t *testing.T) {
	lane := &reader{Feed: shard.Feed{Source: shard.Source{Topic: "orders"}}, inspectedEnd: 5}
	forwarded := &reader{Feed: shard.Feed{Lane: "orders"}, tenure: &tenure{readers: []*reader{lane}}, inspectedEnd: 1}
	if after := forwarded.withSoundWait(shard.Input{After: 6}).After; after != 5 {
		t.Errorf("it waits for offset %d, want the lane's end at 5", after)
	}
}
