package simerp

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/eoio/eoio/internal/config/duration"
)

// BatchFaults say how the ERP treats a batch. Its latency and its mishap are those of one call, and a hook's mishap
// for any of its events strikes all of them.
type BatchFaults struct {
	// Limit, when set, is the most events in a batch that is not answered with 413.
	Limit int
	// Atomic answers a refusal of one event as that of the whole batch, and books none of it.
	Atomic bool
}

// BatchSettings is the value of target.batch that reads the replies of BatchURL, without its braces.
const BatchSettings = "results: results, order_id: orderId, status: status"

// BatchURL is the value for target.url with batches.
func (s *Server) BatchURL() string { return s.URL + "/batch" }

// BatchTarget is the inside of a target section that delivers usual events in arrays.
func (s *Server) BatchTarget() string {
	return fmt.Sprintf("  url: %q\n  batch: {%s}\n  document: documentNumber\n  reason: error.message\n  lookup:\n    url: %q\n", s.BatchURL(), BatchSettings, s.LookupURL())
}

// batchItem is one event of a batch. It has its reply from the start if it could not be read.
type batchItem struct {
	call  Call
	reply Reply
	// pending is set while the event's key is marked as running.
	pending bool
}

// applyBatch does the work of one call for all its items. It returns a reply only if that takes the place of theirs.
func (e *ERP) applyBatch(items []batchItem) (whole Reply, replaced bool) {
	e.mu.Lock()
	faults, drawn := e.faults, e.faults.draw(e.random)
	e.stats.Batches, e.stats.Items, e.stats.Largest = e.stats.Batches+1, e.stats.Items+len(items), max(e.stats.Largest, len(items))
	if limit := faults.Batches.Limit; limit > 0 && len(items) > limit {
		e.mu.Unlock()
		return Reply{Status: http.StatusRequestEntityTooLarge, Message: fmt.Sprintf("a batch may have %d orders", limit)}, true
	}
	e.beginItems(items)
	e.mu.Unlock()

	for i := range items {
		if item := &items[i]; item.pending {
			fate := item.call.fate(faults.Hook)
			item.reply = Reply{Status: fate.Status, Message: fate.Message}
			drawn.mishap, drawn.silence = cmp.Or(fate.Mishap, drawn.mishap), cmp.Or(fate.Silence, drawn.silence)
		}
	}
	alive, silent := duration.Wait(e.life, drawn.latency), Reply{Silence: drawn.silence}
	refused := slices.IndexFunc(items, func(item batchItem) bool { return item.reply.Status >= http.StatusBadRequest })
	switch {
	case !alive:
		e.endBatch(items, false)
		return Reply{Silence: Drop}, true
	case faults.Batches.Atomic && refused >= 0:
		e.endBatch(items, false)
		return items[refused].reply, true
	case drawn.mishap == Unanswered:
		e.count(func(s *Stats) { s.Unanswered++ })
		e.endBatch(items, true)
	case drawn.mishap == Late:
		e.count(func(s *Stats) { s.Late++ })
		go func() { e.endBatch(items, duration.Wait(e.life, drawn.lateBy)) }()
		silent.HangFor = max(drawn.lateBy*9/10, time.Nanosecond)
	case drawn.mishap == Lost:
		e.count(func(s *Stats) { s.Lost++ })
		e.endBatch(items, false)
	default:
		e.endBatch(items, true)
		return Reply{}, false
	}
	return silent, true
}

// beginItems needs the lock.
func (e *ERP) beginItems(items []batchItem) {
	e.stats.Running++
	e.stats.Peak = max(e.stats.Peak, e.stats.Running)
	for i := range items {
		if item := &items[i]; item.reply.Status == 0 {
			var repeated bool
			if item.reply, repeated = e.keys.begin(item.call); repeated {
				e.stats.Repeated++
			}
			item.pending = !repeated
		}
	}
}

func (e *ERP) endBatch(items []batchItem, commits bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for i := range items {
		item := &items[i]
		if !item.pending {
			continue
		}
		if commits && item.reply.Status == 0 {
			item.reply = Reply{Status: http.StatusCreated, Document: e.books.Book(item.call.Posting).Number}
		}
		e.keys.finish(item.call, item.reply)
	}
	e.stats.Running--
}

// serveBatch takes an array of bodies, bare or as the member "orders". Each may have an "idempotencyKey".
func (e *ERP) serveBatch(w http.ResponseWriter, r *http.Request) {
	e.count(func(s *Stats) { s.Calls++ })
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	list := gjson.ParseBytes(body)
	if list.IsObject() {
		list = list.Get("orders")
	}
	var items []batchItem
	whole, replaced := turnAway(w, r, e.Faults())
	switch {
	case replaced:
	case err != nil || !list.IsArray():
		whole, replaced = Reply{Status: http.StatusBadRequest, Message: `the body is neither an array nor {"orders": an array}`}, true
	default:
		for _, entry := range list.Array() {
			items = append(items, e.readItem(entry))
		}
		whole, replaced = e.applyBatch(items)
	}
	switch {
	case whole.Silence != "":
		e.keepSilent(w, r, whole)
	case replaced:
		e.count(func(s *Stats) { s.Failed++ })
		writeError(w, whole.Status, whole.Message)
	default:
		writeResults(w, list.Array(), items, e.fields.Order)
	}
}

func (e *ERP) readItem(entry gjson.Result) batchItem {
	posting, err := e.fields.Read([]byte(entry.Raw))
	if err == nil {
		posting.Order, err = e.orderOf(posting.Order, "")
	}
	if err != nil {
		return batchItem{reply: Reply{Status: http.StatusBadRequest, Message: err.Error()}}
	}
	posting.Order, posting.IdempotencyKey = e.storedID(posting.Order), entry.Get("idempotencyKey").Str
	return batchItem{call: Call{Posting: posting, Digest: maphash.String(digestSeed, entry.Raw)}}
}

func writeResults(w http.ResponseWriter, entries []gjson.Result, items []batchItem, orderPath string) {
	type result struct {
		Order  string            `json:"orderId"`
		Status int               `json:"status"`
		Number string            `json:"documentNumber,omitempty"`
		Error  map[string]string `json:"error,omitempty"`
	}
	results := make([]result, len(items))
	for i, item := range items {
		results[i] = result{Order: entries[i].Get(orderPath).String(), Status: item.reply.Status, Number: item.reply.Document}
		if item.reply.Document == "" {
			results[i].Error = map[string]string{"message": item.reply.Message}
		}
	}
	writeJSON(w, http.StatusOK, map[string][]result{"results": results})
}
