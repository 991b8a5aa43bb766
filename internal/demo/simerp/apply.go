package simerp

import (
	"cmp"
	"net/http"
	"time"

	"github.com/eoio/eoio/internal/config/duration"
)

// Call is a request to book, as a face has read it.
type Call struct {
	Posting
	// Digest of the body lets an idempotent ERP notice a key that comes back with other content.
	Digest uint64
	// Precondition, when set, may refuse a call. A repeated key is answered from memory without it.
	Precondition func() Fate
}

// Reply is what a face is to tell the client.
type Reply struct {
	// Status is an HTTP status: 201 comes with a Document, and any other with a Message.
	Status   int
	Document string
	Message  string
	// Silence, when set, takes the place of the answer.
	Silence Silence
	// HangFor, when set, ends a hang by dropping the connection, so that a late commit finds the client gone.
	HangFor time.Duration
}

// Apply does the work of one call, faults included, and returns when the client is due its answer.
// The face checks Faults.Down and Faults.Token beforehand and counts the call.
func (e *ERP) Apply(call Call) Reply {
	e.mu.Lock()
	drawn, hook := e.faults.draw(e.random), e.faults.Hook
	if drawn.silence == NoNumber && e.faults.Silence == AnySilence && len(e.books.Order(call.Order)) > 0 {
		// Targets answer a change without a number as a matter of course, so no client could doubt this one.
		drawn.silence = LoginPage
	}
	stored, repeated := e.keys.begin(call)
	if repeated {
		e.stats.Repeated++
	}
	if stored.Status == http.StatusConflict && e.keys.entries[call.IdempotencyKey].status == 0 {
		e.mu.Unlock()
		return stored
	}
	e.stats.Running++
	e.stats.Peak = max(e.stats.Peak, e.stats.Running)
	e.mu.Unlock()

	if repeated {
		return e.repeat(stored, drawn)
	}
	fate := call.fate(hook)
	drawn.mishap, drawn.silence = cmp.Or(fate.Mishap, drawn.mishap), cmp.Or(fate.Silence, drawn.silence)
	switch {
	case !duration.Wait(e.life, drawn.latency):
		return e.abandon(call, Reply{Silence: Drop})
	case fate.Status != 0:
		return e.abandon(call, Reply{Status: fate.Status, Message: fate.Message})
	default:
		return e.work(call, drawn)
	}
}

func (c Call) fate(hook func(Posting) Fate) (fate Fate) {
	if c.Precondition != nil {
		fate = c.Precondition()
	}
	if hook != nil && fate.Status == 0 {
		fate = hook(c.Posting)
	}
	return fate
}

// repeat gives a stored answer, which can go missing like any other.
func (e *ERP) repeat(stored Reply, drawn luck) Reply {
	duration.Wait(e.life, drawn.latency)
	e.count(func(s *Stats) { s.Running-- })
	if drawn.mishap != NoMishap {
		return Reply{Silence: drawn.silence}
	}
	return stored
}

func (e *ERP) work(call Call, drawn luck) Reply {
	silent := Reply{Silence: drawn.silence}
	switch drawn.mishap {
	case Unanswered:
		e.count(func(s *Stats) { s.Unanswered++ })
		e.commit(call)
		return silent
	case Late:
		e.count(func(s *Stats) { s.Late++ })
		go e.commitAfter(call, drawn.lateBy)
		silent.HangFor = max(drawn.lateBy*9/10, time.Nanosecond)
		return silent
	case Lost:
		e.count(func(s *Stats) { s.Lost++ })
		return e.abandon(call, silent)
	default:
		return e.commit(call)
	}
}

func (e *ERP) commitAfter(call Call, delay time.Duration) {
	if duration.Wait(e.life, delay) {
		e.commit(call)
	} else {
		e.abandon(call, Reply{})
	}
}

// commit books the document and ends the call in one step: a client that has seen the document
// may start its next call at once, and that must not raise the peak.
func (e *ERP) commit(call Call) Reply {
	e.mu.Lock()
	defer e.mu.Unlock()
	reply := Reply{Status: http.StatusCreated, Document: e.books.Book(call.Posting).Number}
	e.keys.finish(call, reply)
	e.stats.Running--
	return reply
}

func (e *ERP) abandon(call Call, reply Reply) Reply {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.keys.finish(call, reply)
	e.stats.Running--
	return reply
}
