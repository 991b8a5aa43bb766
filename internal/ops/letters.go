package ops

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/eoio/eoio/dlt"
	"github.com/eoio/eoio/internal/event"
	"github.com/eoio/eoio/internal/shard"
)

// openStates are the states that have a topic of letters.
var openStates = []event.State{event.Parked, event.Rejected, event.Unknown}

// Letter describes an open event.
type Letter struct {
	// Key is the event key, or the origin of a record that has none or conflicts with a known version.
	Key        string          `json:"key"`
	State      event.State     `json:"state"`
	CustomerID string          `json:"customerId"`
	OrderID    string          `json:"orderId"`
	Version    int64           `json:"eventVersion"`
	Status     string          `json:"status,omitempty"`
	Amount     json.RawMessage `json:"amount,omitempty"`
	Currency   string          `json:"currency,omitempty"`
	Class      event.Class     `json:"class"`
	Reason     string          `json:"reason"`
	// Since is when the event entered its state, and Written when its producer wrote it.
	Since         time.Time       `json:"since"`
	Written       time.Time       `json:"written"`
	Origin        event.Origin    `json:"origin"`
	Shard         int32           `json:"shard"`
	Failures      int             `json:"failures"`
	Attempts      []shard.Attempt `json:"attempts,omitempty"`
	Resubmits     int             `json:"resubmits"`
	Claim         uint64          `json:"claim,omitempty,string"`
	CorrelationID string          `json:"correlationId,omitempty"`
}

func letterOf(letter dlt.Letter) Letter {
	open, e := letter.Open, letter.Open.Event
	described := Letter{
		Key: open.ID, State: open.State, CustomerID: e.CustomerID, OrderID: e.OrderID, Version: e.Version,
		Status: e.Status, Amount: e.Amount, Currency: e.Currency, Class: open.Class, Reason: open.Reason,
		Since: open.Since, Written: open.Written, Origin: open.Origin, Shard: letter.Shard,
		Failures: open.Tries.Failures, Attempts: open.Tries.History, Resubmits: open.Resubmits, CorrelationID: open.Trace.CorrelationID,
	}
	if open.State == event.Unknown {
		described.Claim = open.Doubt.Claim
	}
	return described
}

// Filter selects the open events that meet all of its conditions. The zero value selects all.
type Filter struct {
	CustomerID string      `json:"customerId,omitempty"`
	Class      event.Class `json:"class,omitempty"`
	// Match is text that the reason contains, in any case.
	Match string `json:"match,omitempty"`
	// Since and Until bound the time at which an event entered its state. Until itself is left out.
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
}

func (f Filter) matches(open shard.Open) bool {
	return (f.CustomerID == "" || f.CustomerID == open.Event.CustomerID) &&
		(f.Class == "" || f.Class == open.Class) &&
		(f.Match == "" || strings.Contains(strings.ToLower(open.Reason), strings.ToLower(f.Match))) &&
		isWithin(open.Since, f.Since, f.Until)
}

func isWithin(at, since, until time.Time) bool {
	return !at.Before(since) && (until.IsZero() || at.Before(until))
}

// List returns the events in one open state, in the order written. It works with no instance running.
func (o *Operator) List(ctx context.Context, state event.State, filter Filter) ([]Letter, error) {
	found, err := o.readLetters(ctx, state, dlt.Query{Match: filter.matches})
	letters := make([]Letter, len(found))
	for i, letter := range found {
		letters[i] = letterOf(letter)
	}
	return letters, err
}

func (o *Operator) readLetters(ctx context.Context, state event.State, query dlt.Query) ([]dlt.Letter, error) {
	names := o.Names()
	topic, open := map[event.State]string{event.Parked: names.DeadLetters(), event.Rejected: names.Rejected(), event.Unknown: names.Unknown()}[state]
	if !open {
		return nil, fmt.Errorf("%q is not an open state: use one of %v", state, openStates)
	}
	query.Foreign = o.warn
	return dlt.Read(ctx, o.Cluster, topic, query)
}

func (o *Operator) readOpen(ctx context.Context, match func(shard.Open) bool) ([]dlt.Letter, error) {
	var all []dlt.Letter
	for _, state := range openStates {
		letters, err := o.readLetters(ctx, state, dlt.Query{Match: match})
		if err != nil {
			return nil, err
		}
		all = append(all, letters...)
	}
	return all, nil
}

// ReasonGroup counts the open events that have one class and reason.
type ReasonGroup struct {
	// Key is the first of the events.
	Key   string      `json:"key"`
	State event.State `json:"state"`
	Class event.Class `json:"class"`
	// Reason has placeholders where it named the event's own ids.
	Reason string    `json:"reason"`
	Count  int       `json:"count"`
	Oldest time.Time `json:"oldest"`
}

// GroupByReason returns the largest group first.
func GroupByReason(letters []Letter) []ReasonGroup {
	type cause struct {
		class  event.Class
		reason string
	}
	groups, index := []ReasonGroup{}, map[cause]int{}
	for _, letter := range letters {
		reason := replaceWord(replaceWord(letter.Reason, letter.OrderID, "{orderId}"), letter.CustomerID, "{customerId}")
		i, known := index[cause{letter.Class, reason}]
		if !known {
			i = len(groups)
			index[cause{letter.Class, reason}] = i
			groups = append(groups, ReasonGroup{Key: letter.Key, State: letter.State, Class: letter.Class, Reason: reason, Oldest: letter.Since})
		}
		if groups[i].Count++; letter.Since.Before(groups[i].Oldest) {
			groups[i].Oldest = letter.Since
		}
	}
	slices.SortStableFunc(groups, func(a, b ReasonGroup) int { return cmp.Compare(b.Count, a.Count) })
	return groups
}

// replaceWord leaves alone an id that is only part of a word, or is the reason's HTTP status.
func replaceWord(text, id, placeholder string) string {
	words := strings.Split(text, " ")
	for i, word := range words {
		if id != "" && strings.Trim(word, `"'.,:;(){}[]`) == id && (i != 1 || words[0] != "HTTP") {
			words[i] = strings.Replace(word, id, placeholder, 1)
		}
	}
	return strings.Join(words, " ")
}

// Shown is an open event with its record, and what can be done about it.
type Shown struct {
	Letter
	RecordKey Bytes    `json:"recordKey"`
	Headers   []Header `json:"headers"`
	Body      Bytes    `json:"body"`
	Advice    []Advice `json:"advice"`
}

// Header is one of the headers that the producer wrote.
type Header struct {
	Name  string `json:"name"`
	Value Bytes  `json:"value"`
}

// Bytes is a JSON string if it is UTF-8, and otherwise {"base64": …}, so that no byte is lost.
type Bytes []byte

// MarshalJSON implements json.Marshaler.
func (b Bytes) MarshalJSON() ([]byte, error) {
	if utf8.Valid(b) {
		return json.Marshal(string(b))
	}
	return json.Marshal(map[string]string{"base64": base64.StdEncoding.EncodeToString(b)})
}

// Show returns one event in an open state, or a *KeyError. It works with no instance running.
func (o *Operator) Show(ctx context.Context, state event.State, key string) (Shown, error) {
	letter, err := o.findLetter(ctx, state, key)
	if err != nil {
		return Shown{}, err
	}
	shown := Shown{
		Letter: letterOf(letter), RecordKey: letter.Record.Key, Headers: []Header{}, Body: letter.Record.Value,
		Advice: o.adviceFor(state, letter.Open.ID, letterOf(letter).Claim),
	}
	for _, header := range letter.Record.Headers {
		shown.Headers = append(shown.Headers, Header{header.Key, header.Value})
	}
	return shown, nil
}
