package processor

// callers keeps the goroutines of finished calls for the next ones, because each new one has to grow its stack.
// There are about as many as the most calls that ever ran at once.
type callers struct {
	idle      chan func()
	dismissed chan struct{}
}

func newCallers() *callers { return &callers{idle: make(chan func()), dismissed: make(chan struct{})} }

// run never waits.
func (c *callers) run(call func()) {
	select {
	case c.idle <- call:
	default:
		go c.serve(call)
	}
}

func (c *callers) serve(call func()) {
	for {
		call()
		select {
		case call = <-c.idle:
		case <-c.dismissed:
			return
		}
	}
}

func (c *callers) dismiss() { close(c.dismissed) }
