package main

import (
	"context"
	"fmt"
	"log"
	"strings"
	"sync"
	"time"

	"github.com/eoio/eoio/internal/config/duration"
)

// progress is how far the pipelines of a chaos drill have come. It is safe for concurrent use.
type progress struct {
	began   time.Time
	planned int

	mu sync.Mutex
	// doing is by pipeline.
	doing []string
	kinds map[string]*tally
	done  int
}

// tally is of one kind of fault. took includes the wait for delivery to go on afterwards.
type tally struct {
	count int
	took  time.Duration
}

func newProgress(faults, pipelines int) *progress {
	p := &progress{began: time.Now(), planned: faults, doing: make([]string, pipelines), kinds: map[string]*tally{}}
	for _, kind := range faultKinds {
		p.kinds[kind.name] = new(tally)
	}
	return p
}

func (p *progress) set(pipeline int, doing string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.doing[pipeline] = doing
}

func (p *progress) count(kind string, took time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done++
	p.kinds[kind].count++
	p.kinds[kind].took += took
}

func (p *progress) logUntil(ctx context.Context) {
	const every = 20 * time.Second
	for duration.Sleep(ctx, every) == nil {
		p.mu.Lock()
		log.Printf("%d of %d faults after %s: %s", p.done, p.planned, time.Since(p.began).Round(time.Second), strings.Join(p.doing, ", "))
		p.mu.Unlock()
	}
}

func (p *progress) print() {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Printf("%-30s %6s %8s\n", "FAULT", "TIMES", "MEAN")
	for _, kind := range faultKinds {
		if t := p.kinds[kind.name]; t.count > 0 {
			fmt.Printf("%-30s %6d %6.1f s\n", kind.name, t.count, t.took.Seconds()/float64(t.count))
		}
	}
	fmt.Printf("%d of %d faults in %s\n", p.done, p.planned, time.Since(p.began).Round(time.Second))
}
