// Package simerp is a simulated ERP that keeps its own books and fails in the ways that real ones do.
//
// It shares no code with the delivery path, so that its books can judge it. Books holds the documents,
// ERP.Apply decides what becomes of a call, and ERP.ServeHTTP is one face over the two.
package simerp

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/eoio/eoio/internal/config/duration"
)

// Options are fixed for an ERP's life, but for Faults.
type Options struct {
	// Seed decides which calls, by order of arrival, meet which fault.
	Seed   uint64
	Faults Faults
	// IdempotentFor, when set, is how long a repeated idempotency key gets its first answer and books nothing.
	IdempotentFor time.Duration
	// StoreErrors makes an idempotent ERP remember refusals too.
	StoreErrors bool
	Fields      Fields
	// PageSize is the most documents on one page of a list. The default is 1000.
	PageSize int
	// StoredID, when set, changes each order id that is booked, as strings.ToUpper would. Lookups take ids as they come.
	StoredID func(string) string
	// MarksRemoved keeps a removed order in lookups and lists, with its removal as one more document.
	MarksRemoved bool
	// IdleLimit, when set, is how soon a Server closes an idle connection. AnnounceIdle says so in Keep-Alive.
	IdleLimit    time.Duration
	AnnounceIdle bool
	// OData, when set, adds that face.
	OData *OData
}

// Stats count what the ERP has seen since it started, or since ResetStats.
type Stats struct {
	// Calls counts every request to book, whatever became of it.
	Calls   int `json:"calls"`
	Lookups int `json:"lookups"`
	// Running counts the calls at work now, and Peak the most at once. A call is at work until it commits, however
	// late, or until it is clear that it never will. A repeat of a running key is the same call and does not count.
	Running int `json:"running"`
	Peak    int `json:"peak"`

	Unanswered int `json:"unanswered"`
	Late       int `json:"late"`
	Lost       int `json:"lost"`
	// Failed counts error answers, and Repeated the calls with a key that an idempotent ERP knew.
	Failed   int `json:"failed"`
	Repeated int `json:"repeated"`

	// Batches counts those of the calls that were batches, Items the events in them, and Largest the most in one.
	Batches int `json:"batches,omitempty"`
	Items   int `json:"items,omitempty"`
	Largest int `json:"largest,omitempty"`

	// The jobs face counts the jobs that it started, and the questions about them.
	Jobs  int `json:"jobs,omitempty"`
	Polls int `json:"polls,omitempty"`

	// The OData face counts the OAuth2 and CSRF tokens that it gave out, and the requests that lacked a valid one.
	Tokens       int `json:"tokens,omitempty"`
	CSRFTokens   int `json:"csrfTokens,omitempty"`
	Unauthorised int `json:"unauthorised,omitempty"`
	CSRFRefused  int `json:"csrfRefused,omitempty"`
}

// ERP is the simulated system. It is safe for concurrent use.
type ERP struct {
	books        Books
	fields       Fields
	pageSize     int
	storedID     func(string) string
	marksRemoved bool
	gateway      *gateway
	routes       *http.ServeMux
	// life ends with Close, and with it every wait.
	life context.Context
	end  context.CancelFunc

	// mu is taken before the lock of the books.
	mu     sync.Mutex
	faults Faults
	random *rand.Rand
	stats  Stats
	keys   keyStore
	board  jobBoard
}

// New returns an ERP with empty books.
func New(options Options) *ERP {
	e := &ERP{
		fields:       options.Fields.withDefaults(),
		pageSize:     cmp.Or(options.PageSize, defaultPageSize),
		storedID:     options.StoredID,
		marksRemoved: options.MarksRemoved,
		faults:       options.Faults,
		random:       rand.New(rand.NewPCG(options.Seed, 0)),
		board:        jobBoard{byKey: map[string]int{}},
		keys:         keyStore{window: options.IdempotentFor, storeErrors: options.StoreErrors, entries: map[string]keyEntry{}},
	}
	if e.storedID == nil {
		e.storedID = func(id string) string { return id }
	}
	e.life, e.end = context.WithCancel(context.Background())
	e.routes = e.newRoutes()
	if options.OData != nil {
		e.gateway = newGateway(e, *options.OData)
	}
	return e
}

// Close ends hanging calls and abandons the commits that have not landed. The books stay readable.
func (e *ERP) Close() { e.end() }

// Books returns the live books.
func (e *ERP) Books() *Books { return &e.books }

// Faults returns the faults in force.
func (e *ERP) Faults() Faults {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.faults
}

// SetFaults replaces the faults, for the calls that arrive from now on.
func (e *ERP) SetFaults(faults Faults) { e.ChangeFaults(func(f *Faults) { *f = faults }) }

// ChangeFaults edits the faults in place. The function must not call the ERP.
func (e *ERP) ChangeFaults(change func(*Faults)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change(&e.faults)
}

// Stats returns the counts so far.
func (e *ERP) Stats() Stats {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.stats
}

// ResetStats starts the counts and the peak afresh. Calls at work still count.
func (e *ERP) ResetStats() {
	e.count(func(s *Stats) { *s = Stats{Running: s.Running, Peak: s.Running} })
}

func (e *ERP) count(change func(*Stats)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change(&e.stats)
}

// Forget loses the matching documents and their idempotency keys, as a restore from backup does, and counts them.
// The function must not call the ERP or its books.
func (e *ERP) Forget(matches func(Document) bool) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	removed := e.books.remove(matches)
	for _, document := range removed {
		delete(e.keys.entries, document.IdempotencyKey)
	}
	return len(removed)
}

// WaitIdle returns once no call is at work, and so no late commit is still to land.
func (e *ERP) WaitIdle(ctx context.Context) error {
	for {
		running := e.Stats().Running
		if running == 0 {
			return nil
		}
		if !duration.Wait(ctx, 5*time.Millisecond) {
			return fmt.Errorf("waiting for %d calls at the ERP to end: %w", running, context.Cause(ctx))
		}
	}
}
