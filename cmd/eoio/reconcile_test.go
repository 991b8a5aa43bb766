package main

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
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

func TestAnEmptyExportIsAFailure(t *testing.T) {
	path := filepath.Join(t.TempDir(), "export.csv")
	for content, refused := range map[string]bool{"": true, "[]": false} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{path, "-"} {
			if err := checkExport(name, bufio.NewReader(strings.NewReader(content))); (err != nil) != refused {
				t.Errorf("%s holding %q: got %v", name, content, err)
			}
		}
	}
}
