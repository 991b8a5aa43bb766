package simerp

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/eoio/eoio/internal/config/duration"
)

// NoVersion is the version of a posting that carries none.
const NoVersion int64 = -1

// Posting is what a caller asks the ERP to book.
type Posting struct {
	Customer string `json:"customerId"`
	Order    string `json:"orderId"`
	Version  int64  `json:"eventVersion"`
	Status   string `json:"status,omitempty"`
	// Amount keeps the digits as they were written.
	Amount   string `json:"amount,omitempty"`
	Currency string `json:"currency,omitempty"`
	// IdempotencyKey is without the quotes of its header.
	IdempotencyKey string `json:"idempotencyKey,omitempty"`
	// Changes is the number of the document that this posting changes or cancels, on a face that has changes.
	Changes string `json:"changes,omitempty"`
	// Removal is set for a DELETE.
	Removal bool `json:"removal,omitempty"`
}

// Document is a posting that took effect.
type Document struct {
	Number string `json:"documentNumber"`
	Posting
	At time.Time `json:"at"`
}

// Books are the documents in commit order. The zero value is empty and ready, and safe for concurrent use.
type Books struct {
	mu sync.RWMutex
	// rows are never changed in place, so a copy of the slice is a snapshot.
	rows []row
	// latest finds an order's newest row, from which row.previous leads to the others.
	latest  map[string]int32
	issued  uint32
	changed chan struct{}
}

// row keeps all of a document's text in one allocation, because drills hold millions.
type row struct {
	text     string
	ends     [5]uint32
	serial   uint32
	changes  uint32
	previous int32
	removal  bool
	version  int64
	unixNano int64
}

const (
	noRow       = -1
	firstNumber = 4_500_000_000
)

// numberOf and serialOf take zero and "" for no document.
func numberOf(serial uint32) string {
	if serial == 0 {
		return ""
	}
	return strconv.FormatInt(firstNumber+int64(serial), 10)
}

func serialOf(number string) uint32 {
	if number == "" {
		return 0
	}
	parsed, _ := strconv.ParseInt(number, 10, 64)
	if serial := uint32(parsed - firstNumber); numberOf(serial) == number {
		return serial
	}
	return 0
}

func newRow(p Posting) row {
	r := row{text: p.Order + p.Customer + p.Status + p.Amount + p.Currency + p.IdempotencyKey, version: p.Version, removal: p.Removal}
	r.changes = serialOf(p.Changes)
	end := 0
	for i, field := range [...]string{p.Order, p.Customer, p.Status, p.Amount, p.Currency} {
		end += len(field)
		r.ends[i] = uint32(end)
	}
	return r
}

func (r *row) order() string { return r.text[:r.ends[0]] }

func (r *row) document() Document {
	return Document{
		Number: numberOf(r.serial),
		Posting: Posting{
			Order:          r.order(),
			Customer:       r.text[r.ends[0]:r.ends[1]],
			Status:         r.text[r.ends[1]:r.ends[2]],
			Amount:         r.text[r.ends[2]:r.ends[3]],
			Currency:       r.text[r.ends[3]:r.ends[4]],
			IdempotencyKey: r.text[r.ends[4]:],
			Version:        r.version,
			Changes:        numberOf(r.changes),
			Removal:        r.removal,
		},
		At: time.Unix(0, r.unixNano).UTC(),
	}
}

// Book makes a new document, whether or not the posting was booked before.
func (b *Books) Book(posting Posting) Document { return b.Plant(posting, time.Time{}) }

// Plant is Book with a posting time of the caller's choice. The zero time is now.
func (b *Books) Plant(posting Posting, at time.Time) Document {
	r := newRow(posting)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.issued++
	if at.IsZero() {
		at = time.Now()
	}
	r.serial, r.unixNano = b.issued, at.UnixNano()
	b.add(r)
	b.announce()
	return r.document()
}

func (b *Books) add(r row) {
	if b.latest == nil {
		b.latest = map[string]int32{}
	}
	r.previous = b.newest(r.order())
	b.latest[r.order()] = int32(len(b.rows))
	b.rows = append(b.rows, r)
}

func (b *Books) newest(order string) int32 {
	if index, found := b.latest[order]; found {
		return index
	}
	return noRow
}

func (b *Books) announce() {
	if b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
}

func (b *Books) snapshot() []row {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.rows
}

// Len counts the documents.
func (b *Books) Len() int { return len(b.snapshot()) }

// All yields the documents that exist when the iteration starts, in commit order. It holds no lock meanwhile.
func (b *Books) All() iter.Seq[Document] { return b.From(0) }

// From is All without the first skip documents.
func (b *Books) From(skip int) iter.Seq[Document] {
	return func(yield func(Document) bool) {
		rows := b.snapshot()
		for i := max(skip, 0); i < len(rows); i++ {
			if !yield(rows[i].document()) {
				return
			}
		}
	}
}

// Order returns the documents of every version of an order, in commit order.
func (b *Books) Order(order string) []Document {
	b.mu.RLock()
	defer b.mu.RUnlock()
	var documents []Document
	for i := b.newest(order); i != noRow; i = b.rows[i].previous {
		documents = append(documents, b.rows[i].document())
	}
	slices.Reverse(documents)
	return documents
}

// Find returns the documents of one order version, in commit order. An empty customer matches any.
func (b *Books) Find(customer, order string, version int64) []Document {
	return slices.DeleteFunc(b.Order(order), func(d Document) bool {
		return d.Version != version || customer != "" && d.Customer != customer
	})
}

// numbered returns the document with a number.
func (b *Books) numbered(number string) (document Document, exists bool) {
	if serial := serialOf(number); serial != 0 {
		for document := range b.after(numberOf(serial - 1)) {
			return document, document.Number == number
		}
	}
	return document, false
}

// removed reports whether the document is a removal, or its order has had one since.
func (b *Books) removed(document Document) bool {
	b.mu.RLock()
	defer b.mu.RUnlock()
	serial := serialOf(document.Number)
	for i := b.newest(document.Order); i != noRow && b.rows[i].serial >= serial; i = b.rows[i].previous {
		if b.rows[i].removal && b.rows[i].document().Customer == document.Customer {
			return true
		}
	}
	return false
}

// remove deletes the documents that match and returns them. Their numbers are not used again.
func (b *Books) remove(matches func(Document) bool) []Document {
	b.mu.Lock()
	defer b.mu.Unlock()
	var removed []Document
	rows := b.rows
	b.rows, b.latest = nil, nil
	for _, r := range rows {
		if document := r.document(); matches(document) {
			removed = append(removed, document)
		} else {
			b.add(r)
		}
	}
	b.announce()
	return removed
}

// Alter lets change edit any document, as a person at the ERP might, and counts those edited. Numbers stay
// as they are. The function must not call the books.
func (b *Books) Alter(change func(*Document)) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	altered, rows := 0, b.rows
	b.rows, b.latest = nil, nil
	for _, r := range rows {
		document := r.document()
		if change(&document); document != r.document() {
			serial := r.serial
			r = newRow(document.Posting)
			r.serial, r.unixNano = serial, document.At.UnixNano()
			altered++
		}
		b.add(r)
	}
	b.announce()
	return altered
}

// after yields the documents numbered above the given one, or all for "". Unlike an offset, a number
// keeps its place when documents are removed between two pages.
func (b *Books) after(number string) iter.Seq[Document] {
	return func(yield func(Document) bool) {
		rows := b.snapshot()
		first, _ := slices.BinarySearchFunc(rows, serialOf(number)+1, func(r row, serial uint32) int { return cmp.Compare(r.serial, serial) })
		for i := first; i < len(rows); i++ {
			if !yield(rows[i].document()) {
				return
			}
		}
	}
}

// Wait returns once the condition holds, or with an error when ctx ends.
func (b *Books) Wait(ctx context.Context, condition func(*Books) bool) error {
	for {
		changed, began := b.nextChange(), time.Now()
		if condition(b) {
			return nil
		}
		// The rest keeps a costly condition from slowing down what it waits for.
		rest := max(2*time.Millisecond, 4*time.Since(began))
		select {
		case <-changed:
		case <-ctx.Done():
		}
		if !duration.Wait(ctx, rest) {
			return fmt.Errorf("waiting for the ERP's books, which hold %d documents: %w", b.Len(), context.Cause(ctx))
		}
	}
}

// WaitLen returns once the books hold at least n documents.
func (b *Books) WaitLen(ctx context.Context, n int) error {
	if err := b.Wait(ctx, func(b *Books) bool { return b.Len() >= n }); err != nil {
		return fmt.Errorf("expecting %d documents: %w", n, err)
	}
	return nil
}

func (b *Books) nextChange() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.changed == nil {
		b.changed = make(chan struct{})
	}
	return b.changed
}
