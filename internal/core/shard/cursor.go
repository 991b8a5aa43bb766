package shard

import "slices"

// cursor decides a source's position: it knows which offsets were read and which of those are still in the window.
type cursor struct {
	kind SourceKind
	lane *lane
	// stored holds the position's other fields. Its Done keeps the spans at or after next.
	stored  Position
	next    int64
	pending []*item
	read    Mark
	// formerlyRead is how far the last owner had read. It is zero in a rebuilt ledger, which does not say.
	formerlyRead int64
	// mustReach lifts the window's bound until the records of inherited claims have been read.
	mustReach int64
	// awaitsResend keeps the records from being taken while a replay sends older ones from other partitions.
	awaitsResend bool
	// rereadUntil is where a plain replay stops counting and returns to next.
	rereadUntil int64
}

// passTo notes that nothing before offset is left to read.
func (c *cursor) passTo(offset int64) {
	c.next = max(c.next, offset)
	for len(c.stored.Done) > 0 && c.stored.Done[0].From <= c.next {
		c.next = max(c.next, c.stored.Done[0].To)
		c.stored.Done = c.stored.Done[1:]
	}
}

func (c *cursor) alreadyDone(offset int64) bool {
	c.passTo(offset)
	return offset < c.next
}

func (c *cursor) resendAt(offset int64) Resend {
	if offset < c.stored.ResendUntil {
		return c.stored.Resend
	}
	return Resend{}
}

// position also forgets the items that have left the window.
func (c *cursor) position() Position {
	c.pending = slices.DeleteFunc(c.pending, func(it *item) bool { return it.cursor == nil })
	position := c.stored
	position.Offset, position.Done = c.next, nil
	if len(c.pending) > 0 {
		position.Offset = c.pending[0].offset
	}
	for i, it := range c.pending {
		end := c.next
		if i+1 < len(c.pending) {
			end = c.pending[i+1].offset
		}
		if it.offset+1 < end {
			position.Done = append(position.Done, Span{it.offset + 1, end})
		}
	}
	position.Done = append(position.Done, c.stored.Done...)
	if position.Offset >= position.ResendUntil {
		position.Resend, position.ResendUntil = Resend{}, 0
	}
	return position
}

// rewound returns the position with the records from..to no longer dealt with, and marked for resending.
func (p Position) rewound(from, to int64, resend Resend) Position {
	end := p.Offset
	if len(p.Done) > 0 {
		end = p.Done[len(p.Done)-1].To
	}
	to = min(to, end)
	if from >= to {
		return p
	}
	var done []Span
	for _, span := range append([]Span{{min(from, p.Offset), p.Offset}}, p.Done...) {
		for _, part := range []Span{{span.From, min(span.To, from)}, {max(span.From, to), span.To}} {
			if part.From < part.To {
				done = append(done, part)
			}
		}
	}
	resend.FreshFrom = p.Offset
	p.Offset, p.Done, p.Resend, p.ResendUntil = min(from, p.Offset), done, resend, to
	return p
}

// jumped returns the position with everything before to dealt with.
func (p Position) jumped(to int64) Position {
	c := cursor{stored: p, next: p.Offset}
	c.passTo(to)
	return c.position()
}
