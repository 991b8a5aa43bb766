package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"slices"
)

type fault struct {
	name   string
	weight int
	needs  need
	inject func(h *havoc, ctx context.Context, instance int) error
}

type need uint8

const (
	// An instance cannot be started without any broker, and an administrator's request may fail without all of them.
	needsAnyBroker need = iota
	needsRoot
	needsEveryBroker
	takesOneBroker
	takesEveryBroker
)

// The weights add up to about 1,000. A fault of the brokers strikes every pipeline at once, hence its low weight.
var faultKinds = []fault{
	{"kill", 230, needsAnyBroker, (*havoc).kill},
	{"freeze", 90, needsAnyBroker, (*havoc).freeze},
	{"terminate", 110, needsAnyBroker, (*havoc).terminate},
	{"delete-state", 70, needsAnyBroker, (*havoc).deleteState},
	{"damage-state", 70, needsAnyBroker, (*havoc).damageState},
	{"lose-machine", 50, needsAnyBroker, (*havoc).loseMachine},
	{"tear-journal", 80, needsAnyBroker, (*havoc).tearJournal},
	{"restore-backup", 50, needsAnyBroker, (*havoc).restoreBackup},
	{"clone-instance", 25, needsAnyBroker, (*havoc).cloneInstance},
	{"grow", 12, needsEveryBroker, (*havoc).grow},
	{"fill-disk", 5, needsRoot, (*havoc).fillDisk},
	{"cut-link", 70, needsAnyBroker, (*havoc).cutLink},
	{"delay-link", 45, needsAnyBroker, (*havoc).delayLink},
	{"mix-settings", 40, needsAnyBroker, (*havoc).mixSettings},
	{"change-identity", 15, needsEveryBroker, (*havoc).changeIdentity},
	{"compact", 8, needsEveryBroker, (*havoc).compact},
	{"delete-topic", 12, needsEveryBroker, (*havoc).deleteTopic},
	{"cut-lane", 10, needsEveryBroker, (*havoc).cutLane},
	{"delete-ledger", 3, needsEveryBroker, (*havoc).deleteLedger},
	{"cut-ledger", 3, needsEveryBroker, (*havoc).cutLedger},
	{"kill-leader", 1, takesOneBroker, (*havoc).killLeader},
	{"kill-group-coordinator", 1, takesOneBroker, (*havoc).killGroupCoordinator},
	{"kill-transaction-coordinator", 1, takesOneBroker, (*havoc).killTransactionCoordinator},
	{"restart-brokers", 0, takesEveryBroker, (*havoc).restartBrokers},
}

// plan begins with every kind once, so that a long run that fails at a rare one does so early. It then draws by weight.
func (s *site) plan(count int, only []string, random *rand.Rand) ([]fault, error) {
	var plan, weighted []fault
	for _, kind := range faultKinds {
		switch {
		case len(only) > 0 && !slices.Contains(only, kind.name):
		case kind.needs == takesOneBroker && len(s.brokers) < 3:
			log.Printf("leaving out %s, which needs three brokers", kind.name)
		case kind.needs == needsRoot && os.Geteuid() != 0:
			log.Printf("leaving out %s, which needs root to mount a small file system", kind.name)
		default:
			plan = append(plan, kind)
			weighted = append(weighted, slices.Repeat([]fault{kind}, kind.weight)...)
		}
	}
	if len(plan) == 0 {
		return nil, fmt.Errorf("no kind of fault is called %q", only)
	}
	if len(weighted) == 0 {
		weighted = slices.Clone(plan)
	}
	random.Shuffle(len(plan), func(i, j int) { plan[i], plan[j] = plan[j], plan[i] })
	for len(plan) < count {
		plan = append(plan, weighted[random.IntN(len(weighted))])
	}
	return plan[:count], nil
}
