package main

import (
	"testing"
	"time"
)

func TestWindowEdges(t *testing.T) {
	now := time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Duration{
		"now": 0, "-1h": -time.Hour, "1h": -time.Hour, "+1d": 24 * time.Hour, "2026-01-31": -12 * time.Hour, "2026-01-31T12:00:00+01:00": -time.Hour,
	} {
		if got, err := parseWindowEdge(text, now); err != nil || got.Sub(now) != want {
			t.Errorf("%s: got %s, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "-", "+-1h", "03/04/2026", "2026-02-30"} {
		if got, err := parseWindowEdge(text, now); err == nil {
			t.Errorf("%q was read as %s", text, got)
		}
	}
}
