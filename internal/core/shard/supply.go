package shard

import "time"

// timings is how long calls and commits have lately taken.
type timings struct{ call, commit average }

func (t timings) quick() bool { return t.call.Duration > 0 && t.call.Duration < quickCall }

type average struct{ time.Duration }

func (a *average) add(sample time.Duration) {
	const weight = 8
	if a.Duration == 0 {
		a.Duration = sample
	}
	a.Duration += (sample - a.Duration) / weight
}

// supply reports whether there are unused claims, and by when a commit should bring more, or zero.
func (cl *claims) supply() (spare bool, neededAt time.Time) {
	for _, l := range cl.scheduler.lanes {
		spare = spare || l.spare > 0
		if !cl.starving(l) {
			continue
		}
		cl.starvedAt = soonest(cl.starvedAt, cl.now)
		if cl.finishesSoon(l) {
			neededAt = soonest(neededAt, cl.starvedAt.Add(cl.timings.commit.Duration))
		} else {
			neededAt = cl.now
		}
	}
	return spare, neededAt
}

// starving reports whether a lane is about to run out of committed claims, and has others to commit.
func (cl *claims) starving(l *lane) bool {
	return l.spare > l.ready && l.ready <= cl.ahead/2 && l.spare-l.ready >= l.ready && !cl.outlastsCommit(l)
}

// outlastsCommit reports that a quick target will take several commits' time to use up a lane's committed claims.
// Putting the commit off then makes it fuller.
func (cl *claims) outlastsCommit(l *lane) bool {
	const margin = 4
	if !cl.timings.quick() || cl.callsStarted < minAhead || l.ready <= 2*len(cl.calling) {
		return false
	}
	perCall := cl.now.Sub(cl.countedFrom) / time.Duration(cl.callsStarted)
	return time.Duration(l.ready)*perCall > margin*cl.timings.commit.Duration
}

// finishesSoon reports whether a partition's committed claims will be used up in much less time than a commit takes.
// Their results are worth waiting for, because each lets its order's next version into the same commit.
func (cl *claims) finishesSoon(l *lane) bool {
	s := l.sequences[SequenceID{Lane: l.topic}]
	if cl.config.Ordering.Keyed() || s == nil || l.ready == 0 && s.busy == nil {
		return false
	}
	return time.Duration(l.ready+1)*cl.timings.call.Duration <= cl.timings.commit.Duration/2
}

// adjustSupply sets how far claims run ahead after a commit. It grows faster if they ran short with batches or a quick target.
func (cl *claims) adjustSupply() {
	factor := 2
	if !cl.starvedAt.IsZero() && (cl.timings.quick() || cl.batching()) {
		factor = 3
	}
	cl.ahead = min(max(factor*cl.callsStarted+2, cl.ahead*7/8, minAhead), maxAhead)
	cl.callsStarted, cl.countedFrom, cl.starvedAt = 0, cl.now, time.Time{}
}
