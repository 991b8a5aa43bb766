package event_test

import (
	"testing"
	"time"

	"github.com/eoio/eoio/internal/event"
)

func TestWhichOfTwoOutcomesCounts(t *testing.T) {
	early, late := time.Unix(1, 0), time.Unix(2, 0)
	ascending := []event.Outcome{
		{CustomerID: "C1", State: event.Received, At: late},
		{State: event.Skipped, At: late},
		{CustomerID: "C1", State: event.Unknown, At: early},
		{CustomerID: "C1", State: event.Parked, At: late},
		{CustomerID: "C1", State: event.Confirmed, At: early},
	}
	for i, loser := range ascending {
		for _, winner := range ascending[i+1:] {
			if winner.Compare(loser) <= 0 || loser.Compare(winner) >= 0 {
				t.Errorf("%+v should outrank %+v", winner, loser)
			}
		}
	}
}
