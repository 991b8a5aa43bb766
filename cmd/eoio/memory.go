package main

import (
	"os"
	"runtime/debug"
)

// collectGarbageAt sets how far the heap may grow between collections, unless the user has set GOGC.
func collectGarbageAt(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
