package shard

import "slices"

// sources holds a cursor for each partition that the shard reads.
type sources struct {
	*env
	scheduler *scheduler
	books     *books

	cursors  []*cursor
	bySource map[Source]*cursor
	// unread are the stored positions of sources that this owner does not read. They are written back as they are.
	unread []Position
	// pass is that of the resend on the sources that wait.
	pass Pass
}

func (so *sources) open(feeds []Feed, stored Progress) {
	so.pass = stored.Notes.Pass
	for _, feed := range feeds {
		c := &cursor{kind: feed.Kind, stored: Position{Source: feed.Source, TopicID: feed.TopicID, Offset: feed.Offset}}
		c.read, c.awaitsResend = stored.Notes.MarkOf(feed.Source), slices.Contains(stored.Notes.AwaitingResend, feed.Source)
		if c.formerlyRead = c.read.Offset; feed.Kind != CommandSource {
			c.lane = so.scheduler.lane(feed.Lane)
		}
		if feed.Kind == LaneSource && feed.Source.Partition == so.config.Shard {
			c.lane.cursor = c
		}
		so.cursors = append(so.cursors, c)
		so.bySource[feed.Source] = c
	}
	for _, position := range stored.Positions {
		if c := so.bySource[position.Source]; c != nil {
			c.stored = position
		} else {
			so.unread = append(so.unread, position)
		}
	}
	for _, c := range so.cursors {
		c.passTo(c.stored.Offset)
		so.books.noteResend(c.stored.Resend)
	}
}

func (so *sources) awaitingResend() (sources []Source) {
	for _, c := range so.cursors {
		if c.awaitsResend {
			sources = append(sources, c.stored.Source)
		}
	}
	return sources
}

// addPositions says how far each source is dealt with, and what the items in the windows have spent.
func (so *sources) addPositions(progress *Progress) {
	progress.Positions, progress.Notes.AwaitingResend = slices.Clone(so.unread), so.awaitingResend()
	if len(progress.Notes.AwaitingResend) > 0 {
		progress.Notes.Pass = so.pass
	}
	for _, c := range so.cursors {
		progress.Positions = append(progress.Positions, c.position())
		if c.read.Offset > 0 {
			progress.Notes.Read = append(progress.Notes.Read, c.read)
		}
		for _, it := range c.pending {
			if it.tries.Failures > 0 {
				progress.Retries = append(progress.Retries, Retry{c.stored.Source, it.offset, it.tries})
			}
		}
	}
}
