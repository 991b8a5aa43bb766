package config

import "github.com/eoio/eoio/internal/duration"

// Reconcile schedules the comparison of outcomes with the target.
type Reconcile struct {
	// Every is zero when nothing is scheduled.
	Every duration.Duration `yaml:"every"`
}

func (r *Reconcile) validate() error {
	if r.Every == 0 {
		return nil
	}
	return positive("reconcile.every", r.Every)
}
