package listing

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/eoio/eoio/internal/config"
	"github.com/eoio/eoio/internal/event"
	"github.com/eoio/eoio/internal/target"
)

const noTotal = -1

// The usual places, for OData v2 and v4 first. A plain "count" is not among them, as it often counts only its page.
var (
	usualItems  = []string{"d.results", "d", "value", "documents", "items", "results", "data"}
	usualTotals = []string{"d.__count", `@odata\.count`, `odata\.count`}
	usualLinks  = []string{"d.__next", `@odata\.nextLink`, `odata\.nextLink`, "next", "links.next"}
)

type page struct {
	header      http.Header
	body, items gjson.Result
	total       int
}

func isSet(path string) bool { return path != "" && path != event.NoField }

// query turns a validated path into gjson's syntax, in which none of its characters is special.
func query(path string) string {
	names, _ := event.SplitPath(path)
	for i, name := range names {
		names[i] = gjson.Escape(name)
	}
	return strings.Join(names, ".")
}

// find returns the first value that is wanted, at the configured path or else at the usual ones.
func (p page) find(configured string, usual []string, wanted func(gjson.Result) bool) gjson.Result {
	if configured == event.NoField {
		return gjson.Result{}
	}
	if configured != "" {
		usual = []string{configured}
	}
	for _, path := range usual {
		if value := p.body.Get(query(path)); wanted(value) {
			return value
		}
	}
	return gjson.Result{}
}

func present(value gjson.Result) bool { return value.Type != gjson.Null }

func parsePage(reply target.Page, settings config.List) (page, error) {
	text := string(bytes.TrimPrefix(reply.Body, []byte("\ufeff")))
	if !gjson.Valid(text) {
		return page{}, errors.New("the reply is not JSON, or is cut off: check reconcile.list.url and the credentials")
	}
	p := page{header: reply.Header, body: gjson.Parse(text), total: noTotal}
	if p.items = p.body; !p.body.IsArray() || isSet(settings.Items) {
		p.items = p.find(settings.Items, usualItems, gjson.Result.IsArray)
	}
	if !p.items.IsArray() {
		return page{}, errors.New("the reply has no list of documents: set reconcile.list.items to its path")
	}
	if total := p.find(settings.Total, usualTotals, present); present(total) {
		var err error
		if p.total, err = strconv.Atoi(scalar(total)); err != nil || p.total < 0 {
			return page{}, errors.New("the count of documents is not a whole number: check reconcile.list.total")
		}
	}
	return p, nil
}

// scalar keeps a number's digits as they are written, and is empty for anything but a number or a string.
func scalar(value gjson.Result) string {
	if value.Type == gjson.Number {
		return value.Raw
	}
	return value.Str
}

func (w *walk) next(current *url.URL, p page, count int) (*url.URL, error) {
	paging := w.settings.Paging
	parameter := cmp.Or(w.settings.Parameter, string(paging))
	if paging == config.PagingOffset || paging == config.PagingPage {
		// A short page is no sign of the end, because servers cap the size that was asked for.
		if count == 0 || p.total != noTotal && w.rows >= p.total && w.pages > 1 {
			return nil, nil
		}
		if paging == config.PagingOffset {
			return withParameter(w.first, parameter, strconv.Itoa(w.rows)), nil
		}
		return withParameter(w.first, parameter, strconv.Itoa(w.settings.FirstPage+w.pages)), nil
	}
	value := p.find(w.settings.Next, usualLinks, present)
	if value.Type == gjson.JSON || value.Type == gjson.True {
		return nil, fmt.Errorf("the next %s is not a string: set reconcile.list.next to its path", paging)
	}
	next := scalar(value)
	if paging == config.PagingLink && next == "" {
		next = nextInHeader(p.header)
	}
	switch {
	case next == "":
		return nil, nil
	case paging == config.PagingCursor:
		return withParameter(w.first, parameter, next), nil
	}
	// The parser's error would quote the link, which may hold a secret.
	address, err := current.Parse(next)
	if err != nil {
		return nil, errors.New("the next link is not a URL: check reconcile.list.next")
	}
	return address, nil
}

var nextLink = regexp.MustCompile(`(?i)<([^>]*)>[^<]*;\s*rel\s*=\s*(?:next\b|"(?:[^"]* )?next[ "])`)

func nextInHeader(header http.Header) string {
	if match := nextLink.FindStringSubmatch(strings.Join(header.Values("Link"), ",")); match != nil {
		return match[1]
	}
	return ""
}

// withParameter leaves the rest of the query as it is written, since some servers do not decode "+" or "%24".
func withParameter(address *url.URL, name, value string) *url.URL {
	kept := slices.DeleteFunc(strings.Split(address.RawQuery, "&"), func(pair string) bool {
		encoded, _, _ := strings.Cut(pair, "=")
		key, _ := url.QueryUnescape(encoded)
		return pair == "" || key == name
	})
	changed := *address
	changed.RawQuery = strings.Join(append(kept, strings.ReplaceAll(event.Escape(name), "%24", "$")+"="+event.Escape(value)), "&")
	return &changed
}
