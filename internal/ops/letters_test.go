package ops

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/eoio/eoio/internal/event"
)

func TestKeysAreTypedEncodedOrRaw(t *testing.T) {
	for _, c := range []struct {
		scope     event.Scope
		typed, id string
		names     bool
	}{
		{event.ScopeGlobal, "a%20b:1", "a%20b:1", true},
		{event.ScopeGlobal, "a b:1", "a%20b:1", true},
		{event.ScopeGlobal, "a%2fb:1", "a%2Fb:1", true},
		{event.ScopeGlobal, "a:b:1", "a%3Ab:1", true},
		{event.ScopeGlobal, "50%:1", "50%25:1", true},
		{event.ScopeGlobal, "a%20b:1", "a%2520b:1", false},
		{event.ScopeGlobal, "A:1", "a:1", false},
		{event.ScopeGlobal, "@orders/0/7", "@orders/0/7", true},
		{event.ScopeCustomer, "c:é:1", "c:%C3%A9:1", true},
		{event.ScopeCustomer, "o:1", "c:o:1", false},
	} {
		if got := typeKey(c.typed, c.scope).names(c.id); got != c.names {
			t.Errorf("%q names %q: got %v", c.typed, c.id, got)
		}
	}
}

func TestSuggestedCommandsSurviveAShell(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip(err)
	}
	operator := Operator{ConfigFile: "it's $HOME/a b.yaml"}
	for key, want := range map[string]string{"~root:1": "~root:1", "-5:1": "--|-5:1", "a%20b:1": "a%20b:1"} {
		printed, err := exec.CommandContext(t.Context(), "sh", "-c", `eoio() { printf '%s|' "$@"; }; `+operator.commandLine("dlt show", key)).Output()
		if want := "dlt|show|--config|" + operator.ConfigFile + "|" + want + "|"; err != nil || string(printed) != want {
			t.Errorf("got %s, %v; want %s", printed, err, want)
		}
	}
}

func TestCorrectionsAreReadAsSaved(t *testing.T) {
	for file, want := range map[string]string{
		"\xef\xbb\xbf{\r\n \"id\": 9007199254740993,\r\n \"n\": \"a <b>\", \"x\": 1.50 }\r\n": `{"id":9007199254740993,"n":"a <b>","x":1.50}`,
		"\xff\xfe\"\x00\xe9\x00\"\x00": `"é"`,
		"\xfe\xff\x00{\x00}":           `{}`,
		"{\x00}\x00":                   `{}`,
	} {
		if got, err := Correction([]byte(file)); err != nil || string(got) != want {
			t.Errorf("%q gave %s, %v", file, got, err)
		}
	}
	for file, want := range map[string]string{
		"": "line 1", "{\n\"a\": 1,\n}": "line 3", "{}\n{}": "line 2", "\"\xe9\"": "UTF-8",
		"\xff\xfe{\x00}": "damaged", "\xff\xfe\"\x00\x00\xd8\"\x00": "damaged",
	} {
		if _, err := Correction([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", file, err, want)
		}
	}
}

func TestReasonsThatDifferOnlyInTheirIDsAreOneGroup(t *testing.T) {
	groups := GroupByReason([]Letter{
		{OrderID: "9", Reason: "HTTP 422: no such plant"},
		{OrderID: "422", CustomerID: "c", Reason: "HTTP 422 order 422: credit block for c."},
		{OrderID: "2", CustomerID: "d", Reason: "HTTP 422 order 2: credit block for d."},
	})
	if len(groups) != 2 || groups[0].Count != 2 || groups[0].Reason != "HTTP 422 order {orderId}: credit block for {customerId}." {
		t.Errorf("got %+v", groups)
	}
}

func TestBytesThatAreNotTextSurviveJSON(t *testing.T) {
	if got, err := json.Marshal([]Bytes{Bytes("é"), Bytes("\xff")}); err != nil || string(got) != `["é",{"base64":"/w=="}]` {
		t.Errorf("got %s, %v", got, err)
	}
}
