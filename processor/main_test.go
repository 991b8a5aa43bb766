package processor

import (
	"testing"

	"go.uber.org/goleak"
)

// TestMain fails if a processor leaves a goroutine behind when Run returns.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }
