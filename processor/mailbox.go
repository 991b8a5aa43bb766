package processor

import "sync"

// mailbox carries inputs to the goroutine that owns a driver. Posting never blocks; what can be in it is bounded by
// the calls, lookups and commits outstanding.
type mailbox struct {
	mu      sync.Mutex
	inputs  []func()
	pending chan struct{}
	// spare takes turns with inputs. Only drain uses it.
	spare []func()
}

func newMailbox() *mailbox { return &mailbox{pending: make(chan struct{}, 1)} }

func (m *mailbox) post(input func()) {
	m.mu.Lock()
	m.inputs = append(m.inputs, input)
	m.mu.Unlock()
	m.wake()
}

func (m *mailbox) wake() { nudge(m.pending) }

// dropSignal spares the owner an empty step. All that a signal can stand for must be looked at afterwards.
func (m *mailbox) dropSignal() {
	select {
	case <-m.pending:
	default:
	}
}

// nudge leaves a signal in a channel with room for one, unless one is there.
func nudge(signals chan<- struct{}) {
	select {
	case signals <- struct{}{}:
	default:
	}
}

func (m *mailbox) drain() {
	m.mu.Lock()
	inputs := m.inputs
	m.inputs = m.spare
	m.mu.Unlock()
	for _, input := range inputs {
		input()
	}
	clear(inputs)
	m.spare = inputs[:0]
}
