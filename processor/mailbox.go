package processor

import (
	"sync"
	"time"
)

// mailbox carries inputs to the goroutine that owns a machine. Posting never blocks; what can be in it is bounded by
// the calls, lookups and commits outstanding.
type mailbox struct {
	mu      sync.Mutex
	inputs  []func(now time.Time)
	pending chan struct{}
}

func newMailbox() *mailbox { return &mailbox{pending: make(chan struct{}, 1)} }

func (m *mailbox) post(input func(now time.Time)) {
	m.mu.Lock()
	m.inputs = append(m.inputs, input)
	m.mu.Unlock()
	m.wake()
}

func (m *mailbox) wake() {
	select {
	case m.pending <- struct{}{}:
	default:
	}
}

func (m *mailbox) drain() {
	m.mu.Lock()
	inputs := m.inputs
	m.inputs = nil
	m.mu.Unlock()
	for _, input := range inputs {
		input(time.Now())
	}
}
