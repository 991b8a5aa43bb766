package target

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func TestBadConfigNamesItsKey(t *testing.T) {
	for settings, key := range map[string]string{
		`url: ""`: "url", `url: "erp/private"`: "url", `url: "http://{orderId}.erp/private"`: "url", `url: "http://erp{orderId}"`: "url",
		`url: "http://erp/{order}"`: "url", `url: "http://erp/{orderId"`: "url", `url: "http://erp/%{orderId}"`: "url",
		`url: "http://erp/#private"`: "url", `url: "http://me:private/x@erp/"`: "url", `url: "http://erp:70000"`: "url", `url: "http://erp/../a"`: "url",
		`method: GET`: "method", `timeout: 0s`: "timeout", `settle: 9d`: "settle", `max_in_flight: 0`: "max_in_flight",
		`rate_limit: -1`: "rate_limit", `rate_limit: .nan`: "rate_limit", `idempotent_for: 65s`: "idempotent_for", `stores_errors: true`: "stores_errors",
		`document: a..b`: "document", `reason: $.a`: "reason",
		`headers: {idempotency-key: x}`: "headers.idempotency-key", `headers: {A: "private\n"}`: "headers.A", `headers: {A: x, a: y}`: "headers.a",
		`headers: {"Key: private": x}`:                                             "headers",
		`rules: [{result: retry}]`:                                                 "rules[0]",
		`rules: [{status: 200, result: found}]`:                                    "rules[0].result",
		`rules: [{status: 6xx, result: retry}]`:                                    "rules[0].status",
		`rules: [{header: {equals: a}, result: retry}]`:                            "rules[0].header.name",
		`rules: [{body: {}, result: retry}]`:                                       "rules[0].body",
		`rules: [{body: {matches: "("}, result: retry}]`:                           "rules[0].body.matches",
		`lookup: {document: id}`:                                                   "lookup.url",
		`lookup: {url: "http://erp/{customerId}"}`:                                 "lookup.url",
		`lookup: {url: "http://erp/{key}", rules: [{status: 200, result: retry}]}`: "lookup.rules[0].result",
	} {
		if !strings.HasPrefix(settings, "url") {
			settings += `, url: "http://erp"`
		}
		err := decodeConfig(t, settings).Validate()
		if problem, ok := errors.AsType[*ConfigError](err); !ok || problem.Key != key || strings.Contains(err.Error(), "private") {
			t.Errorf("%s: %v; want a problem with %s", settings, err, key)
		}
	}
	if err := decodeConfig(t, `url: "http://erp", idempotent_for: 66s, stores_errors: true`).Validate(); err != nil {
		t.Error(err)
	}
}

func TestLookupIgnoresVersion(t *testing.T) {
	for address, want := range map[string]bool{"": false, "http://erp/{orderId}": true, "http://erp/{orderId}?v={eventVersion}": false, "http://erp/{key}": false} {
		if got := (Config{Lookup: LookupConfig{URL: address}}).LookupIgnoresVersion(); got != want {
			t.Errorf("%q: %v", address, got)
		}
	}
}

func TestEveryPlaceholder(t *testing.T) {
	parsed, err := parseTemplate("http://erp/é/{customerId}/{key}('{document}')?$filter=a eq {amount}&k={idempotencyKey}&s={status}&c={currency}&v={eventVersion}")
	if err != nil {
		t.Fatal(err)
	}
	request := order("a/b")
	request.Document, request.Event.Amount, request.Event.Currency = "d'1", []byte(`"-1.50"`), "GBP"
	const want = "http://erp/%C3%A9/c/a%252Fb%3A3('d%27%271')?$filter=a%20eq%20-1.50&k=orders%3Aa%252Fb%3A3&s=&c=GBP&v=3"
	if got, err := parsed.expand("orders", &request); err != nil || got.String() != want {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestIDsArriveIntact(t *testing.T) {
	const address = `"http://HOST/orders/{orderId}/x?id={orderId}"`
	for _, id := range []string{"a/b", "a?b#c", "100%", "%2e%2e", "a b+c", "a\nb", "../x", "...", "a&id=b", "é;"} {
		f := newFixture(t, "url: "+address+", lookup: {url: "+address+"}", func(_ http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/orders/"+id+"/x" || strings.Count(r.RequestURI, "/") != 3 || r.URL.Query().Get("id") != id {
				t.Errorf("%q arrived as %s", id, r.RequestURI)
			}
		})
		f.Call(t.Context(), order(id))
		if f.Lookup(t.Context(), order(id)); f.requests.Load() != 2 {
			t.Errorf("%q: %d requests", id, f.requests.Load())
		}
	}
}

func FuzzNoIDChangesTheShape(f *testing.F) {
	f.Add("http://erp/orders/{orderId}?a={key}&b=1", "a/b?c&d")
	f.Add("https://u:p@[::1]:8/.{orderId}/%2e{customerId};x y", ".")
	f.Add("http://erp?{orderId}", "@x#")
	f.Add("http://erp?{orderId}", "")
	f.Fuzz(func(t *testing.T, text, id string) {
		parsed, err := parseTemplate(text)
		if err != nil {
			return
		}
		plain, odd := order("1"), order(id)
		want, plainErr := parsed.expand("orders", &plain)
		got, oddErr := parsed.expand("orders", &odd)
		if plainErr != nil || oddErr != nil {
			return
		}
		sent, err := url.ParseRequestURI(got.RequestURI())
		if err != nil || got.Host != want.Host || sent.EscapedPath() != got.RawPath || hasDotSegment(sent.EscapedPath()) {
			t.Fatalf("%v is sent as %v, %v", got, sent, err)
		}
		for _, delimiter := range []string{"/", "?", "&", "=", "#", ";", " "} {
			if strings.Count(got.RequestURI(), delimiter) != strings.Count(want.RequestURI(), delimiter) {
				t.Fatalf("%v has another shape than %v", got, want)
			}
		}
	})
}
