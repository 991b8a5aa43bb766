package ops

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/eoio/eoio/dlt"
	"github.com/eoio/eoio/internal/event"
	"github.com/eoio/eoio/internal/shard"
)

// KeyError means that a key names no single event in the state that was asked for.
type KeyError struct {
	Key string
	// State is the one that the event is in instead, if that is known.
	State   event.State
	Problem string
}

func (e *KeyError) Error() string { return e.Problem }

// typedKey is a key as a person typed it.
type typedKey struct {
	text string
	// encoded is set when the text is a percent-encoded key. It is then never read as a raw one, or else
	// a repeated command could act on the order "a%20b" once the order "a b" is closed.
	encoded bool
}

func typeKey(text string, scope event.Scope) typedKey {
	parts := strings.Split(text, ":")
	encoded := len(parts) == len(strings.Split(event.Key(scope.OrderKey("c", "o"), 0), ":"))
	for i, part := range parts {
		id, err := url.PathUnescape(part)
		parts[i] = event.Escape(id)
		encoded = encoded && err == nil && strings.EqualFold(parts[i], part)
	}
	if encoded {
		text = strings.Join(parts, ":")
	}
	return typedKey{text, encoded}
}

func (k typedKey) names(id string) bool {
	if id == k.text || k.encoded {
		return id == k.text
	}
	raw, err := url.PathUnescape(id)
	return err == nil && raw == k.text
}

func (k typedKey) matches(open shard.Open) bool {
	return k.names(open.ID) || strings.HasPrefix(k.text, "@") && open.Origin.String() == k.text
}

func (o *Operator) findLetter(ctx context.Context, state event.State, text string) (dlt.Letter, error) {
	key := typeKey(text, o.Config.OrderScope)
	letters, err := o.readLetters(ctx, state, dlt.Query{Match: key.matches, Bodies: true})
	switch {
	case err != nil:
		return dlt.Letter{}, err
	case len(letters) == 0:
		return dlt.Letter{}, o.explainAbsence(ctx, state, key)
	case len(letters) == 1:
		return letters[0], nil
	}
	var choices []string
	for _, letter := range letters {
		choices = append(choices, fmt.Sprintf("%s for %s", letter.Open.Origin, letter.Open.ID))
	}
	return dlt.Letter{}, &KeyError{Key: text, Problem: fmt.Sprintf("%s could mean %d events: type %s", text, len(letters), strings.Join(choices, ", or "))}
}

func (o *Operator) explainAbsence(ctx context.Context, wanted event.State, key typedKey) error {
	failure := func(state event.State, format string, args ...any) error {
		return &KeyError{Key: key.text, State: state, Problem: key.text + " " + fmt.Sprintf(format, args...)}
	}
	others, err := o.readOpen(ctx, func(open shard.Open) bool { return key.matches(open) || key.names(open.Event.Key()) })
	if err != nil {
		return err
	}
	if len(others) > 0 {
		open := others[0].Open
		show := o.commandLine(commandFor[open.State]+" show", open.ID)
		if open.State == wanted {
			return failure(open.State, "is %s under another name: see %s", open.State, show)
		}
		return failure(open.State, "is %s, not %s: see %s", open.State, wanted, show)
	}
	// The outcomes can be many, and only improve the message.
	brief, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	outcomes, err := o.readOutcomes(brief, nil, key.names)
	list := o.commandLine(commandFor[wanted] + " list")
	switch {
	case err != nil:
		return failure("", "is not open: it is closed already, or was never seen: see %s", list)
	case len(outcomes) == 0:
		return failure("", "was not found: no event with this key has been seen: see %s", list)
	}
	return failure(outcomes[0].State, "is %s, not %s", outcomes[0].State, wanted)
}
