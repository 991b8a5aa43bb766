package spelling

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/eoio/eoio/internal/core/event"
)

// books is a target that changes each id when it stores it, and looks ids up as they are given.
type books struct {
	change  func(string) string
	stored  []string
	samples Samples
	asked   int
}

func request(id string) event.Request {
	return event.Request{Event: event.Event{CustomerID: "C1", OrderID: id, OrderKey: event.Escape(id), Version: 1}}
}

func (b *books) book(id string) { b.stored = append(b.stored, event.Escape(b.change(id))) }

func (b *books) confirm(ids ...string) {
	for _, id := range ids {
		b.book(id)
		b.samples.Add(new(request(id)))
	}
}

func (b *books) check() Check {
	return Check{Order: true, Ask: func(r event.Request) event.Finding {
		if b.asked++; slices.Contains(b.stored, r.Event.OrderKey) {
			return event.Finding{Presence: event.Found}
		}
		return event.Finding{Presence: event.Absent}
	}}
}

func (b *books) doubt(id, witness string) string {
	return b.check().Doubt(request(id), append([]event.Request{request(witness)}, b.samples.All()...))
}

func keep(id string) string { return id }

func cut(length int) func(string) string {
	return func(id string) string { return id[:min(len(id), length)] }
}

func TestABookedOrderWhoseIDWasChangedIsNeverAbsent(t *testing.T) {
	without := func(text string) func(string) string {
		return func(id string) string { return strings.ReplaceAll(id, text, "") }
	}
	unpad := func(id string) string { return strings.TrimLeft(id, "0") }
	pad := func(id string) string {
		if strings.Trim(id, "0123456789") != "" {
			return id
		}
		return fmt.Sprintf("%010s", id)
	}
	for _, c := range []struct {
		change                     func(string) string
		witness, alike, id, reason string
	}{
		{unpad, "41", "007", "0042", "leading zeros"},
		{unpad, "A-1", "0B", "00A7", `finds "A7"`},
		{without("00"), "INV-1", "INV-006", "INV-007", `finds "INV-7"`},
		{pad, "A-1", "4710", "4711", `finds "0000004711"`},
		{strings.ToUpper, "A-1", "b-1", "web-2", `finds "WEB-2"`},
		{strings.ToLower, "a-1", "B-1", "Web-2", `finds "web-2"`},
		{strings.TrimSpace, "A 1", " A-3", "A-2 ", "start or end"},
		{without(" "), "A-1", "A 3", "A 2", "a space in it"},
		{without("/"), "A1", "A/3", "2026/7", `finds "20267"`},
		{strings.NewReplacer("Ü", "UE").Replace, "A-1", "Ü-1", "MÜ-2", "beyond ASCII"},
		{cut(10), "ORDER-1", "ORDER-2026-1", "WEBSHOP-2026-77", `finds "WEBSHOP-20"`},
		{func(id string) string { return cut(12)(strings.ToUpper(id)) }, "A-1", "b-1", "webshop-2026-77", `finds "WEBSHOP-2026"`},
		{cut(200), "A-1", strings.Repeat("B", 300), strings.Repeat("A", 300), "300 characters"},
	} {
		b := &books{change: c.change}
		b.confirm(c.witness, c.alike)
		b.book(c.id)
		if doubt := b.doubt(c.id, c.witness); !strings.Contains(doubt, c.reason) {
			t.Errorf("%.20q: got %q, want %q in it", c.id, doubt, c.reason)
		}

		// The same ids trouble nobody where the target keeps them.
		b = &books{change: keep}
		b.confirm(c.witness, c.alike)
		if doubt := b.doubt(c.id, c.witness); doubt != "" {
			t.Errorf("%.20q, kept: %s", c.id, doubt)
		}
	}
}

func TestAnIDLikeTheWitnessCostsNoLookup(t *testing.T) {
	for witness, id := range map[string]string{"A-9": "A-10", "536365": "536366", "0007": "0008", "order 2026-001": "order 2026-002"} {
		b := &books{change: keep}
		b.confirm("Other/Kind-0001", witness)
		if doubt := b.doubt(id, witness); doubt != "" || b.asked != 0 {
			t.Errorf("%q: %d lookups, and %q", id, b.asked, doubt)
		}
	}
}

func TestOnlyTheIDsThatTheLookupAsksByCount(t *testing.T) {
	absent, witness := request("A-2"), []event.Request{request("A-1")}
	absent.Event.CustomerID = "0001000"
	check := (&books{}).check()
	if doubt := check.Doubt(absent, witness); doubt != "" {
		t.Error(doubt)
	}
	check.Customer = true
	if doubt := check.Doubt(absent, witness); !strings.Contains(doubt, "customer id, which has leading zeros") {
		t.Error(doubt)
	}
}

func TestAFailedLookupOfAnotherSpellingLeavesTheDoubt(t *testing.T) {
	check := Check{Order: true, Ask: func(event.Request) event.Finding { return event.Finding{Reason: "503"} }}
	if doubt := check.Doubt(request("a-2"), []event.Request{request("A-1")}); !strings.Contains(doubt, `"A-2" failed (503)`) {
		t.Error(doubt)
	}
}

func TestSurvey(t *testing.T) {
	b := &books{change: func(id string) string { return cut(9)(strings.TrimLeft(id, "0")) }}
	b.confirm("A-1", "007", "41", "ORDER-2026-1", "B-1")
	want := []Trial{
		{"order ids with leading zeros", "007", event.Absent}, {"order ids with capital letters", "A-1", event.Found},
		{"order ids with punctuation", "A-1", event.Found}, {"order ids with only digits", "41", event.Found},
		{"order ids with 12 characters", "ORDER-2026-1", event.Absent},
	}
	if got := b.check().Survey(&b.samples); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}
