package processor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/eoio/eoio/internal/config/duration"
	"github.com/eoio/eoio/internal/control/roster"
	"github.com/eoio/eoio/internal/core/journal"
	"github.com/eoio/eoio/internal/format/instancefiles"
	"github.com/eoio/eoio/internal/format/ledger"
)

// errIdentityTaken follows when a whole disk has been cloned, which its files cannot show.
var errIdentityTaken = errors.New("another instance has a copy of this state directory, so this one takes a new identity")

// openFiles needs the state directory's lock, and comes before any shard has joined the gate.
func (p *Processor) openFiles() (err error) {
	if p.files, err = instancefiles.Open(p.settings.StateDir); err != nil {
		return err
	}
	if p.files.Renewed != "" && p.settings.Kafka.InstanceID == "" {
		p.log.Warn("taking a new identity in the consumer group", "because", p.files.Renewed)
	}
	found := p.files.Found
	p.files.Found = nil
	opened, ignored := journal.Open(time.Now(), ledger.DecodeJournal(found), p.files.Origin, ledger.NewJournalFile(p.files.Journal), p.gate)
	if ignored != "" && p.files.Crashed {
		p.log.Warn("ignoring the call journal, so the shards wait out all that the last run may have sent", "because", ignored)
	}
	p.journal = &sharedJournal{journal: opened}
	return nil
}

// staticID makes the instance a static member, so that after a crash it takes the place of its own predecessor at once.
func (p *Processor) staticID() string { return cmp.Or(p.settings.Kafka.InstanceID, "eoio-"+p.files.ID) }

// instanceName is how people know the instance.
func (p *Processor) instanceName() string {
	host, _ := os.Hostname() // Without it there is the default.
	return cmp.Or(p.settings.Kafka.InstanceID, cmp.Or(host, "eoio")+"-"+p.files.ID[:6])
}

// explainAbsences says in the log when shards have no owner because Kafka still counts on a member that has gone silent.
func (s *session) explainAbsences(ctx context.Context) {
	const lookEvery = 5 * time.Second
	var explained []string
	for wait := briefWait; duration.Wait(ctx, wait); wait = lookEvery {
		group, err := roster.Read(ctx, s.cluster, s.names)
		if err != nil {
			continue
		}
		if slices.Sort(group.Silent); len(group.Silent) > 0 && !slices.Equal(group.Silent, explained) {
			until := group.DropsSilentAt(time.Duration(s.settings.Kafka.SessionTimeout))
			s.log.Warn("a member of the group is silent, and its shards wait for Kafka to drop it after kafka.session_timeout",
				"members", group.Silent, "until", until.UTC().Format(time.RFC3339))
		}
		explained = group.Silent
	}
}

// sharedJournal lets all shards use one journal.
type sharedJournal struct {
	mu      sync.Mutex
	journal *journal.Journal
}

// Write reads the clock again, so that the entries' times ascend.
func (j *sharedJournal) Write(_ time.Time, changes journal.Changes) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.journal.Write(time.Now(), changes)
}

func (j *sharedJournal) dropAnswers(owned func(shard int32) bool) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.journal.DropAnswers(time.Now(), owned)
}

func (j *sharedJournal) Account(shard int32, last journal.Stamp, partitions int32) journal.Account {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.journal.Account(shard, last, partitions)
}
