// Package listing reads the target's paged list of documents, all of it or not at all.
package listing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"net/url"
	"time"

	"github.com/eoio/eoio/internal/config"
	"github.com/eoio/eoio/internal/target"
	"github.com/eoio/eoio/reconcile/internal/compare"
)

const (
	pageAttempts   = 3
	firstRetryWait = 250 * time.Millisecond
	maxRetryWait   = time.Minute
	// Filtered lists may answer with empty pages that lead on, but not without end.
	maxEmptyPages = 1000
)

// List is one target's list.
type List struct {
	client   *target.Client
	settings config.List
	address  *target.WindowURL
	zone     *time.Location
}

// New takes settings that have been validated.
func New(client *target.Client, settings config.List) (*List, error) {
	address, err := target.ParseWindowURL(settings.URL)
	if err != nil {
		return nil, fmt.Errorf("reconcile.list.url %w", err)
	}
	zone, err := time.LoadLocation(settings.TimeZone)
	return &List{client, settings, address, zone}, err
}

// Windowed reports whether the list can be asked for a span of time. Otherwise it shows everything.
func (l *List) Windowed() bool { return l.address.Windowed() }

// Read visits the documents of a span. After an error, those visited are not the whole list.
func (l *List) Read(ctx context.Context, span compare.Window, visit func(compare.Document)) error {
	first, err := l.address.Expand(span.From, span.To)
	if err != nil {
		return fmt.Errorf("building the address of the target's list: %w", err)
	}
	w := walk{
		List: l, first: first, visit: visit, reader: newItemReader(l.settings.Fields, l.zone),
		total: noTotal, seed: maphash.MakeSeed(), pagesSeen: map[uint64]bool{}, rowsSeen: map[uint64]struct{}{},
	}
	for address := first; address != nil; {
		if address, err = w.step(ctx, address); err != nil {
			return fmt.Errorf("listing the target's documents, page %d: %w", w.pages, err)
		}
	}
	if distinct := w.rows - w.repeats; distinct < w.total {
		return fmt.Errorf("the target's list is incomplete: it announced %d documents and gave %d in %d pages, not counting %d repeated rows: "+
			"check reconcile.list.paging, and sort the list by something unique", w.total, distinct, w.pages, w.repeats)
	}
	return w.reader.checkPaths(w.rows)
}

// walk is one pass through the pages.
type walk struct {
	*List
	first  *url.URL
	visit  func(compare.Document)
	reader *itemReader

	pages, emptyPages, rows, repeats int
	// total is what the first page announced. The list may grow meanwhile, but one that shrinks can hide rows.
	total int
	seed  maphash.Seed
	// pagesSeen holds hashes of both addresses and contents.
	pagesSeen map[uint64]bool
	rowsSeen  map[uint64]struct{}
}

var errLoop = errors.New("the list goes round in a circle: check reconcile.list.paging, next and parameter")

func (w *walk) seenBefore(text string) bool {
	hash := maphash.String(w.seed, text)
	seen := w.pagesSeen[hash]
	w.pagesSeen[hash] = true
	return seen
}

// step reads one page, and returns the address of the next or nil.
func (w *walk) step(ctx context.Context, address *url.URL) (*url.URL, error) {
	w.pages++
	if w.seenBefore(address.String()) {
		return nil, errLoop
	}
	reply, err := w.get(ctx, address)
	if err != nil {
		return nil, err
	}
	p, err := parsePage(reply, w.settings)
	if err != nil {
		return nil, err
	}
	if w.pages == 1 {
		if w.total = p.total; p.total == noTotal && isSet(w.settings.Total) {
			return nil, fmt.Errorf("there is no count at %q: check reconcile.list.total", w.settings.Total)
		}
	}
	count, err := w.readItems(p)
	if err != nil {
		return nil, err
	}
	if w.emptyPages++; count > 0 {
		w.emptyPages = 0
	}
	if count > 0 && w.seenBefore(p.items.Raw) || w.emptyPages > maxEmptyPages {
		return nil, errLoop
	}
	return w.next(address, p, count)
}

func (w *walk) readItems(p page) (count int, err error) {
	for _, item := range p.items.ForEach {
		count++
		document, err := w.reader.read(item)
		if err != nil {
			return 0, fmt.Errorf("item %d: %w", count, err)
		}
		w.rows++
		if w.total != noTotal && document.Number != "" {
			w.noteRepeat(document)
		}
		w.visit(document)
	}
	return count, nil
}

func (w *walk) noteRepeat(document compare.Document) {
	type identity struct {
		number, order string
		version       int64
	}
	hash := maphash.Comparable(w.seed, identity{document.Number, document.OrderID, document.Version})
	if _, seen := w.rowsSeen[hash]; seen {
		w.repeats++
	}
	w.rowsSeen[hash] = struct{}{}
}

func (w *walk) get(ctx context.Context, address *url.URL) (target.Page, error) {
	for attempt := 1; ; attempt++ {
		reply, err := w.client.Get(ctx, address)
		failure, failed := errors.AsType[*target.PageError](err)
		if !failed || !failure.Temporary || attempt == pageAttempts {
			return reply, err
		}
		select {
		case <-ctx.Done():
			return reply, err
		case <-time.After(min(cmp.Or(failure.RetryAfter, firstRetryWait<<attempt), maxRetryWait)):
		}
	}
}
