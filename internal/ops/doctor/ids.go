package doctor

import (
	"context"
	"slices"
	"strings"

	"github.com/eoio/eoio/internal/core/event"
	"github.com/eoio/eoio/internal/core/spelling"
	"github.com/eoio/eoio/internal/target"
)

// checkAwkwardIDs tries the ids that a target may change, with a lookup that finds ordinary ones.
func (e *examination) checkAwkwardIDs(ctx context.Context, client *target.Client) {
	settings := e.settings.Target
	check := spelling.Check{
		Order: settings.LookupUsesOrder(), Customer: settings.LookupUsesCustomer(),
		Ask: func(request event.Request) event.Finding { return client.Lookup(ctx, request) },
	}
	var samples spelling.Samples
	for _, outcome := range slices.Backward(e.recent.confirmed) {
		// A target may keep only an order's last version.
		if request := e.requestFor(outcome); e.recent.highest[request.Event.OrderKey] == outcome.Version {
			samples.Add(&request)
		}
	}
	var kept []string
	for _, trial := range check.Survey(&samples) {
		switch trial.Presence {
		case event.Found:
			kept = append(kept, trial.Kind)
		case event.Absent:
			e.problem("it does not find confirmed %s, such as %.80q. The target may change such ids, so their unknown results would wait for a person: "+
				"store the id in a field that keeps it as it is, and ask by that field", trial.Kind, trial.Example)
		default:
			e.warn("asking for confirmed %s failed, such as %.80q: check that target.lookup.url can hold them", trial.Kind, trial.Example)
		}
	}
	if len(kept) > 0 {
		e.ok("it finds confirmed %s. Other ids, such as longer ones or those with leading zeros or spaces, are put to the test when they are absent", strings.Join(kept, ", "))
	}
}
